"""The ways in which a filter's tags can match a thing's."""

from collections.abc import Set
from typing import Literal

TagMatch = Literal["all", "any", "all-or-untagged", "any-or-untagged", "exactly"]


def tags_match(own: Set[str], wanted: Set[str], match: TagMatch) -> bool:
    if match == "exactly":
        return own == wanted
    if not wanted or (not own and match.endswith("untagged")):
        return True
    return wanted <= own if match.startswith("all") else not wanted.isdisjoint(own)
