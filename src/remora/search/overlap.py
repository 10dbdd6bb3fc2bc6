"""How much one text repeats another."""

import re
from array import array
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from remora.search.analysis import terms

# Terms leave these out, though they reverse a statement.
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b|[不没别勿禁]", re.I)
_NEW_PAIRS_SHARE = 0.15
_GISTS_KEPT = 8192
_MASK_BITS = 256


def words_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def share_within(words: Set[str], others: Set[str]) -> float:
    """The share of `words` that are among `others`."""
    return len(words & others) / len(words) if words else 0.0


def mask_of(hashes: Iterable[int]) -> int:
    """A bit for each, which rules out most comparisons of sets at once."""
    return sum({1 << each % _MASK_BITS for each in hashes})


class Gist(NamedTuple):
    """What a text says, closely enough to tell that another adds nothing. It holds hashes, and no words."""

    terms: Sequence[int]
    negations: int
    mask: int

    @classmethod
    def of(cls, text: str) -> "Gist":
        """Each turn compares with all that its conversation was shown, so the work is kept."""
        if (gist := _gists.get(hash(text))) is None:
            if len(_gists) >= _GISTS_KEPT:
                _gists.clear()
            hashes = array("q", map(hash, terms(text)))
            gist = _gists[hash(text)] = cls(hashes, len(_NEGATION.findall(text)), mask_of(hashes))
        return gist

    def is_part_of_any(self, others: Iterable["Gist"]) -> bool:
        """Its words come in the same order, and neither denies more: "A replaces B" is no part of "B replaces A"."""
        mask = self.mask
        likely = [other for other in others if mask & other.mask == mask and self.negations == other.negations]
        return any(all(term in remaining for term in self.terms) for remaining in (iter(each.terms) for each in likely))


# By the hash of the text, so that none outlives a purge here.
_gists: dict[int, Gist] = {}


def only_echoes(text: str, shown: Sequence[Gist]) -> bool:
    """Whether it has no name, number or denial that was not shown."""
    said, negations = terms(text), len(_NEGATION.findall(text))
    words = {hash(term): term for term in said}
    new = [words[each] for each in set(words).difference(*(each.terms for each in shown))]
    # Chinese terms are pairs of characters, of which any rewording makes a few new ones.
    is_known = not any(map(str.isascii, new)) and len(new) <= _NEW_PAIRS_SHARE * len(said)
    return is_known and any(each.negations == negations and not words.keys().isdisjoint(each.terms) for each in shown)
