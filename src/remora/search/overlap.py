"""How much one text repeats another."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from remora.search.analysis import terms

# Terms leave these out, though they reverse a statement.
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b|[不没别勿禁]", re.I)
_NEW_PAIRS_SHARE = 0.15


def words_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def share_within(words: Set[str], others: Set[str]) -> float:
    """The share of `words` that are among `others`."""
    return len(words & others) / len(words) if words else 0.0


class Gist(NamedTuple):
    """What a text says, closely enough to tell that another adds nothing."""

    terms: list[str]
    negations: int

    @classmethod
    def of(cls, text: str) -> "Gist":
        return cls(terms(text), len(_NEGATION.findall(text)))

    def is_part_of(self, other: "Gist") -> bool:
        """Its words come in the same order, and neither denies more: "A replaces B" is no part of "B replaces A"."""
        remaining = iter(other.terms)
        return self.negations == other.negations and all(term in remaining for term in self.terms)


def only_echoes(text: str, shown: Sequence[Gist]) -> bool:
    """Whether it has no name, number or denial that was not shown."""
    gist = Gist.of(text)
    new = set(gist.terms).difference(*(each.terms for each in shown))
    # Chinese terms are pairs of characters, of which any rewording makes a few new ones.
    is_known = not any(map(str.isascii, new)) and len(new) <= _NEW_PAIRS_SHARE * len(gist.terms)
    sources = [each for each in shown if not set(each.terms).isdisjoint(gist.terms)]
    return is_known and any(each.negations == gist.negations for each in sources)
