from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from pydantic import Field
from sqlalchemy import Connection, func, select

from remora import clock
from remora.app import App
from remora.archive.tables import sessions
from remora.documents.merging import set_apart
from remora.errors import Conflict, Invalid, NotFound
from remora.facts.tables import facts
from remora.jobs.queue import enqueue
from remora.operation import Call, LocalPath, Model, Name, Reply, Request, operation
from remora.pages.merging import carry_over, fixed_lines
from remora.projects.finding import existing_project, link, named, scopes_of_team
from remora.projects.folders import Folder
from remora.projects.merging import move_rows
from remora.projects.people_tables import grants
from remora.projects.scopes import (
    TEAM,
    USER_WIDE,
    is_served,
    is_team,
    is_user_wide,
    person_of,
    project_of,
    scope_of,
    team_of,
)
from remora.projects.switches import Switches
from remora.projects.tables import aliases, places, projects
from remora.safekeeping.markers import obey_markers
from remora.safekeeping.other_nodes import announce
from remora.safekeeping.scrubbing import scrub
from remora.search.searcher import Searcher
from remora.search.tables import passages, vectors
from remora.store.audit import record
from remora.store.database import put

BEFORE_TEAMS_MERGE: list[Callable[[Call, Connection, str, str], None]] = []
"""Called with the source and the target, inside the transaction."""


class ProjectView(Model):
    id: str
    name: str
    aliases: list[str]
    folders: list[str]
    sessions: int
    facts: int = Field(description="Each counts once, however many versions it has.")
    last_active: datetime | None
    capture: bool
    recall: bool
    same_remote: list[str] = Field(description="Projects with the same git remote, which may be the same work.")


class ProjectsReply(Reply):
    projects: list[ProjectView]

    def render(self) -> str:
        lines = []
        for each in self.projects:
            off = "".join(f", {feature} off" for feature in ("capture", "recall") if not getattr(each, feature))
            names = " = ".join([each.name, *each.aliases])
            lines += [f"{names} ({each.id}): {each.sessions} sessions, {each.facts} facts{off}"]
            lines += [f"    {folder}" for folder in each.folders]
            lines += [
                f"    Same git remote as {other}. To join them: remora project merge {each.id} {other}"
                for other in each.same_remote
            ]
        return "\n".join(lines) or "No projects yet."


@operation(command="project list", people="any")
def list_projects(call: Call, request: Request) -> ProjectsReply:
    """List the projects, most recently used first."""
    return listed_projects(call.app, person=call.person)


def listed_projects(app: App, only: str | None = None, person: str | None = None) -> ProjectsReply:
    query = select(projects).where(projects.c.id == only) if only else select(projects)
    if person:
        query = query.where(projects.c.id.in_(select(grants.c.team).filter_by(person=person)))
    with app.db.read() as connection:
        rows = connection.execute(query).all()
        views = [_view(app, connection, row.id, row.name, person) for row in rows if not person_of(row.id)]
    return ProjectsReply(
        projects=sorted(views, key=lambda view: -view.last_active.timestamp() if view.last_active else 0)
    )


def _view(app: App, connection: Connection, project: str, name: str, person: str | None) -> ProjectView:
    """A person's counts, folders and switches are those of their own scope in it."""
    own = scope_of(project, person) if person else project
    talks = select(func.count(), func.max(sessions.c.updated_at)).where(
        sessions.c.project_id == own, ~sessions.c.hidden
    )
    count, last = connection.execute(talks).one()
    seen = connection.execute(select(places).where(places.c.project_id == own).order_by(places.c.seen_at.desc())).all()
    kin = select(places.c.project_id).where(places.c.remote.in_({place.remote for place in seen} - {None}))
    switches = Switches(connection, app.settings, own)
    return ProjectView(
        id=project_of(project) if person else project,
        name=name,
        aliases=list(connection.scalars(select(aliases.c.alias).where(aliases.c.project_id == project))),
        folders=list(dict.fromkeys(place.path for place in seen if place.path)),
        sessions=count,
        facts=connection.execute(
            select(func.count()).where(
                facts.c.project_id.in_({own, project}), ~facts.c.hidden, facts.c.superseded_by.is_(None)
            )
        ).scalar_one(),
        last_active=None if last is None else clock.to_datetime(last),
        capture=switches.on("capture"),
        recall=switches.on("recall"),
        same_remote=sorted(
            each for each in set(connection.scalars(kin)) - {project} if not (is_served(each) or is_served(project))
        ),
    )


class OfProject(Request):
    project: Name = Field(description="A project's name, alias, id or folder.")


def _real_project(app: App, name: str) -> str:
    if is_user_wide(project := team_of(named(app, name))):
        raise Invalid("The user-wide scope is not a project.")
    return project


