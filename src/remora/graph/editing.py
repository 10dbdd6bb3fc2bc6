"""A person's corrections. They are kept apart from the index, so reading the passages again does not undo them."""

from collections.abc import Sequence

from sqlalchemy import select

from remora import clock
from remora.errors import Invalid
from remora.graph.graph import Graph, Node
from remora.graph.names import entity_id
from remora.graph.tables import entity_aliases, entity_merges, entity_notes, relations
from remora.projects.things import Ref
from remora.search.passages import change
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import put


def merge(graph: Graph, node: Node, into: Node, actor: str) -> None:
    if node.id == into.id:
        raise Invalid(f"Both are {into.name} already.")
    _decide(graph, node.id, into.id, actor, "merge entity")


def split_name(graph: Graph, node: Node, name: str, actor: str) -> None:
    """One of an entity's other names stands alone from now on."""
    id_ = entity_id(name)
    if id_ == node.id or id_ not in node.names:
        others = ", ".join(each for key, each in node.names.items() if key != node.id) or "it has none"
        raise Invalid(f"Give one of the other names of {node.name} ({others}), or `evidence` and a new name in `to`.")
    # Each may be an alias of the other, so both must be settled.
    for each in (id_, node.id):
        _decide(graph, each, None, actor, "split entity")


def split_evidence(graph: Graph, node: Node, evidence: Sequence[Ref], name: str, actor: str) -> None:
    """In this evidence, the entity's name meant something else."""
    connection, new, members = graph.connection, entity_id(name), graph.identity.members(node.id)
    if new in members:
        raise Invalid(f"{name} is a name of {node.name} itself.")
    for thing in evidence:
        own = {"project_id": thing.project, "ref": thing.id}
        named = graph.mentions(node.id, passages.c.project_id == thing.project, passages.c.ref == thing.id)
        if not named:
            raise Invalid(f"{thing.id} does not name {node.name}.")
        query = select(entity_notes).filter_by(**own).where(entity_notes.c.entity.in_(members))
        notes = connection.execute(query).all()
        connection.execute(entity_notes.delete().filter_by(**own).where(entity_notes.c.entity.in_(members)))
        connection.execute(entity_aliases.delete().filter_by(**own).where(entity_aliases.c.entity.in_(members)))
        for end in (relations.c.source, relations.c.target):
            connection.execute(relations.update().filter_by(**own).where(end.in_(members)).values({end: new}))
        replaced = {*members, *(id_ for note in notes for id_ in note.instead_of.split())}
        said = {"type": notes[0].type, "description": notes[0].description} if notes else {"description": ""}
        values = {"type": node.type} | said
        put(
            connection,
            entity_notes,
            **own,
            entity=new,
            name=name,
            instead_of=" ".join(sorted(replaced - {new})),
            **values,
        )
        change(connection, thing.project, [thing.id])
    record(connection, graph.projects[0], actor, "split entity", count=len(evidence))


def _decide(graph: Graph, id_: str, part_of: str | None, actor: str, action: str) -> None:
    project = graph.projects[0]
    put(graph.connection, entity_merges, project_id=project, id=id_, part_of=part_of, time=clock.now())
    record(graph.connection, project, actor, action)
