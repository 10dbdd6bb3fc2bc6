"""Keeps what a purge cut out of a document from returning with its file's next version.

Not even a digest of the words is kept, so they are known only by what stood around them.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, takewhile

from remora.projects.exclusions import PURGED
from remora.search.overlap import share_within, words_of

_SAME_LINE = 0.6


def cut_again(before: str, text: str) -> str:
    """`text` with the cuts that `before` has. Where a line with a cut was rewritten, all that replaces it goes."""
    old, new = before.split("\n"), text.split("\n")
    known = set(old)
    fresh = {place: line for place, line in enumerate(new) if line.strip() and line not in known}
    cuts: dict[int, str] = {}
    rewritten = set()
    for line in dict.fromkeys(each for each in old if PURGED in each):
        pieces = line.split(PURGED)
        words = words_of(" ".join(pieces))
        if words and (same := [place for place, each in fresh.items() if _has_around(each, pieces)]):
            cuts |= dict.fromkeys(same, line)
        else:
            rewritten.add(line)
            alike = (place for place, each in fresh.items() if share_within(words, words_of(each)) >= _SAME_LINE)
            cuts = dict.fromkeys(alike if len(words) > 1 else (), PURGED) | cuts
    cuts = {place: PURGED for place in _in_place_of(rewritten, old, new) if place in fresh} | cuts
    lines = groupby(cuts.get(place, line) for place, line in enumerate(new))
    return "\n".join(each for line, run in lines for each in ([line] if line == PURGED else run))


def _has_around(line: str, pieces: list[str]) -> bool:
    first, *middle, last = pieces
    if not line.startswith(first):
        return False
    rest = line.removeprefix(first)
    for piece in middle:
        if piece not in rest:
            return False
        rest = rest[rest.index(piece) + len(piece) :]
    return rest.endswith(last)


def _in_place_of(lines: set[str], old: list[str], new: list[str]) -> Iterator[int]:
    """The places in `new` between the unchanged lines that these stood between. Unlike a diff, this stays linear."""
    before, after = Counter(old), Counter(new)
    fixed = {line: place for place, line in enumerate(new) if line.strip() and before[line] == after[line] == 1}
    start, starts = 0, set()
    for line in old:
        if line in fixed:
            start = fixed[line] + 1
        elif line in lines:
            starts.add(start)
    for start in starts:
        yield from takewhile(lambda place: new[place] not in fixed, range(start, len(new)))
