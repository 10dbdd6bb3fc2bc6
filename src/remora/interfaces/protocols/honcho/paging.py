"""Honcho's lists."""

from collections.abc import Sequence

from pydantic import Field

from remora.interfaces.protocols.endpoints import Asked, Json

WORKSPACE = "/v3/workspaces/{bank}"


class Paged(Asked):
    page: int = Field(1, ge=1, le=10_000_000)
    size: int = Field(50, ge=1, le=100)
    reverse: bool = False

    @property
    def window(self) -> Json:
        return {"offset": (self.page - 1) * self.size, "limit": self.size}

    def reply(self, items: Sequence[Json], total: int) -> Json:
        return {"items": items, "total": total, "page": self.page, "size": self.size, "pages": -(-total // self.size)}

    def cut(self, every: Sequence[Json]) -> Json:
        start = self.window["offset"]
        return self.reply(every[:: -1 if self.reverse else 1][start : start + self.size], len(every))
