"""Declaring and requesting jobs. A job's row goes only when it has finished, so a job must be safe to repeat."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from remora import clock
from remora.app import App
from remora.jobs.tables import jobs
from remora.store.database import after_commit, insert_missing, upsert
from remora.store.sharing import node_of

Handler = Callable[[App, str], float | None]
"""Takes the job's key. Returns None when done, or the seconds after which it wants to run again."""


class NotNow(Exception):
    """What a job needs is away. It has not failed, and runs again once its kind is ready."""


@dataclass(frozen=True)
class JobKind:
    handler: Handler
    at_start: bool
    ready: Callable[[App], bool]
    here: bool = False


KINDS: dict[str, JobKind] = {}

changed = threading.Event()
"""Set when there may be new work."""
requested = threading.Event()
"""Set when this node has asked for work that the others have not been told of."""

CHORES: list[Callable[[App], object]] = []
"""What each node on a shared database does for itself: at its start, every minute, and on the signal below."""
CHORES_DUE = "chores"


def job(
    kind: str, *, at_start: bool = False, here: bool = False, ready: Callable[[App], bool] = lambda _: True
) -> Callable[[Handler], Handler]:
    """Declare a job, in a module whose name ends in `jobs`.

    `at_start` requests it whenever the service starts. While `ready` is false it waits; call `wake` when that changes.
    With `here` it needs this machine's files, so only the node that asked for it runs it.
    """

    def declare(handler: Handler) -> Handler:
        KINDS[kind] = JobKind(handler, at_start, ready, here)
        return handler

    return declare


_REQUEST = upsert(jobs)
_REQUEST = _REQUEST.on_conflict_do_update(
    list(jobs.primary_key), set_={"run_at": _REQUEST.excluded.run_at, "requests": jobs.c.requests + 1, "attempts": 0}
)


def enqueue(connection: Connection, kind: str, key: str = "", *, at: int | None = None) -> None:
    connection.execute(_REQUEST, _new_row(connection, kind, key) | ({} if at is None else {"run_at": at}))
    after_commit(connection, _note_request)


def request_at_start(connection: Connection) -> None:
    """A node that joins others leaves their timetable alone."""
    for name, kind in KINDS.items():
        if kind.at_start and (kind.here or not node_of(connection)):
            enqueue(connection, name)
        elif kind.at_start:
            insert_missing(connection, jobs, [_new_row(connection, name, "")])


def _new_row(connection: Connection, kind: str, key: str) -> dict[str, object]:
    node = node_of(connection) if kind in KINDS and KINDS[kind].here else ""
    return {"kind": kind, "key": key, "node": node, "run_at": clock.now(), "requests": 1, "attempts": 0}


def _note_request() -> None:
    requested.set()
    wake()


def for_this_node(node: str) -> ColumnElement[bool]:
    return jobs.c.node.in_(["", node])


def wake() -> None:
    changed.set()


def pending(app: App) -> int:
    """Jobs that can run now or are running. Those that wait until their kind is ready do not count."""
    due = select(jobs.c.kind, func.count()).where(jobs.c.run_at <= clock.now()).group_by(jobs.c.kind)
    with app.db.read() as connection:
        counts = connection.execute(due.where(for_this_node(app.db.node))).all()
    return sum(count for kind, count in counts if kind in KINDS and KINDS[kind].ready(app))


def failures(connection: Connection) -> dict[str, str]:
    """The last error of each kind of job that has not succeeded since."""
    failed = select(jobs.c.kind, jobs.c.error).where(jobs.c.error.is_not(None), for_this_node(node_of(connection)))
    return {row.kind: row.error for row in connection.execute(failed)}
