"""Whatever has an id can be read, forgotten and purged in the same way. Each package registers its kinds here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, Table, select

from remora.errors import Conflict, Invalid, NotFound
from remora.operation import Call, InProject, Name, Reply
from remora.projects.people_tables import authors
from remora.projects.scopes import is_team, sees
from remora.projects.tables import evidence
from remora.store.database import batches, insert_missing

_SHORTEST_PREFIX = 4


class Ref(NamedTuple):
    project: str
    id: str


class ReadRequest(InProject):
    id: Name = Field(description="Any id, or its beginning.")
    offset: int = Field(0, ge=0, le=2**31, description="Where to go on, from the previous reply.")
    all_projects: bool = Field(False, description="Look in every project.")


@dataclass(frozen=True)
class Kind:
    name: str
    table: Table
    """Keyed by `project_id` and `id`, with a `hidden` column. An `archived` column says how its passages return."""
    show: Callable[[Call, Connection, Row[Any], ReadRequest], Reply]
    parts: Callable[[Connection, Row[Any]], Iterable[Ref]] = lambda *_: ()
    """What belongs to it, and goes when it goes."""
    words: Callable[[Connection, Row[Any]], str | None] = lambda *_: None
    """What it says. Messages that repeat this go with it. Without words, only a person can forget it."""
    from_user: Callable[[Connection, Row[Any]], bool] = lambda *_: True
    """If so, an agent may forget it only at the user's word."""
    restates: bool = False
    """It only says again what its evidence says, so it goes whenever any of that is hidden, cut or deleted."""
    versions: Callable[[Connection, Row[Any]], Iterable[str]] = lambda *_: ()
    """The ids of those that it replaced, or that replaced it."""
    adopted: ColumnElement[bool] | None = None
    """Those that a person has made their own. They stay when their evidence is forgotten, though not when purged."""


KINDS: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    KINDS[kind.name] = kind


def locate(connection: Connection, projects: Sequence[str], id_: str, *, hidden: bool = False) -> tuple[Kind, Row[Any]]:
    """The thing with this id, or the only one whose id begins so. `hidden` admits forgotten things too."""
    for exact in (True, False) if len(id_) >= _SHORTEST_PREFIX else (True,):
        found = []
        for kind in KINDS.values():
            table = kind.table
            matches = table.c.id == id_ if exact else table.c.id.between(id_, id_ + "\U0010ffff")
            query = select(table).where(table.c.project_id.in_(projects), matches).limit(5)
            found += [(kind, row) for row in connection.execute(query if hidden else query.where(~table.c.hidden))]
        if exact and found:
            return min(found, key=lambda each: projects.index(each[1].project_id))
        if len(found) > 1:
            raise Conflict(f"Several ids begin with {id_!r}: {', '.join(row.id for _, row in found[:5])}.")
        if found:
            return found[0]
    raise NotFound(f"Nothing here has the id {id_!r}.")


def locate_as(wanted: Kind, connection: Connection, projects: Sequence[str], id_: str, advice: str = "") -> Row[Any]:
    """As `locate`, but a thing of another kind is an error."""
    kind, row = locate(connection, projects, id_)
    if kind is not wanted:
        raise Invalid(f"{row.id} is a {kind.name}, not a {wanted.name}. {advice}".rstrip())
    return row


def cite(connection: Connection, citer: str, refs: Iterable[Ref]) -> None:
    insert_missing(connection, evidence, [{"project_id": ref.project, "ref": ref.id, "citer": citer} for ref in refs])


def evidence_of(connection: Connection, thing: Ref) -> list[Ref]:
    query = select(evidence.c.project_id, evidence.c.ref).where(evidence.c.citer == thing.id)
    return [Ref(*row) for row in connection.execute(query) if sees(thing.project, row.project_id)]


def credit(connection: Connection, thing: Ref, person: str | None) -> None:
    """Notes who first stored a thing for a team."""
    if person and is_team(thing.project):
        insert_missing(connection, authors, [{"project_id": thing.project, "ref": thing.id, "person": person}])


def shared_by(connection: Connection, person: str, things: Iterable[Ref]) -> set[Ref]:
    """Those that are the team's copies of this person's own."""
    query = select(authors.c.project_id, authors.c.ref).filter_by(person=person, shared=True)
    teams = [thing for thing in things if is_team(thing.project)]
    query = query.where(authors.c.project_id.in_({thing.project for thing in teams}))
    chosen = (query.where(authors.c.ref.in_(batch)) for batch in batches(thing.id for thing in teams))
    return {Ref(*row) for each in chosen for row in connection.execute(each)}


def authors_of(connection: Connection, project: str, ids: Iterable[str]) -> dict[str, str]:
    if not is_team(project):
        return {}
    query = select(authors.c.ref, authors.c.person).filter_by(project_id=project)
    return {
        ref: who for batch in batches(ids) for ref, who in connection.execute(query.where(authors.c.ref.in_(batch)))
    }


def citers_of(connection: Connection, project: str, refs: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a cited id and the id of something that rests on it."""
    return [
        (row.ref, row.citer)
        for batch in batches(refs)
        for row in connection.execute(
            select(evidence).where(evidence.c.project_id == project, evidence.c.ref.in_(batch))
        )
    ]


def restating(connection: Connection, refs: Iterable[Ref]) -> set[Ref]:
    """The things that restate one of these, in the same project."""
    refs, found = set(refs), set[Ref]()
    for table in (kind.table for kind in KINDS.values() if kind.restates):
        cited = (evidence.c.citer == table.c.id) & (evidence.c.project_id == table.c.project_id)
        for project in {ref.project for ref in refs}:
            query = select(table.c.id).join(evidence, cited).where(evidence.c.project_id == project)
            for batch in batches(ref.id for ref in refs if ref.project == project):
                found |= {Ref(project, id_) for id_ in connection.scalars(query.where(evidence.c.ref.in_(batch)))}
    return found
