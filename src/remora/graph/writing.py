"""Noting what a fact says of entities. Call it in its transaction, with screened text."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from remora.facts.fact import Fact
from remora.graph import tables
from remora.graph.names import entity_id, folded, is_name
from remora.projects.things import Ref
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


def note_extracted(
    connection: Connection, fact: Fact, entities: Sequence[Entity], relations: Sequence[Relation]
) -> None:
    """Safe to repeat. The ends of a relation need not be among the entities. What cannot be a name is dropped."""
    links = [each for each in relations if is_name(each.source) and is_name(each.target) and _type(each.type)][:_MOST]
    named = [each for each in entities if is_name(each.name)][:_MOST]
    ids = {folded(alias): entity_id(each.name) for each in named for alias in each.aliases}
    ids |= {folded(each.name): entity_id(each.name) for each in named}
    named += [Entity(end) for each in links for end in (each.source, each.target) if folded(end) not in ids]
    moved = _note(connection, fact.ref, named)

    def id_of(name: str) -> str:
        id_ = ids.get(folded(name)) or entity_id(name)
        return moved.get(id_, id_)

    ends = [(id_of(each.source), _type(each.type), id_of(each.target)) for each in links]
    rows = [
        {"project_id": fact.project_id, "ref": fact.id, "link": derived_id("l", source, type_, target)}
        | {"source": source, "type": type_, "target": target}
        for source, type_, target in ends
        if source != target
    ]
    insert_missing(connection, tables.relations, rows)


def _note(connection: Connection, thing: Ref, entities: Sequence[Entity]) -> dict[str, str]:
    """Returns where a person has moved entities of this evidence."""
    if not entities:
        return {}
    own, notes = {"project_id": thing.project, "ref": thing.id}, tables.entity_notes
    split_off = select(notes.c.instead_of, notes.c.entity).filter_by(**own)
    moved = {id_: row.entity for row in connection.execute(split_off) for id_ in row.instead_of.split()}
    kept = [(entity_id(each.name), each) for each in entities if entity_id(each.name) not in moved]
    described = [
        {**own, "entity": id_, "name": one_line(each.name), "type": _type(each.type)}
        | {"description": one_line(each.description)[:_DESCRIPTION_CHARS]}
        for id_, each in kept
    ]
    aliases = [
        {**own, "entity": id_, "alias": entity_id(alias), "name": one_line(alias)}
        for id_, each in kept
        for alias in each.aliases[:_MOST]
        if is_name(alias) and entity_id(alias) != id_
    ]
    insert_missing(connection, tables.entity_aliases, aliases)
    if insert_missing(connection, notes, described):
        # A new revision has the index read the thing again.
        change(connection, thing.project, [thing.id])
    return moved


def _type(text: str) -> str:
    return folded(text.replace("_", " "))[:_TYPE_CHARS]
