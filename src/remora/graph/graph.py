"""The graph as one caller may see it. Whatever is read here is joined to a passage that the caller could find."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, bindparam, case, exists, func, or_, select

from remora.facts.fact import SHARED
from remora.facts.tables import facts
from remora.graph.identity import Identity
from remora.graph.names import entity_id, folded, letters_of, spelled
from remora.graph.spotting import type_of
from remora.graph.tables import entity_aliases, entity_mentions, entity_merges, entity_notes, relations
from remora.search.tables import passages
from remora.store.database import batches

RECENT = 200
"""An entity's links come from this many of its newest mentions, and as many relations."""
_NAMES_AT_ONCE = 500

_mention, _note = entity_mentions.c, entity_notes.c
_ITS_FACT = and_(facts.c.project_id == passages.c.project_id, facts.c.id == passages.c.ref)
_NOTED = select(_note.name).where(
    _note.project_id == passages.c.project_id, _note.ref == passages.c.ref, _note.entity == _mention.entity
)
_SPELLING = case(
    (_mention.length > 0, func.substr(passages.c.text, _mention.start + 1, _mention.length)),
    else_=func.coalesce(_NOTED.scalar_subquery(), select(facts.c.subject).where(_ITS_FACT).scalar_subquery()),
)


@dataclass
class Node:
    id: str
    names: dict[str, str]
    """By their own ids, the main one first."""
    type: str
    description: str

    @property
    def name(self) -> str:
        return next(iter(self.names.values()))


@dataclass
class Edge:
    source: str
    type: str | None
    """None if the two were only mentioned together."""
    target: str
    evidence: list[Row[Any]] = field(default_factory=list)
    """Passages, newest first."""

    def other(self, id_: str) -> str:
        return self.target if self.source == id_ else self.source


def holds(row: Row[Any], time: int | None) -> bool:
    """Whether a passage is true at that time. None is any time."""
    begun = time is None or row.valid_from is None or row.valid_from <= time
    return begun and (time is None or row.valid_to is None or row.valid_to > time)


