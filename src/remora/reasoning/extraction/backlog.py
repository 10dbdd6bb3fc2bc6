"""Which turns are to be sent, and when.

Every call pays for its prompt. So a conversation's first exchange goes at once, and later turns go when they fill
a batch, when another conversation begins, or after a silence that is longer each time.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Integer, bindparam, cast, func, select

from remora import clock
from remora.archive.capture import Captured
from remora.archive.messages import Message
from remora.jobs.queue import enqueue
from remora.llm import chosen_since
from remora.reasoning.extraction.tables import extractions
from remora.reasoning.extraction.window import WORTH_A_CALL, tokens_of
from remora.store.database import batches, insert_missing

JOB = "extract"
OPEN = extractions.c.state.in_(["waiting", "alone"])

_FIRST_CALLS = 2
_FIRST_SILENCE, _LONGEST_SILENCE = 300 * clock.SECOND, 6 * clock.HOUR

_HURRY = extractions.update().where(OPEN, extractions.c.project_id == bindparam("project"), ~extractions.c.urgent)
_done = extractions.alias()
_EARLY_CALLS = (
    select(func.count())
    .where(_done.c.state == "done", _done.c.early)
    .where(_done.c.project_id == extractions.c.project_id, _done.c.session == extractions.c.session)
    .scalar_subquery()
)
_SESSIONS = (
    select(
        extractions.c.project_id,
        extractions.c.session,
        func.sum(extractions.c.tokens).label("tokens"),
        func.max(extractions.c.time).label("latest"),
        func.max(cast(extractions.c.urgent, Integer)).label("urgent"),
        _EARLY_CALLS.label("early_calls"),
    )
    .where(OPEN)
    .group_by(extractions.c.project_id, extractions.c.session)
    .order_by(func.min(cast(extractions.c.history, Integer)), func.min(extractions.c.time))
)


@dataclass(frozen=True)
class Due:
    project: str
    session: str
    time: int


def note_turns(connection: Connection, captured: Captured) -> None:
    # A subagent's "user" is another model.
    if (since := chosen_since(captured.app)) is None or captured.transcript.subagent:
        return
    if new := [message for message in captured.messages if message.time >= since and not message.archived]:
        if captured.messages[0].position == 0:
            hurry(connection, captured.project)
        add(connection, captured.project, new)


def add(connection: Connection, project: str, said: Iterable[Message], *, history: bool = False) -> None:
    row = {"project_id": project, "state": "waiting", "time": clock.now(), "early": False}
    row |= {"history": history, "urgent": history}
    rows = [row | {"ref": each.id, "session": each.session, "tokens": tokens_of(each)} for each in said]
    insert_missing(connection, extractions, rows)
    enqueue(connection, JOB)


def hurry(connection: Connection, project: str) -> None:
    connection.execute(_HURRY.values(urgent=True), {"project": project})


def next_due(connection: Connection) -> Due | None:
    """The first conversation that is due, or else the one that will be soonest."""
    now, later = clock.now(), []
    for row in connection.execute(_SESSIONS):
        if row.urgent or row.tokens >= WORTH_A_CALL or row.early_calls < _FIRST_CALLS:
            return Due(row.project_id, row.session, now)
        silence = min(_FIRST_SILENCE * 4 ** (row.early_calls - _FIRST_CALLS), _LONGEST_SILENCE)
        later.append(Due(row.project_id, row.session, row.latest + silence))
    return min(later, key=lambda due: due.time, default=None)


def mark(connection: Connection, project: str, ids: Iterable[str], **values: object) -> None:
    for batch in batches(ids):
        connection.execute(extractions.update().where(*_among(project, batch)).values(time=clock.now(), **values))


def withdraw(connection: Connection, project: str, ids: Iterable[str]) -> None:
    """They are sent only if a person asks for history."""
    for batch in batches(ids):
        connection.execute(extractions.delete().where(*_among(project, batch)))


def _among(project: str, ids: list[str]) -> tuple[ColumnElement[bool], ...]:
    return extractions.c.project_id == project, extractions.c.ref.in_(ids)


@dataclass(frozen=True)
class Progress:
    waiting: int
    failed: int
    last: int | None


def progress(connection: Connection, *where: ColumnElement[bool]) -> Progress:
    """Counts messages."""
    count, done = select(func.count()).where(*where), extractions.c.state == "done"
    return Progress(
        connection.execute(count.where(OPEN)).scalar_one(),
        connection.execute(count.where(extractions.c.state == "failed")).scalar_one(),
        connection.scalar(select(func.max(extractions.c.time)).where(done, *where)),
    )
