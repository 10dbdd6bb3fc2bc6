"""Storing and reading messages."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from remora import clock
from remora.archive.tables import messages, sessions
from remora.projects.tables import forgettings
from remora.search.passages import Findable, publish, texts_of
from remora.store.database import insert_missing
from remora.store.ids import derived_id
from remora.store.prepared import Prepared


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    session: str
    key: str
    role: str
    speaker: str | None
    time: int
    zone: str | None
    position: int
    turn: str | None
    text: str
    archived: bool = False


_COLUMNS = [field.name for field in fields(Message) if field.name != "text"]
_INSERT = messages.insert()
_AMONG = select(messages).where(
    messages.c.project_id == bindparam("project"), messages.c.id.in_(bindparam("ids", expanding=True))
)
_CIRCUMSTANCES = Prepared(
    _AMONG.with_only_columns(*messages.c["id", "key", "zone", "turn", "hidden"], sessions.c.branch).outerjoin(
        sessions, (sessions.c.project_id == messages.c.project_id) & (sessions.c.id == messages.c.session)
    )
)


def message_id(session: str, key: str) -> str:
    return derived_id("m", session, key)


def message_rows(connection: Connection, project: str, ids: Sequence[str]) -> dict[str, Row[Any]]:
    return {row.id: row for row in connection.execute(_AMONG, {"project": project, "ids": ids})} if ids else {}


def circumstances_of(connection: Connection, project: str, ids: Sequence[str]) -> dict[str, Row[Any]]:
    """What a hit needs to know beyond the passage: its key, zone, turn and branch, and whether it is hidden."""
    return {row[0]: row for row in _CIRCUMSTANCES.rows(connection, project=project, ids=list(ids))} if ids else {}


def add_messages(connection: Connection, project: str, new: Sequence[Message], hidden_by: str | None = None) -> None:
    """`hidden_by` is the id of a forgotten thing that they belong to."""
    shared = {"project_id": project, "hidden": hidden_by is not None}
    connection.execute(_INSERT, [{name: getattr(each, name) for name in _COLUMNS} | shared for each in new])
    # A clock that runs ahead must not hide a message until then.
    now = clock.now()
    findable = [
        Findable(
            "message",
            each.id,
            each.text,
            each.time,
            each.session,
            each.role,
            each.speaker,
            valid_from=min(each.time, now),
            known_from=min(each.time, now),
            state="hidden" if hidden_by else "archived" if each.archived else "live",
        )
        for each in new
    ]
    publish(connection, project, findable)
    if hidden_by:
        marker = {"project_id": project, "cause": hidden_by, "time": now}
        insert_missing(connection, forgettings, [marker | {"ref": each.id} for each in new])


def read_messages(
    connection: Connection,
    project: str,
    *where: ColumnElement[bool],
    offset: int = 0,
    limit: int | None = None,
    newest_first: bool = False,
    hidden: bool = False,
) -> list[Message]:
    """In the order they were said. `hidden` admits forgotten ones too."""
    order = [column.desc() if newest_first else column for column in (messages.c.time, messages.c.position)]
    query = (
        select(messages).where(messages.c.project_id == project, *where).order_by(*order).offset(offset).limit(limit)
    )
    rows = connection.execute(query if hidden else query.where(~messages.c.hidden)).all()
    texts = texts_of(connection, project, [row.id for row in rows])
    return [Message(**{name: row._mapping[name] for name in _COLUMNS}, text=texts[row.id]) for row in rows]
