"""Looking sessions up."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from remora.archive.tables import sessions

_ONE = select(sessions).where(sessions.c.project_id == bindparam("project"), sessions.c.id == bindparam("session"))


def session_row(connection: Connection, project: str | None, session: str | None) -> Row[Any] | None:
    return connection.execute(_ONE, {"project": project, "session": session}).first()