def _check_free(connection: Connection, name: str, project: str) -> None:
    holders = select(projects.c.id).where((func.lower(projects.c.name) == func.lower(name)) | (projects.c.id == name))
    aliased = select(aliases.c.project_id).where(aliases.c.alias == name.casefold())
    if name.casefold() == USER_WIDE or set(connection.scalars(holders.union(aliased))) - {project}:
        raise Conflict(f"The name {name!r} is taken.")


class RenameRequest(OfProject):
    name: Name = Field(description="The new name.")


@operation(command="project rename", arguments=("project", "name"), people="admin")
def rename_project(call: Call, request: RenameRequest) -> ProjectsReply:
    """Change the name that a project is shown under."""
    project = _real_project(call.app, request.project)
    with call.app.db.write() as connection:
        # Teams choose their names apart, and must not learn each other's.
        if not is_team(project):
            _check_free(connection, request.name, project)
        connection.execute(projects.update().where(projects.c.id == project).values(name=request.name))
        record(connection, project, call.actor, "rename project")
    return listed_projects(call.app, project, call.person)


class AliasRequest(OfProject):
    alias: Name = Field(description="Another name for it.")
    remove: bool = Field(False, description="Take the alias away.")


@operation(command="project alias", arguments=("project", "alias"))
def alias_project(call: Call, request: AliasRequest) -> ProjectsReply:
    """Give a project another name to be found by."""
    project, alias = _real_project(call.app, request.project), request.alias.casefold()
    with call.app.db.write() as connection:
        if not request.remove:
            _check_free(connection, request.alias, project)
            put(connection, aliases, alias=alias, project_id=project)
        elif not connection.execute(
            aliases.delete().where(aliases.c.alias == alias, aliases.c.project_id == project)
        ).rowcount:
            raise NotFound(f"{request.project} has no alias {request.alias!r}.")
        record(connection, project, call.actor, "alias project")
    return listed_projects(call.app, project)


class RelinkRequest(OfProject):
    folder: LocalPath = Field(description="Where the project is now, or will be.")


@operation(command="project relink", arguments=("project", "folder"))
def relink_project(call: Call, request: RelinkRequest) -> ProjectsReply:
    """Make a folder part of a project. What was remembered in that folder meanwhile comes along."""
    project, folder = _real_project(call.app, request.project), Folder.at(request.folder)
    if is_team(project):
        raise Invalid("A team's project has no folder on the server.")
    meanwhile = existing_project(call.app, request.folder)
    # Linking one folder of a repository must not take the whole repository's memory along.
    if meanwhile not in (None, project) and folder.root() == folder:
        merge(call, str(meanwhile), project)
    with call.app.db.write() as connection:
        connection.execute(places.delete().where(places.c.key == folder.key))
        link(connection, folder, project)
        record(connection, project, call.actor, "relink project")
    return listed_projects(call.app, project)


class MergeRequest(OfProject):
    into: Name = Field(description="The project that takes it in.")


@operation(command="project merge", arguments=("project", "into"))
def merge_projects(call: Call, request: MergeRequest) -> ProjectsReply:
    """Move all of one project's memory and folders into another."""
    source, target = _real_project(call.app, request.project), _real_project(call.app, request.into)
    if source == target:
        raise Invalid("Those are the same project.")
    if is_team(source) != is_team(target):
        raise Invalid("One is a team's project and one the owner's. `remora project give` hands the owner's over.")
    merge(call, source, target)
    return listed_projects(call.app, target)


def merge(call: Call, source: str, target: str) -> None:
    """Of a team's projects, each person's private scope goes into their other one."""
    with merging(call) as (connection, move):
        if is_team(source) and is_team(target):
            for listener in BEFORE_TEAMS_MERGE:
                listener(call, connection, source, target)
            for scope in scopes_of_team(connection, source):
                move(scope, scope_of(target, person_of(scope) or TEAM))
        else:
            move(source, target)


@contextmanager
def merging(call: Call) -> Iterator[tuple[Connection, Callable[[str, str], None]]]:
    """One transaction, and a function that moves a scope into another within it."""
    moved: list[str] = []

    def move(source: str, target: str) -> None:
        moved.extend((source, target))
        set_apart(connection, source, target)
        by_hand = fixed_lines(connection, source)
        move_rows(connection, source, target)
        carry_over(connection, target, by_hand)
        kept = select(passages.c.id).where(passages.c.project_id == target)
        connection.execute(vectors.delete().where(vectors.c.project_id == target, vectors.c.passage_id.not_in(kept)))
        obey_markers(connection, target)
        enqueue(connection, "embed", target)
        announce(connection, [source, target])
        record(connection, target, call.actor, "merge project", source)

    with call.app.db.write() as connection:
        yield connection, move
    for project in moved:
        call.app.part(Searcher).drop(project)
    scrub(call.app)
