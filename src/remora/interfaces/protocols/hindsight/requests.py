"""What several of Hindsight's requests have in common."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from remora import limits
from remora.interfaces.protocols.endpoints import Asked, Json
from remora.operation import Name
from remora.search.tags import TagMatch, tags_match

BANK = "/v1/default/banks/{bank}"

Budget = Literal["low", "mid", "high"]
TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]

_MATCHES: dict[TagsMatch, TagMatch] = {
    "any": "any-or-untagged",
    "all": "all-or-untagged",
    "any_strict": "any",
    "all_strict": "all",
    "exact": "exactly",
}


class Tagged(Asked):
    tags: list[Name] = Field([], max_length=limits.LABELS)
    tags_match: TagsMatch = "any"

    @property
    def tag_filter(self) -> Json:
        return {"tags": self.tags, "tag_match": _MATCHES[self.tags_match]}

    def admits(self, tags: Sequence[str]) -> bool:
        return tags_match(set(tags), {tag.casefold() for tag in self.tags}, _MATCHES[self.tags_match])


class Paged(Asked):
    limit: int = Field(100, ge=1, le=limits.HITS)
    offset: int = Field(0, ge=0, le=2**31)

    def reply(self, items: Sequence[Json], total: int, key: str = "items") -> Json:
        return {key: items, "total": total, "limit": self.limit, "offset": self.offset}

    def cut(self, every: Sequence[Json], key: str = "items") -> Json:
        return self.reply(every[self.offset : self.offset + self.limit], len(every), key)


class ById(Asked):
    id: Name
