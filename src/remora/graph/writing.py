"""Noting what a fact says of entities. Call it in its transaction, with screened text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from remora.facts.fact import Fact
from remora.graph import tables
from remora.graph.names import entity_id, folded, is_name
from remora.screening.blocks import one_line
from remora.search.passages import change
from remora.store.database import insert_missing
from remora.store.ids import derived_id

_MOST = 20
_TYPE_CHARS = 40
_DESCRIPTION_CHARS = 300


@dataclass(frozen=True)
class Entity:
    name: str
    type: str = ""
    description: str = ""
    aliases: Sequence[str] = ()


@dataclass(frozen=True)
class Relation:
    source: str
    type: str
    target: str


class _Rows(NamedTuple):
    notes: list[dict[str, str]]
    aliases: list[dict[str, str]]
    relations: list[dict[str, str]]


def note_extracted(
    connection: Connection, fact: Fact, entities: Sequence[Entity], relations: Sequence[Relation]
) -> None:
    """Safe to repeat. The ends of a relation need not be among the entities. What cannot be a name is dropped."""
    if not (entities or relations):
        return
    notes = tables.entity_notes
    split_off = select(notes.c.instead_of, notes.c.entity).filter_by(project_id=fact.project_id, ref=fact.id)
    moved = {id_: row.entity for row in connection.execute(split_off) for id_ in row.instead_of.split()}
    if _insert(connection, [_rows(fact, entities, relations, moved, _MOST)]):
        # A new revision has the index read the thing again.
        change(connection, fact.project_id, [fact.id])


def note_new(connection: Connection, said: Iterable[tuple[Fact, Sequence[Entity], Sequence[Relation]]]) -> None:
    """As `note_extracted`, for facts that this transaction adds, and with no limit on how much each says."""
    _insert(connection, [_rows(fact, entities, relations, {}, None) for fact, entities, relations in said])


def _insert(connection: Connection, rows: Sequence[_Rows]) -> int:
    """Returns how many notes were new."""
    insert_missing(connection, tables.entity_aliases, [row for each in rows for row in each.aliases])
    insert_missing(connection, tables.relations, [row for each in rows for row in each.relations])
    return insert_missing(connection, tables.entity_notes, [row for each in rows for row in each.notes])


def _rows(
    fact: Fact, entities: Sequence[Entity], relations: Sequence[Relation], moved: Mapping[str, str], most: int | None
) -> _Rows:
    """`moved` is where a person has moved entities of this evidence."""
    links = [each for each in relations if is_name(each.source) and is_name(each.target) and _type(each.type)][:most]
    named = [each for each in entities if is_name(each.name)][:most]
    ids = {folded(alias): entity_id(each.name) for each in named for alias in each.aliases}
    ids |= {folded(each.name): entity_id(each.name) for each in named}
    named += [Entity(end) for each in links for end in (each.source, each.target) if folded(end) not in ids]

    def id_of(name: str) -> str:
        id_ = ids.get(folded(name)) or entity_id(name)
        return moved.get(id_, id_)

    own = {"project_id": fact.project_id, "ref": fact.id}
    kept = [(id_, each) for each in named if (id_ := entity_id(each.name)) not in moved]
    ends = [(id_of(each.source), _type(each.type), id_of(each.target)) for each in links]
    return _Rows(
        notes=[
            {**own, "entity": id_, "name": one_line(each.name), "type": _type(each.type)}
            | {"description": one_line(each.description)[:_DESCRIPTION_CHARS]}
            for id_, each in kept
        ],
        aliases=[
            {**own, "entity": id_, "alias": entity_id(alias), "name": one_line(alias)}
            for id_, each in kept
            for alias in each.aliases[:most]
            if is_name(alias) and entity_id(alias) != id_
        ],
        relations=[
            {**own, "link": derived_id("l", source, type_, target), "source": source, "type": type_, "target": target}
            for source, type_, target in ends
            if source != target
        ],
    )


def _type(text: str) -> str:
    return folded(text.replace("_", " "))[:_TYPE_CHARS]
