"""From the project that a person names to the scope that their call works in."""

from sqlalchemy import bindparam, select

from remora import clock
from remora.errors import Forbidden, Invalid
from remora.operation import LEVELS, Call, Level
from remora.people.grants import find_grant, found_project, no_project
from remora.projects.banks import bank_name
from remora.projects.finding import BANKS
from remora.projects.folders import Folder
from remora.projects.scopes import USER_WIDE, scope_of
from remora.projects.tables import places
from remora.store.ids import new_id

_LABELLED = select(places.c.project_id).where(places.c.key == bindparam("key"))


def enter(call: Call, needed: Level, project: str | None, workspace: str | None) -> tuple[str, Level]:
    """The person's private scope in that project, and the level that they have there."""
    person = call.person
    assert person is not None
    if project == USER_WIDE:
        if call.by_agent:
            raise Forbidden("An agent works in a project.")
        return scope_of(USER_WIDE, person), "admin"
    if project is None and workspace is None:
        raise Invalid("Name a project, or a workspace.")
    name = project or _labelled(call, person, str(workspace))
    with call.app.db.read() as connection:
        grant = find_grant(connection, person, name)
    if grant is None:
        raise no_project(project or str(workspace))
    if LEVELS.index(grant.level) < LEVELS.index(needed):
        raise Forbidden(f"This needs {needed} access to {grant.name}, and you have {grant.level} access.")
    return scope_of(grant.team, person), grant.level


def _labelled(call: Call, person: str, workspace: str) -> str:
    """The person's scope for this folder of theirs, in a new project unless it is a bank named like a granted one."""
    asked = {"key": f"@{person} {Folder.named(workspace).key}"}
    with call.app.db.read() as connection:
        if scope := connection.scalar(_LABELLED, asked):
            return str(scope)
    name = bank_name(workspace) if workspace.startswith(BANKS) else Folder.named(workspace).name
    with call.app.db.write() as connection:
        if scope := connection.scalar(_LABELLED, asked):
            return str(scope)
        known = find_grant(connection, person, name) if workspace.startswith(BANKS) else None
        team = known.team if known else found_project(connection, new_id("p"), name, person, call.actor)
        place = {"identity": "", "project_id": scope_of(team, person), "path": workspace, "seen_at": clock.now()}
        connection.execute(places.insert(), asked | place)
    return scope_of(team, person)
