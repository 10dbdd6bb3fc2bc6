"""Which project a folder or a name belongs to."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from remora import clock
from remora.app import App
from remora.errors import Conflict, NotFound
from remora.operation import InProject
from remora.projects.folders import Folder
from remora.projects.scopes import TEAM, USER_WIDE, is_user_wide, person_of, scope_of, seen_from
from remora.projects.tables import aliases, places, projects
from remora.store.database import put
from remora.store.ids import new_id
from remora.store.prepared import Prepared

BANKS = "/remora-bank/"
"""A workspace under this is no folder, but the name of another memory system's bank."""

# Stands as the identity of a subfolder or worktree, whose row counts only once the folder is gone.
_INSIDE = "inside"

_AT_KEY = Prepared(select(places).where(places.c.key == bindparam("key")).order_by(places.c.seen_at.desc()))
_WITH_IDENTITY = select(places).where(places.c.identity == bindparam("identity")).order_by(places.c.seen_at.desc())


def project_for(app: App, workspace: str) -> str:
    """The folder's project, begun if there is none."""
    project = _settle(app, workspace, create=True)
    assert project is not None
    return project


def writable_project(app: App, request: InProject) -> str:
    return named(app, request.project) if request.project else project_for(app, request.workspace)


def known_project(app: App, request: InProject) -> str | None:
    return named(app, request.project) if request.project else existing_project(app, request.workspace)


def existing_project(app: App, workspace: str) -> str | None:
    return _settle(app, workspace, create=False)


def visible_projects(app: App, request: InProject) -> list[str]:
    """The request's project, if it has one yet, and what is seen from there."""
    return seen_from(known_project(app, request) or USER_WIDE)


def all_projects(connection: Connection) -> list[str]:
    return [*connection.scalars(select(projects.c.id)), USER_WIDE]


def scopes_under(connection: Connection, scope: str) -> list[str]:
    """Those of the same holder that see this one."""
    if not is_user_wide(scope):
        return [scope]
    person, ids = person_of(scope), projects.c.id
    held = ids.endswith(scope_of("", person), autoescape=True) if person else ~ids.contains("@")
    return [*connection.scalars(select(ids).where(held, ids != scope)), scope]


def scopes_of_team(connection: Connection, team: str) -> list[str]:
    """The team's own, and the private one of everybody who has been in it."""
    ids = projects.c.id
    return list(connection.scalars(select(ids).where(ids.startswith(scope_of(team, ""))).order_by(ids)))


def named(app: App, name: str) -> str:
    """The project with this id, alias, name or folder."""
    if name == USER_WIDE:
        return USER_WIDE
    with app.db.read() as connection:
        for query in (
            select(projects.c.id).where(projects.c.id == name),
            select(projects.c.id).where(projects.c.id == f"{name}@{TEAM}"),
            select(aliases.c.project_id).where(aliases.c.alias == name.casefold()),
            select(projects.c.id).where(func.lower(projects.c.name) == func.lower(name)),
        ):
            found: Sequence[str] = connection.scalars(query).all()
            if len(found) > 1:
                raise Conflict(f"Several projects are named {name!r}. Use an id: {', '.join(found)}.")
            if found:
                return found[0]
    if (name.startswith(("/", "\\\\")) or name[1:3] in (":\\", ":/")) and (project := existing_project(app, name)):
        return project
    raise NotFound(f"There is no project {name!r}. `remora project list` shows them.")


def link(connection: Connection, folder: Folder, project: str, identity: str | None = None) -> None:
    put(
        connection,
        places,
        key=folder.key,
        identity=folder.identity() if identity is None else identity,
        project_id=project,
        path=folder.path,
        remote=folder.remote(),
        seen_at=clock.now(),
    )


def _settle(app: App, workspace: str, *, create: bool) -> str | None:
    if workspace.startswith(BANKS):
        from remora.projects.banks import project_at

        return project_at(app, workspace, create=create)
    start = Folder.at(workspace)
    root = start.root()
    with app.db.read() as connection:
        if project := _recognised(connection, start, root):
            return project
    with app.db.write() as connection:
        if project := _recognised(connection, start, root):
            return project
        if start != root and (project := _moved_here(connection, start)):
            link(connection, start, project)
            return project
        project = _recognised(connection, root, root) or _moved_here(connection, root) or _taken_over(connection, root)
        if project is None and create:
            project = new_id("p")
            connection.execute(projects.insert().values(id=project, name=root.name, created_at=clock.now()))
        if project is not None:
            link(connection, root, project)
            if start != root:
                link(connection, start, project, _INSIDE)
        return project


def _recognised(connection: Connection, start: Folder, root: Folder) -> str | None:
    """The project, if nothing new has to be recorded about the folder."""
    seen = _AT_KEY.rows(connection, key=start.key)
    identity = start.identity()
    if project := next((str(place.project_id) for place in seen if place.identity == identity), None):
        return project
    if seen and not identity:
        return str(seen[0].project_id)
    if start != root and (project := _recognised(connection, root, root)):
        return project if any(place.project_id == project for place in seen) else None
    return None


def _moved_here(connection: Connection, folder: Folder) -> str | None:
    identity = folder.identity()
    earlier = connection.execute(_WITH_IDENTITY, {"identity": identity}).all() if identity else []
    for place in earlier:
        # A new folder at the old path was given the project before the move came to light.
        for heir in _AT_KEY.rows(connection, key=place.key):
            if heir.seen_at >= place.seen_at and heir.identity != identity and not _same_remote(place, heir.remote):
                connection.execute(places.delete().where(places.c.key == heir.key, places.c.identity == heir.identity))
    return str(earlier[0].project_id) if earlier else None


def _taken_over(connection: Connection, folder: Folder) -> str | None:
    """A folder made anew at a known path, such as a fresh clone, keeps the project unless the old one moved away.

    A clone of another repository is another project, whatever became of the old folder.
    """
    seen = [place for place in _AT_KEY.rows(connection, key=folder.key) if place.identity != _INSIDE]
    if not seen:
        return None
    last = seen[0]
    if last.identity and not _same_remote(last, remote := folder.remote()):
        elsewhere = connection.execute(_WITH_IDENTITY, {"identity": last.identity}).all()
        if (remote and last.remote) or len(elsewhere) > 1 or folder.has_sibling(last.identity):
            return None
    return str(last.project_id)


def _same_remote(place: Row[Any], remote: str | None) -> bool:
    return remote is not None and place.remote == remote
