"""How much one text repeats another."""

from collections.abc import Set

from remora.search.analysis import terms


def words_of(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def share_within(words: Set[str], others: Set[str]) -> float:
    """The share of `words` that are among `others`."""
    return len(words & others) / len(words) if words else 0.0
