"""Looking sessions up."""

from collections.abc import Set
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from remora.archive.tables import sessions

_OF_PROJECT = sessions.c.project_id == bindparam("project")
_ONE = select(sessions).where(_OF_PROJECT, sessions.c.id == bindparam("session"))
_BRANCHES = select(sessions.c.id, sessions.c.branch).where(
    _OF_PROJECT, sessions.c.id.in_(bindparam("ids", expanding=True))
)


def session_row(connection: Connection, project: str | None, session: str | None) -> Row[Any] | None:
    return connection.execute(_ONE, {"project": project, "session": session}).first()


def branches_of(connection: Connection, project: str, ids: Set[str]) -> dict[str, str | None]:
    rows = connection.execute(_BRANCHES, {"project": project, "ids": list(ids)}) if ids else ()
    return {row.id: row.branch for row in rows}
