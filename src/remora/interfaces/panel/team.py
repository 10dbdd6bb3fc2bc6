"""What a visit needs to know while this machine is logged in to a team's server."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from remora.operation import LEVELS, OPERATIONS, Level, Reply
from remora.people.share_operations import MOST_IDS, Holder
from remora.remote.away import Away


class Team:
    def __init__(self, url: str, person: str, ask: Callable[..., Reply], project: Callable[[], str]) -> None:
        self.url, self.person = url, person
        self._ask, self._project = ask, project
        self._replies: list[Reply] = []
        self._holders: dict[str, Holder | None] = {}

    @cached_property
    def level(self) -> Level:
        """A person's user-wide scope is theirs, and what is written while the server is away is judged later."""
        granted: list[Any] = []
        with suppress(Away):
            granted = dict(self._ask("granted_projects"))["projects"]
        return next((each.level for each in granted if each.id == self._project()), "admin")

    def has(self, level: Level) -> bool:
        return LEVELS.index(self.level) >= LEVELS.index(level)

    def may(self, operation: str) -> bool:
        needed = OPERATIONS[operation].people
        return needed is None or needed == "any" or needed == "read" or self.has(needed)

    def note(self, reply: Reply) -> None:
        self._replies.append(reply)

    def holder(self, id_: str) -> Holder | None:
        """None if it is not in this project. One request covers every id that the view has read so far."""
        if id_ not in self._holders:
            seen = (each for each in _ids(self._replies) if each not in self._holders)
            ids = list(dict.fromkeys((id_, *seen)))[:MOST_IDS]
            self._holders |= dict.fromkeys(ids) | dict(self._ask("whose", ids=ids))["holders"]
        return self._holders[id_]


def _ids(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _ids(each)
    elif isinstance(value, BaseModel):
        for name, each in value:
            yield from [each] if name == "id" and each else _ids(each)
