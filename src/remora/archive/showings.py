"""What each conversation has been shown, so that it is neither shown again nor learnt back."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection, bindparam, select

from remora import clock
from remora.archive.tables import showings
from remora.operation import Call
from remora.projects.scopes import is_user_wide, seen_from
from remora.search.overlap import Gist
from remora.search.tables import passages
from remora.store.database import insert_missing
from remora.store.prepared import Prepared

_REFS = select(showings.c.ref).where(
    showings.c.project_id == bindparam("project"),
    showings.c.session == bindparam("session"),
    showings.c.time >= bindparam("since"),
)
_SHOWN = Prepared(_REFS)
_PASSAGES = Prepared(
    select(passages.c.ref, passages.c.text)
    .where(passages.c.project_id == bindparam("scope"), passages.c.ref.in_(_REFS), passages.c.part >= 0)
    .order_by(passages.c.ref, passages.c.part)
)


def note_shown(connection: Connection, project: str, session: str, refs: Iterable[str], via: str) -> None:
    row = {"project_id": project, "session": session, "time": clock.now(), "via": via}
    insert_missing(connection, showings, [row | {"ref": ref} for ref in refs])


def note_given_to_agent(call: Call, project: str, session: str | None, refs: Sequence[str], via: str = "tool") -> None:
    """In a transaction of its own. What a person looks up is in no conversation."""
    if call.by_agent and session and refs and not is_user_wide(project):
        with call.app.db.write() as connection:
            note_shown(connection, project, session, refs, via)


def shown(connection: Connection, project: str, session: str, since: int = 0) -> set[str]:
    return {row.ref for row in _SHOWN.rows(connection, project=project, session=session, since=since)}


def shown_gists(connection: Connection, project: str, session: str, since: int = 0) -> list[Gist]:
    asked = {"project": project, "session": session, "since": since}
    return [
        Gist.of("".join([part.text for part in parts]))
        for scope in seen_from(project)
        for _, parts in groupby(_PASSAGES.rows(connection, scope=scope, **asked), attrgetter("ref"))
    ]
