"""Which names belong to one entity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping


class Identity:
    def __init__(self, decided: Mapping[str, str | None], aliases: Iterable[tuple[str, str]]) -> None:
        """`decided` is a person's word on a name, and `aliases` pairs an alias with the entity said to have it."""
        self._parent: dict[str, str] = {}
        for id_, part_of in decided.items():
            if part_of:
                self._join(id_, part_of)
        claims = defaultdict(set)
        for alias, entity in aliases:
            claims[alias].add(self.root(entity))
        for alias, (entity, *rivals) in sorted(claims.items()):
            # "The API" may be said of two services, which does not make them one.
            if alias not in decided and not rivals:
                self._join(alias, entity)
        self._members = defaultdict(list)
        for id_ in self._parent:
            self._members[self.root(id_)].append(id_)

    def root(self, id_: str) -> str:
        while id_ in self._parent:
            id_ = self._parent[id_]
        return id_

    def members(self, root: str) -> list[str]:
        """Itself first."""
        return [root, *self._members.get(root, ())]

    def _join(self, id_: str, parent: str) -> None:
        if self.root(parent) != id_:
            self._parent[id_] = parent


def is_entity(id_: str) -> bool:
    return id_.startswith("e-")
