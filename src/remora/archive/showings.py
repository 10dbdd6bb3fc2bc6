"""What each conversation has been shown, so that it is neither shown again nor learnt back."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from remora import clock
from remora.archive.tables import showings
from remora.store.database import insert_missing
from remora.store.prepared import Prepared

_SHOWN = Prepared(
    select(showings.c.ref).where(
        showings.c.project_id == bindparam("project"),
        showings.c.session == bindparam("session"),
        showings.c.time >= bindparam("since"),
    )
)


def note_shown(connection: Connection, project: str, session: str, refs: Iterable[str], via: str) -> None:
    row = {"project_id": project, "session": session, "time": clock.now(), "via": via}
    insert_missing(connection, showings, [row | {"ref": ref} for ref in refs])


def shown(connection: Connection, project: str, session: str, since: int = 0) -> set[str]:
    return {row.ref for row in _SHOWN.rows(connection, project=project, session=session, since=since)}
