"""A team's projects, and who may enter each."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from remora import clock, limits
from remora.errors import Conflict, NotFound, TooLarge
from remora.operation import Level
from remora.projects.people_tables import grants
from remora.projects.scopes import TEAM, project_of, scope_of
from remora.projects.tables import aliases, projects
from remora.store.audit import record
from remora.store.database import insert_missing, put

PROJECT_ID = re.compile(r"p-[0-9a-f]{14}\b")

_GRANTED = (
    select(grants.c.team, grants.c.level, projects.c.name)
    .join(projects, projects.c.id == grants.c.team)
    .where(grants.c.person == bindparam("person"))
)
_BY_ID = _GRANTED.where(grants.c.team == bindparam("team"))
# A project that was merged leaves its id as an alias.
_BY_ALIAS = _GRANTED.join(aliases, aliases.c.project_id == grants.c.team).where(
    aliases.c.alias.in_([bindparam("team"), bindparam("alias")])
)
_BY_NAME = _GRANTED.where(func.lower(projects.c.name) == func.lower(bindparam("name")))


def granted(connection: Connection, person: str) -> Sequence[Row[*tuple[Any, ...]]]:
    return connection.execute(_GRANTED.order_by(projects.c.name, grants.c.team), {"person": person}).all()


def find_grant(connection: Connection, person: str, name: str) -> Row[*tuple[Any, ...]] | None:
    """By a project's id, alias or name. Only what is granted is looked at."""
    asked = {"person": person, "team": scope_of(name, TEAM), "alias": name.casefold(), "name": name}
    # Anybody can name a project like another's id, and grant it to someone who has lost that one.
    for query in (_BY_ID, _BY_ALIAS) if PROJECT_ID.match(name) else (_BY_ID, _BY_ALIAS, _BY_NAME):
        found = connection.execute(query, asked).all()
        if len(teams := sorted({project_of(row.team) for row in found})) > 1:
            raise Conflict(f"Several of your projects are named {name!r}. Use an id: {', '.join(teams)}.")
        if found:
            return found[0]
    return None


def no_project(name: str) -> NotFound:
    """The same whether it does not exist or is closed to the caller."""
    return NotFound(f"You have no project {name!r}. One of its admins can grant you access.", code="no_project")


def found_project(connection: Connection, id_: str, name: str, admin: str, actor: str) -> str:
    """Returns the team's scope."""
    if connection.execute(select(func.count()).where(grants.c.person == admin)).scalar_one() >= limits.PERSON_PROJECTS:
        raise TooLarge(f"A person has at most {limits.PERSON_PROJECTS:,} projects.")
    team = scope_of(id_, TEAM)
    connection.execute(projects.insert().values(id=team, name=name, created_at=clock.now()))
    set_grant(connection, team, admin, "admin", actor)
    return team


def open_scope(connection: Connection, scope: str) -> None:
    """A person's scope has a row, so that upkeep reaches it, but no name to be found by."""
    insert_missing(connection, projects, [{"id": scope, "name": "", "created_at": clock.now()}])


def set_grant(connection: Connection, team: str, person: str, level: Level | None, actor: str) -> None:
    """Without a grant, a person's private scope stays, and is theirs again with the next one."""
    if level is None:
        connection.execute(grants.delete().filter_by(person=person, team=team))
    else:
        put(connection, grants, person=person, team=team, level=level)
        open_scope(connection, scope_of(team, person))
    record(connection, team, actor, f"grant {level or 'none'}", person)
