"""Runs due jobs in the background, one of each kind at a time."""

import logging
import threading
from typing import Any

from sqlalchemy import Row, select

from remora import clock
from remora.app import App
from remora.jobs.queue import KINDS, changed, enqueue, wake
from remora.jobs.tables import jobs

log = logging.getLogger(__name__)

_THREADS = 2
_ATTEMPTS = 6
_LONGEST_WAIT_SECONDS = 60.0
# A caller who has just written usually reads or writes again at once, and should not share the processor.
_SETTLE_SECONDS = 0.1

_SCHEDULED = select(jobs).where(jobs.c.run_at.is_not(None)).order_by(jobs.c.run_at)


class Worker:
    def __init__(self, app: App) -> None:
        self._app = app
        self._running: set[str] = set()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._work, name="jobs", daemon=True) for _ in range(_THREADS)]

    def start(self) -> None:
        with self._app.db.write() as connection:
            connection.execute(jobs.update().where(jobs.c.run_at.is_(None)).values(run_at=clock.now(), attempts=0))
            for name, kind in KINDS.items():
                if kind.at_start:
                    enqueue(connection, name)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        wake()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(timeout=2)

    def drain(self) -> None:
        """Run what is due in this thread, until nothing is."""
        while isinstance(due := self._claim(), Row):
            self._run(due)

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                with changed:
                    due = self._claim()
                    if not isinstance(due, Row) and not self._stopping.is_set():
                        changed.wait(due)
                if isinstance(due, Row):
                    self._run(due)
                else:
                    self._stopping.wait(_SETTLE_SECONDS)
            except Exception:
                log.exception("The job queue cannot be read or written")
                self._stopping.wait(5)

    def _claim(self) -> Row[Any] | float:
        """The next due job, or the seconds until there is one."""
        with self._app.db.read() as connection:
            scheduled = connection.execute(_SCHEDULED).all()
        for row in scheduled:
            if row.kind in self._running or row.kind not in KINDS:
                continue
            if (seconds := float(row.run_at - clock.now()) / clock.SECOND) > 0:
                return min(seconds, _LONGEST_WAIT_SECONDS)
            if KINDS[row.kind].ready(self._app):
                self._running.add(row.kind)
                return row
        return _LONGEST_WAIT_SECONDS

    def _run(self, row: Row[Any]) -> None:
        try:
            self._settle(row, KINDS[row.kind].handler(self._app, row.key))
        except Exception as error:
            log.exception("Job %s failed", row.kind)
            backoff = 4.0**row.attempts if row.attempts + 1 < _ATTEMPTS else None
            self._settle(row, backoff, f"{type(error).__name__}: {error}"[:500])
        finally:
            self._running.discard(row.kind)

    def _settle(self, row: Row[Any], again: float | None, error: str | None = None) -> None:
        unchanged = (jobs.c.kind == row.kind, jobs.c.key == row.key, jobs.c.requests == row.requests)
        with self._app.db.write() as connection:
            if again is None and error is None:
                connection.execute(jobs.delete().where(*unchanged))
            else:
                run_at = None if again is None else clock.now() + int(again * clock.SECOND)
                attempts = row.attempts + 1 if error else 0
                connection.execute(
                    jobs.update().where(*unchanged).values(run_at=run_at, attempts=attempts, error=error)
                )