class Graph:
    def __init__(
        self, connection: Connection, projects: Sequence[str], time: int | None, viewer: str | None, session: str | None
    ) -> None:
        """`projects` are one project and the user-wide scope. Links are those that hold at `time`, or ever."""
        self.connection, self.projects, self.time = connection, projects, time
        self._visible: list[ColumnElement[bool]] = [
            passages.c.state.in_(("live", "archived")),
            or_(passages.c.audience.is_(None), passages.c.audience == session),
        ]
        if viewer:
            private = exists().where(_ITS_FACT, facts.c.observer.not_in([SHARED, viewer]))
            self._visible.append(or_(passages.c.kind != "fact", ~private))
        stated = passages.alias()
        ids = select(facts.c.id).where(facts.c.project_id.in_(projects))
        self.in_facts = _mention.passage.in_(
            select(stated.c.id).where(stated.c.project_id.in_(projects), stated.c.ref.in_(ids))
        )
        """Picks the mentions in facts without reading the passage of every other one."""
        self._nodes: dict[str, Node | None] = {}
        aliases = connection.execute(
            self._with_evidence(entity_aliases, entity_aliases.c.alias, entity_aliases.c.entity, entity_aliases.c.name)
        )
        # A name that a purge has cut into is no name any more.
        self._aliases = [row for row in aliases if entity_id(row.name) == row.alias]
        merges = select(entity_merges).where(entity_merges.c.project_id.in_(projects)).order_by(entity_merges.c.time)
        decided = {row.id: row.part_of for row in connection.execute(merges)}
        self.identity = Identity(decided, [(row.alias, row.entity) for row in self._aliases])

    def node(self, id_: str) -> Node | None:
        """None if no evidence of it is left."""
        root = self.identity.root(id_)
        if root not in self._nodes:
            self._nodes[root] = self._read_node(root)
        return self._nodes[root]

    def alias_owners(self, id_: str) -> set[str]:
        return {self.identity.root(row.entity) for row in self._aliases if row.alias == id_}

    def mentions(self, root: str, *where: ColumnElement[bool], limit: int = RECENT) -> list[Row[Any]]:
        """The newest passages that name it and hold."""
        query = self._mentioning(passages, _SPELLING.label("spelling")).where(*where).order_by(_mention.passage.desc())
        if self.time is not None:
            query = query.where(
                or_(passages.c.valid_from.is_(None), passages.c.valid_from <= self.time),
                or_(passages.c.valid_to.is_(None), passages.c.valid_to > self.time),
            )
        found = {
            row.id: row
            for member in self.identity.members(root)
            for project in self.projects
            for row in self.connection.execute(
                query.where(_mention.project_id == project, _mention.entity == member).limit(limit)
            )
        }
        return sorted(found.values(), key=lambda row: (-row.time, -row.id))[:limit]

    def relations(self, root: str) -> list[Edge]:
        """Typed links, whenever they held; the best attested first."""
        members, edges = self.identity.members(root), dict[tuple[str, str, str], Edge]()
        query = self._with_evidence(relations, passages, relations.c.source, relations.c.type, relations.c.target)
        for end in (relations.c.source, relations.c.target):
            newest = query.where(end.in_(members)).order_by(passages.c.time.desc()).limit(RECENT)
            for row in self.connection.execute(newest):
                key = (self.identity.root(row.source), row.type, self.identity.root(row.target))
                if key[0] != key[2]:
                    edges.setdefault(key, Edge(*key)).evidence.append(row)
        return sorted(edges.values(), key=lambda edge: -len(edge.evidence))

    def edges(self, root: str, *, company: bool = True) -> list[Edge]:
        """The relations that hold; then, with `company`, what it is most often mentioned with."""
        typed = [
            Edge(edge.source, edge.type, edge.target, evidence)
            for edge in self.relations(root)
            if (evidence := [row for row in edge.evidence if holds(row, self.time)])
        ]
        linked = {root, *(edge.other(root) for edge in typed)}
        mentions = self.mentions(root) if company else []
        named = self.named_in([row.id for row in mentions])
        together: dict[str, Edge] = {}
        closeness = defaultdict[str, float](float)
        for row in mentions:
            for other in sorted(named[row.id] - linked):
                together.setdefault(other, Edge(root, None, other)).evidence.append(row)
                # Standing in one long list says little.
                closeness[other] += 1 / len(named[row.id])
        return typed + sorted(together.values(), key=lambda edge: -closeness[edge.target])

    def named_in(self, passage_ids: Iterable[int]) -> dict[int, set[str]]:
        named = defaultdict(set)
        for batch in batches(passage_ids):
            for row in self.connection.execute(select(entity_mentions).where(_mention.passage.in_(batch))):
                named[row.passage].add(self.identity.root(row.entity))
        return named

    def among(self, ids: Iterable[str]) -> list[str]:
        """The entities that have one of these names."""
        ids = list(ids)
        query = select(_mention.entity).distinct().where(_mention.project_id.in_(self.projects))
        known = {
            id_ for batch in batches(ids) for id_ in self.connection.scalars(query.where(_mention.entity.in_(batch)))
        }
        known |= {row.alias for row in self._aliases}
        return list(
            dict.fromkeys(node.id for id_ in ids if id_ in known and (node := self.node(id_)) and id_ in node.names)
        )

    def roster(self, *where: ColumnElement[bool]) -> tuple[Counter[str], list[tuple[str, str]]]:
        """How often the caller can see each entity mentioned, and every name with its entity. Reads every mention."""
        query = self._mentioning(_mention.entity, func.count(), func.min(_SPELLING)).group_by(_mention.entity)
        counts, names = Counter[str](), []
        for project in self.projects:
            for id_, count, name in self.connection.execute(query.where(_mention.project_id == project, *where)).all():
                if name and entity_id(name) == id_:
                    counts[self.identity.root(id_)] += count
                    names.append((spelled(name), self.identity.root(id_)))
        return counts, names + [(row.name, self.identity.root(row.entity)) for row in self._aliases]

    def busiest(self, *where: ColumnElement[bool], most: int | None = None) -> Counter[str]:
        """Each name's places in the index, whether or not the caller can see them. No passage is read."""
        counts = Counter[str]()
        query = select(_mention.entity, func.count()).group_by(_mention.entity)
        query = query.order_by(func.count().desc(), _mention.entity).limit(most)
        for project in self.projects:
            counts.update(dict(self.connection.execute(query.where(_mention.project_id == project, *where)).all()))
        return counts

    def names(self, part: str = "") -> Iterator[tuple[str, str]]:
        """Folded names that hold `part`, each with its entity: the busiest first, then aliases. Read as needed."""
        aliases = ((row.name, row.entity) for row in self._aliases)
        for name, id_ in chain(self._spelt(letters_of(part)), aliases):
            if part in (plain := folded(name)):
                yield plain, self.identity.root(id_)

    def _spelt(self, letters: int) -> Iterator[tuple[str, str]]:
        """The names with these letters, from one passage for each."""
        every = entity_mentions.alias().c
        own = self._mentioning(_SPELLING).where(
            _mention.project_id == every.project_id, _mention.entity == every.entity
        )
        query = select(every.entity, own.limit(1).scalar_subquery()).where(every.project_id.in_(self.projects))
        query = query.group_by(every.project_id, every.entity)
        likely = self.busiest(_mention.letters.bitwise_and(letters) == letters)
        for ids in batches((id_ for id_, _ in likely.most_common()), _NAMES_AT_ONCE):
            rows = self.connection.execute(query.where(every.entity.in_(ids))).all()
            names = {id_: name for id_, name in rows if name and entity_id(name) == id_}
            yield from ((spelled(names[id_]), id_) for id_ in ids if id_ in names)

    def _read_node(self, root: str) -> Node | None:
        members = self.identity.members(root)
        notes = sorted(self.connection.execute(self._notes, {"members": members}), key=lambda note: note.entity != root)
        spellings = [(note.entity, note.name, "") for note in notes]
        for member in members:
            for name, length in self.connection.execute(self._spellings, {"member": member}):
                spellings += [(member, spelled(name), type_of(spelled(name)) if length else "subject")] if name else []
        spellings = [each for each in spellings if entity_id(each[1]) == each[0]]
        if not spellings:
            return None
        spellings.sort(key=lambda each: each[0] != root)
        types = [
            *(note.type for note in notes),
            *(type_ for _, _, type_ in spellings if not notes or type_ != "subject"),
        ]
        names: dict[str, str] = {}
        for id_, name, _ in spellings:
            names.setdefault(id_, name)
        for row in self._aliases:
            if row.alias in members:
                names.setdefault(row.alias, row.name)
        description = next((note.description for note in notes if note.description and holds(note, self.time)), "")
        return Node(root, names, next(filter(None, types), "thing"), description)

    @cached_property
    def _notes(self) -> Select[*tuple[Any, ...]]:
        query = self._with_evidence(entity_notes, entity_notes, passages.c.valid_from, passages.c.valid_to)
        query = query.where(_note.entity.in_(bindparam("members", expanding=True)))
        return query.order_by(_note.description == "", passages.c.time.desc()).limit(RECENT)

    @cached_property
    def _spellings(self) -> Select[*tuple[Any, ...]]:
        own = (_mention.project_id.in_(self.projects), _mention.entity == bindparam("member"))
        return self._mentioning(_SPELLING, _mention.length).where(*own).limit(3)

    def _mentioning(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        joined = entity_mentions.join(passages, passages.c.id == _mention.passage)
        return select(*columns).select_from(joined).where(*self._visible)

    def _with_evidence(self, table: Table, *columns: Any) -> Select[*tuple[Any, ...]]:
        # A look-up for each row, so that the planner never starts from the project's passages.
        first = passages.alias()
        same = (first.c.project_id == table.c.project_id, first.c.ref == table.c.ref, first.c.part == 0)
        joined = table.join(
            passages, passages.c.id == select(first.c.id).where(*same).correlate(table).scalar_subquery()
        )
        return select(*columns).select_from(joined).where(table.c.project_id.in_(self.projects), *self._visible)
