"""Sharing what is private with a project's team, and taking it back."""

from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, select

from remora.errors import Invalid
from remora.jobs.queue import enqueue
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.pages.finding import page_named
from remora.people.jobs import JOB
from remora.people.mirroring import Mirror, follow_person
from remora.people.tables import copies, shares
from remora.projects.finding import visible_projects
from remora.projects.scopes import is_team, team_of
from remora.projects.things import KINDS, Ref, authors_of, locate
from remora.safekeeping.forget_operations import AFTERWARDS
from remora.store.audit import record
from remora.store.database import batches, put

AFTERWARDS.append(follow_person)

MOST_IDS = 1000
_CHOICES = ("facts", "summaries", "conversations")


class Shared(Model):
    id: str
    kind: Literal["fact", "session", "page"]
    team_id: str = Field(description="The id of the team's copy.")


class SharingReply(Reply):
    facts: bool
    summaries: bool
    conversations: bool
    shared: list[Shared]

    def render(self) -> str:
        chosen = ", ".join(name for name in _CHOICES if getattr(self, name)) or "nothing"
        lines = [f"- {each.kind} {each.id}, which the team has as {each.team_id}" for each in self.shared]
        return "\n".join([f"Shared by standing choice: {chosen}.", *lines])


class ShareRequest(InProject):
    id: Name = Field(description="A conversation, a fact or a page; or `summary:SESSION`, or `profile`.")


@operation(command="share", arguments=("id",), people="write")
def share(call: Call, request: ShareRequest) -> SharingReply:
    """Give the project's team a copy of a conversation, fact, summary or profile of yours. It follows the original."""
    return _decide(call, request, shared=True)


@operation(command="unshare", arguments=("id",), people="read")
def unshare(call: Call, request: ShareRequest) -> SharingReply:
    """Take back what you shared, with whatever was derived from it for the team. No standing choice shares it again."""
    return _decide(call, request, shared=False)


class SharingRequest(InProject):
    facts: bool | None = Field(None, description="All facts from your conversations here, but for those about you.")
    summaries: bool | None = Field(None, description="The summaries of all your conversations here.")
    conversations: bool | None = Field(None, description="All your conversations here, word for word.")


@operation(command="sharing", people="read")
def sharing(call: Call, request: SharingRequest) -> SharingReply:
    """Show what you share in this project, or share all of a kind, past and future. Switching it off takes it back."""
    projects = _projects(call, request)
    changes = request.model_dump(include=set(_CHOICES), exclude_none=True)
    if any(changes.values()):
        call.require("write", "Sharing")
    with call.app.db.write() as connection:
        if changes:
            _apply(call, connection, projects[0], projects[1], changes, standing=True)
        return _state(connection, projects)


class WhoseRequest(InProject):
    ids: list[Name] = Field(max_length=MOST_IDS)


class Holder(Model):
    team: bool = Field(description="Whether it is the team's. If not, it is the caller's private thing.")
    author: str | None = Field(description="Who stored it for the team, or shared it.")
    shared: bool = Field(description="The caller has shared it, or it is the team's copy of what they shared.")


class WhoseReply(Reply):
    holders: dict[str, Holder] = Field(description="By id. One that the caller cannot see here is left out.")


@operation(people="read")
def whose(call: Call, request: WhoseRequest) -> WhoseReply:
    """Say of each id whether it is private or the team's."""
    projects = visible_projects(call.app, request)
    team, holders = team_of(projects[0]), {}
    with call.app.db.read() as connection:
        authors = authors_of(connection, team, request.ids)
        mine = select(copies.c.original, copies.c.copy).where(copies.c.scope.in_(projects), copies.c.team == team)
        for batch in batches(request.ids):
            pairs = connection.execute(mine.where(copies.c.original.in_(batch) | copies.c.copy.in_(batch)))
            shared = {id_ for pair in pairs for id_ in pair}
            for table in (kind.table for kind in KINDS.values()):
                found = select(*table.c["project_id", "id"]).where(
                    table.c.project_id.in_(projects), table.c.id.in_(batch)
                )
                for scope, id_ in connection.execute(found):
                    # Where both have the id, reading it gives the private one.
                    if not is_team(scope):
                        holders[id_] = Holder(team=False, author=None, shared=id_ in shared)
                    elif id_ not in holders:
                        holders[id_] = Holder(team=True, author=authors.get(id_), shared=id_ in shared)
    return WhoseReply(holders=holders)


def _projects(call: Call, request: InProject) -> list[str]:
    projects = visible_projects(call.app, request)
    if not call.person or not is_team(team_of(projects[0])):
        raise Invalid("Sharing is between a person and the team of a project on a server.")
    return projects


def _decide(call: Call, request: ShareRequest, *, shared: bool) -> SharingReply:
    projects = _projects(call, request)
    with call.app.db.write() as connection:
        thing = _original(connection, projects, request.id, shared)
        _apply(call, connection, thing.project, projects[1], {thing.id: shared}, standing=False)
        reply = _state(connection, projects)
    reply.shared = [each for each in reply.shared if each.id == thing.id]
    return reply


def _original(connection: Connection, projects: list[str], name: str, sharing: bool) -> Ref:
    own = [projects[0], projects[2]]
    if page := page_named(connection, own, name):
        return page.ref
    kind, row = locate(connection, projects, name, hidden=not sharing)
    if is_team(row.project_id):
        mine = select(copies).where(copies.c.scope.in_(own), copies.c.kind != "message")
        if copied := connection.execute(mine.filter_by(team=row.project_id, copy=row.id)).first():
            return Ref(copied.scope, copied.original)
        raise Invalid(f"{row.id} is the team's. `remora forget` removes it.")
    if kind.name not in ("session", "fact", "page"):
        raise Invalid(f"{row.id} is a {kind.name}. A conversation, a fact or a page can be shared.")
    return Ref(row.project_id, row.id)


def _apply(call: Call, connection: Connection, scope: str, team: str, changes: dict[str, bool], standing: bool) -> None:
    for what, shared in changes.items():
        put(connection, shares, scope=scope, team=team, what=what, standing=standing, shared=shared)
        record(connection, scope, call.actor, f"{'share' if shared else 'unshare'} {what}")
    Mirror(connection, scope, team).update()
    enqueue(connection, JOB)


def _state(connection: Connection, projects: list[str]) -> SharingReply:
    private, team, _ = projects
    chosen = set(connection.scalars(select(shares.c.what).filter_by(scope=private, standing=True, shared=True)))
    made = select(copies).where(copies.c.scope.in_(projects), copies.c.team == team, copies.c.kind != "message")
    rows = connection.execute(made.order_by(copies.c.kind, copies.c.original))
    shared = [Shared(id=row.original, kind=row.kind, team_id=row.copy) for row in rows]
    return SharingReply(**{name: name in chosen for name in _CHOICES}, shared=shared)
