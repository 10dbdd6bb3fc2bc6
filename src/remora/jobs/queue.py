"""Declaring and requesting jobs. A job's row goes only when it has finished, so a job must be safe to repeat."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from remora import clock
from remora.app import App
from remora.jobs.tables import jobs
from remora.store.database import after_commit, upsert

Handler = Callable[[App, str], float | None]
"""Takes the job's key. Returns None when done, or the seconds after which it wants to run again."""


class NotNow(Exception):
    """What a job needs is away. It has not failed, and runs again once its kind is ready."""


@dataclass(frozen=True)
class JobKind:
    handler: Handler
    at_start: bool
    ready: Callable[[App], bool]


KINDS: dict[str, JobKind] = {}

changed = threading.Event()
"""Set when there may be new work."""


def job(
    kind: str, *, at_start: bool = False, ready: Callable[[App], bool] = lambda _: True
) -> Callable[[Handler], Handler]:
    """Declare a job, in a module whose name ends in `jobs`.

    `at_start` requests it whenever the service starts. While `ready` is false it waits; call `wake` when that changes.
    """

    def declare(handler: Handler) -> Handler:
        KINDS[kind] = JobKind(handler, at_start, ready)
        return handler

    return declare


_REQUEST = upsert(jobs)
_REQUEST = _REQUEST.on_conflict_do_update(
    list(jobs.primary_key), set_={"run_at": _REQUEST.excluded.run_at, "requests": jobs.c.requests + 1, "attempts": 0}
)


def enqueue(connection: Connection, kind: str, key: str = "") -> None:
    connection.execute(_REQUEST, {"kind": kind, "key": key, "run_at": clock.now(), "requests": 1, "attempts": 0})
    after_commit(connection, wake)


def wake() -> None:
    changed.set()


def pending(app: App) -> int:
    """Jobs that can run now or are running. Those that wait until their kind is ready do not count."""
    due = select(jobs.c.kind, func.count()).where(jobs.c.run_at <= clock.now()).group_by(jobs.c.kind)
    with app.db.read() as connection:
        counts = connection.execute(due).all()
    return sum(count for kind, count in counts if kind in KINDS and KINDS[kind].ready(app))


def failures(connection: Connection) -> dict[str, str]:
    """The last error of each kind of job that has not succeeded since."""
    rows = connection.execute(select(jobs.c.kind, jobs.c.error).where(jobs.c.error.is_not(None)))
    return {row.kind: row.error for row in rows}
