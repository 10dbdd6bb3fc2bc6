"""What the model has been shown. It cites by number, so it can cite nothing else."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from remora.facts.proof import observation_label
from remora.llm import cited, numbered, quoted
from remora.projects.things import Ref
from remora.recall.hits import Found, Hit
from remora.search.snippets import snippet

_SPEAKER_CHARS = 60
_ID = re.compile(r"(?<![a-z0-9])[a-z]-[0-9a-f]{14}(?![a-z0-9])")
_MARK = re.compile(r"(?P<before>[A-Za-z_\d]{0,40})\[(?P<numbers>\d{1,4}(?:[,，] ?\d{1,4})*)\]")


@dataclass(frozen=True)
class Claim:
    text: str
    sources: list[Found]


def ref_of(found: Found) -> Ref:
    return Ref(found.hit.project, found.hit.id)


def has_ended(hit: Hit) -> bool:
    return hit.status not in ("current", "archived")


class Exhibits:
    """Entries are only ever added at the end, so that each call begins as the one before and hits the cache."""

    def __init__(self, room: int) -> None:
        self.found: list[Found] = []
        self._entries: list[tuple[str, str]] = []
        self._room = room

    def add(self, found: Iterable[Found], query: str, chars: int) -> int:
        """Counts those that were new and had room."""
        before = len(self.found)
        for each in found:
            text = snippet(each.hit.text, query, chars)
            known = (shown for other, (_, shown) in zip(self.found, self._entries, strict=True) if _same(other, each))
            if len(text) <= self._room and not any(text.strip("…") in shown for shown in known):
                self._room -= len(text)
                self.found.append(each)
                self._entries.append((_label(each), text))
        return len(self.found) - before

    def make_room(self, chars: int) -> None:
        self._room = max(self._room, chars)

    def listing(self) -> str:
        return numbered(self._entries) or "No entries yet."

    def numbers_of(self, sources: Iterable[Found]) -> list[int]:
        return [self.found.index(each) + 1 for each in sources]

    def claim(self, text: str | None, numbers: list[int]) -> Claim | None:
        """None unless it rests on an entry. Numbers in the text become ids, and ids that were never shown go."""
        sources = {ref_of(each): each for each in cited(numbers, self.found)}
        if not text or not text.strip() or not sources:
            return None
        seen = "\n".join(shown for _, shown in self._entries)
        real = {each.hit.id for each in self.found}

        def name(mark: re.Match[str]) -> str:
            marked = [int(number) for number in re.findall(r"\d+", mark["numbers"])]
            # As in argv[1].
            if mark[0] in seen or not set(marked) <= set(numbers):
                return mark[0]
            ids = ", ".join(each.hit.id for each in cited(marked, self.found))
            return mark["before"] + (f"[{ids}]" if ids else "")

        text = _ID.sub(lambda id_: id_[0] if id_[0] in real or id_[0] in seen else "(unknown id)", text.strip())
        return Claim(_MARK.sub(name, text), list(sources.values()))


def _same(one: Found, other: Found) -> bool:
    return ref_of(one) == ref_of(other)


def _label(found: Found) -> str:
    hit, fact = found.hit, found.fact
    if fact:
        what = observation_label(fact.basis, hit.proof) if fact.basis else f"fact by {hit.role}"
    elif hit.kind == "message":
        what = f"{hit.role} {quoted(hit.speaker[:_SPEAKER_CHARS])}" if hit.speaker else str(hit.role)
    else:
        what = f"{hit.kind} {quoted(hit.title)}" if hit.title else hit.kind
    what += ", names code that is gone" if hit.possibly_stale else ""
    until = f" until {hit.valid_to:%Y-%m-%d %H:%M}" if hit.valid_to else ""
    return f"{what}, {hit.time:%Y-%m-%d %a %H:%M}{until}" + (f", NOT CURRENT ({hit.status})" if has_ended(hit) else "")
