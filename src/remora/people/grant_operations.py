"""A team's projects: opening one, listing them, and granting access."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, Row, select

from remora import clock
from remora.errors import Conflict, Invalid
from remora.operation import Call, Level, Model, Name, Reply, Request, operation
from remora.people.grants import find_grant, found_project, granted, no_project, set_grant
from remora.people.operations import person_named
from remora.projects.finding import named
from remora.projects.people_tables import grants
from remora.projects.scopes import TEAM, is_team, project_of, scope_of, team_of
from remora.projects.tables import aliases, places, projects
from remora.store.database import insert_missing


class GrantedProject(Reply):
    id: str
    name: str
    level: Level
    remotes: list[str] = Field(description="Digests of the git remotes that it was opened from.")
    new: bool = False

    def render(self) -> str:
        return f"{self.name} ({self.id}): {self.level}"


def _view(connection: Connection, grant: Row[*tuple[Any, ...]]) -> GrantedProject:
    remotes = connection.scalars(select(places.c.remote).filter_by(key=f"@{grant.team}").order_by(places.c.remote))
    return GrantedProject(id=project_of(grant.team), name=grant.name, level=grant.level, remotes=list(remotes))


def _person(call: Call) -> str:
    if call.person is None:
        raise Invalid("This needs a person's token. `remora person list` shows everyone's projects.")
    return call.person


class OpenRequest(Request):
    id: str = Field(pattern=r"^p-[0-9a-f]{14}$", description="Random, such as the id of a local project.")
    name: Name = Field(description="What to call it, if it is new.")
    remote: str | None = Field(None, pattern=r"^[\w-]{1,64}$", description="A digest of its git remote.")


@operation(hosts=True, people="any")
def open_project(call: Call, request: OpenRequest) -> GrantedProject:
    """Open the project with this id. If there is none, it is made, with the caller as its admin."""
    person, team = _person(call), scope_of(request.id, TEAM)
    with call.app.db.write() as connection:
        taken = select(projects.c.id).filter_by(id=team).union(select(aliases.c.project_id).filter_by(alias=team))
        if new := connection.scalar(taken) is None:
            found_project(connection, request.id, request.name, person, call.actor)
        if (grant := find_grant(connection, person, request.id)) is None:
            raise no_project(request.id)
        if request.remote and grant.level != "read":
            place = {"key": f"@{grant.team}", "identity": request.remote, "project_id": grant.team, "path": ""}
            insert_missing(connection, places, [place | {"remote": request.remote, "seen_at": clock.now()}])
        return _view(connection, grant).model_copy(update={"new": new})


class GrantedReply(Reply):
    projects: list[GrantedProject]

    def render(self) -> str:
        return "\n".join(each.render() for each in self.projects) or "You have no project on this server yet."


@operation(hosts=True, people="any")
def granted_projects(call: Call, request: Request) -> GrantedReply:
    """List the projects that the caller has access to."""
    with call.app.db.read() as connection:
        return GrantedReply(projects=[_view(connection, grant) for grant in granted(connection, _person(call))])


class OfTeam(Request):
    project: Name = Field(description="The project's name or id.")


class Member(Model):
    person: str
    level: Level


class MembersReply(Reply):
    members: list[Member]

    def render(self) -> str:
        return "\n".join(f"{each.person}: {each.level}" for each in self.members) or "Nobody has access."


def _team(call: Call, request: OfTeam) -> str:
    if not is_team(team := team_of(named(call.app, request.project))):
        raise Invalid("This is not a team's project. `remora project give` hands one of the owner's to a person.")
    return team


def _members(connection: Connection, team: str) -> MembersReply:
    rows = connection.execute(select(grants).filter_by(team=team).order_by(grants.c.person))
    return MembersReply(members=[Member(person=row.person, level=row.level) for row in rows])


@operation(command="members", arguments=("project",), people="read")
def members(call: Call, request: OfTeam) -> MembersReply:
    """List who has access to a team's project."""
    team = _team(call, request)
    with call.app.db.read() as connection:
        return _members(connection, team)


class GrantRequest(OfTeam):
    person: Name = Field(description="Who gets it.")
    level: Literal["read", "write", "admin", "none"] = Field(description="`none` takes their access away.")


@operation(command="grant", arguments=("project", "person", "level"), people="admin")
def grant(call: Call, request: GrantRequest) -> MembersReply:
    """Give a person access to a team's project, change it or take it away."""
    team = _team(call, request)
    with call.app.db.write() as connection:
        level = None if request.level == "none" else request.level
        set_grant(connection, team, person_named(connection, request.person), level, call.actor)
        reply = _members(connection, team)
        if call.person and not any(each.level == "admin" for each in reply.members):
            raise Conflict("A project needs an admin. Make someone else one first.")
    return reply
