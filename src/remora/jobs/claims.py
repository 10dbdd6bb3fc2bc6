"""How a worker comes to have a job to itself."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, func, select, tuple_

from remora import clock
from remora.jobs.queue import NotNow, for_this_node
from remora.jobs.tables import jobs
from remora.store.database import Database
from remora.store.ids import new_id
from remora.store.sharing import SERVER_TIME, aside

LEASE_SECONDS = 30.0

_KEY = tuple_(*jobs.primary_key)


class LeaseLost(NotNow):
    """Another worker has the job now."""


def same_job(row: Row[Any]) -> ColumnElement[bool]:
    return and_(jobs.c.kind == row.kind, jobs.c.key == row.key, jobs.c.node == row.node)


class Claims:
    """On SQLite the home's lock leaves one worker, so a claim is a read, and a crash leaves nothing to wait out."""

    longest_wait = 60.0

    def __init__(self, db: Database) -> None:
        self._db = db

    def first_due(self) -> dict[str, int]:
        """When each kind next has a job to take."""
        query = select(jobs.c.kind, func.min(jobs.c.run_at)).where(jobs.c.run_at.is_not(None), self._free())
        with self._db.read() as connection:
            return dict(connection.execute(query.group_by(jobs.c.kind)).all())

    def take(self, kind: str) -> Row[Any] | None:
        with self._db.read() as connection:
            return connection.execute(self._next(kind)).first()

    def holding(self, row: Row[Any]) -> AbstractContextManager[None]:
        """Inside, this thread can write only while the job is still its own."""
        return nullcontext()

    def _next(self, kind: str) -> Select[Any]:
        due = select(jobs).where(jobs.c.kind == kind, jobs.c.run_at <= clock.now(), self._free())
        return due.order_by(jobs.c.run_at).limit(1)

    def _free(self) -> ColumnElement[bool]:
        return for_this_node(self._db.node)


class Leases(Claims):
    """Timed by the database's clock. They are taken and renewed beside the writers, so no long write lets one lapse."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.name = new_id("worker")
        # No signal tells of a node's death.
        self.longest_wait = LEASE_SECONDS / 2
        self._running: set[tuple[str, str, str]] = set()
        self._lock = threading.Lock()

    def take(self, kind: str) -> Row[Any] | None:
        chosen = self._next(kind).with_only_columns(*jobs.primary_key).with_for_update(skip_locked=True)
        # Or the planner may run it again for each row, and take several.
        once = select(chosen.cte().prefix_with("MATERIALIZED"))
        claim = jobs.update().where(_KEY.in_(once)).values(holder=self.name, held_until=_lease_end())
        with aside(self._db) as connection:
            return connection.execute(claim.returning(jobs)).first()

    @contextmanager
    def holding(self, row: Row[Any]) -> Iterator[None]:
        # The row's lock lasts until the commit, and nobody takes a locked job.
        own = select(jobs.c.kind).where(same_job(row), jobs.c.holder == self.name)

        def check(connection: Connection) -> None:
            if not connection.execute(own.with_for_update(read=True, key_share=True)).first():
                raise LeaseLost

        key = (row.kind, row.key, row.node)
        with self._lock:
            self._running.add(key)
        try:
            with self._db.fenced(check):
                yield
        finally:
            with self._lock:
                self._running.discard(key)

    def renew(self) -> None:
        with self._lock:
            running = list(self._running)
        if running:
            self._change_own(_KEY.in_(running), held_until=_lease_end())

    def give_back(self) -> None:
        self._change_own(holder=None, held_until=None)

    def _change_own(self, *which: ColumnElement[bool], **values: Any) -> None:
        """Passes over a row that a writer has, since waiting for it could be a deadlock."""
        own = select(*jobs.primary_key).where(jobs.c.holder == self.name, *which)
        unlocked = own.with_for_update(key_share=True, skip_locked=True)
        with aside(self._db) as connection:
            connection.execute(jobs.update().where(_KEY.in_(unlocked)).values(values))

    def _free(self) -> ColumnElement[bool]:
        # A kind has one lane, so a job of its own that a worker meets here is one that it could not settle.
        unheld = jobs.c.holder.is_(None) | (jobs.c.held_until < SERVER_TIME) | (jobs.c.holder == self.name)
        return super()._free() & unheld


def _lease_end() -> ColumnElement[int]:
    return SERVER_TIME + int(LEASE_SECONDS * clock.SECOND)
