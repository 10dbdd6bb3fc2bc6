"""The topics that a project sees, and what is filed under them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap

from sqlalchemy import Connection, String, bindparam, select

from remora.errors import NotFound
from remora.projects.things import Ref
from remora.screening.blocks import one_line
from remora.store.database import batches, insert_missing
from remora.topics.tables import filings, topics

_PROJECTS = bindparam("projects", type_=String, expanding=True)
_VISIBLE = select(topics).where(topics.c.project_id.in_(_PROJECTS), ~topics.c.hidden).order_by(topics.c.name)
_FILED = select(filings.c.ref, filings.c.topic).where(
    filings.c.project_id.in_(_PROJECTS), filings.c.ref.in_(bindparam("refs", expanding=True))
)
_NAMES_IN_ERROR = 30


@dataclass(frozen=True)
class Topic:
    """A row of the topics table, in the order of its columns."""

    project_id: str
    id: str
    name: str
    description: str
    aliases: list[str]
    parent: str | None
    created_at: int
    hidden: bool = False

    @property
    def spellings(self) -> set[str]:
        return {spelling(name) for name in (self.name, *self.aliases)}


def spelling(name: str) -> str:
    """Case, width and spacing do not tell names apart."""
    return one_line(unicodedata.normalize("NFKC", name)).casefold()


class Topics:
    def __init__(self, connection: Connection, projects: Sequence[str]) -> None:
        self._connection, self._projects = connection, list(projects)
        rows = connection.execute(_VISIBLE, {"projects": self._projects})
        self.by_id = {topic.id: topic for topic in starmap(Topic, rows)}

    def get(self, name: str) -> Topic | None:
        """By id, name or alias. The project's own comes before a user-wide one."""
        wanted = spelling(name)
        found = (topic for topic in self.by_id.values() if wanted == topic.id or wanted in topic.spellings)
        return min(found, key=lambda topic: self._projects.index(topic.project_id), default=None)

    def find(self, name: str) -> Topic:
        if topic := self.get(name):
            return topic
        known = ", ".join(self.names()[:_NAMES_IN_ERROR]) or "none yet"
        raise NotFound(f"There is no topic {name!r}. Topics: {known}. A person names one with `remora topic add`.")

    def ids(self, names: Iterable[str]) -> set[str]:
        return {self.find(name).id for name in names}

    def names(self) -> list[str]:
        return list(dict.fromkeys(topic.name for topic in self.by_id.values()))

    def filed(self, refs: Iterable[str]) -> defaultdict[str, list[Topic]]:
        """The topics of each of these things, in order of name."""
        found = defaultdict(list)
        for batch in batches(refs if self.by_id else ()):
            for ref, topic in self._connection.execute(_FILED, {"projects": self._projects, "refs": batch}):
                if topic in self.by_id:
                    found[ref].append(self.by_id[topic])
        for each in found.values():
            each.sort(key=lambda topic: topic.name)
        return found

    def names_of(self, refs: Iterable[str]) -> defaultdict[str, list[str]]:
        named = {ref: list(dict.fromkeys(each.name for each in filed)) for ref, filed in self.filed(refs).items()}
        return defaultdict(list, named)

    def members(self, topic: Topic) -> set[str]:
        """The ids filed under it or one of its subtopics. Namesakes, as after merging two projects, count as one."""
        name = spelling(topic.name)
        same = {each.id for each in self.by_id.values() if spelling(each.name) == name}
        family = same | {each.id for each in self.by_id.values() if each.parent in same}
        query = select(filings.c.ref).where(filings.c.topic.in_(family), filings.c.project_id.in_(self._projects))
        return set(self._connection.scalars(query).all())

    def refile(self, thing: Ref, names: Iterable[str]) -> None:
        """File it under these topics and no others. What other projects have filed it under stays."""
        wanted = self.ids(names)
        unfile(self._connection, thing, self.by_id.keys() - wanted)
        file_under(self._connection, thing, wanted)


def file_under(connection: Connection, thing: Ref, topic_ids: Iterable[str]) -> int:
    rows = [{"project_id": thing.project, "ref": thing.id, "topic": topic} for topic in topic_ids]
    return insert_missing(connection, filings, rows)


def unfile(connection: Connection, thing: Ref, topic_ids: Iterable[str]) -> int:
    own = (filings.c.project_id == thing.project, filings.c.ref == thing.id)
    return connection.execute(filings.delete().where(*own, filings.c.topic.in_(list(topic_ids)))).rowcount


def inherit_topics(connection: Connection, heir: Ref, earlier_ids: Iterable[str]) -> None:
    filed = connection.execute(_FILED, {"projects": [heir.project], "refs": list(earlier_ids)})
    file_under(connection, heir, {row.topic for row in filed})


def by_topic(entries: Iterable[tuple[Sequence[str], str]]) -> str:
    """Lines under the names of their topics, each line once. Those without a topic come first, with no heading."""
    groups = defaultdict(list)
    for names, line in entries:
        groups[", ".join(names)].append(line)
    return "\n".join(
        line for heading in sorted(groups) for line in ([f"{heading}:"] if heading else []) + groups[heading]
    )
