"""Runs due jobs in the background. Each kind has its own lane, so a slow one holds up no other."""

import logging
import threading
from typing import Any, Literal

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.app import App
from remora.jobs.queue import KINDS, NotNow, changed, enqueue, wake
from remora.jobs.tables import jobs
from remora.store.troubles import trouble_behind

log = logging.getLogger(__name__)

_ATTEMPTS = 6
_LONGEST_WAIT_SECONDS = 60.0
# A caller who has just written usually reads or writes again at once, and should not share the processor.
_SETTLE_SECONDS = 0.05
_MOST_SETTLES = 20
_BROKEN_SECONDS = 5.0
_SET_BACK_MILLIS = 5 * clock.SECOND

_Run = Literal["settled", "asked again"]

_SCHEDULED = select(jobs).where(jobs.c.run_at.is_not(None)).order_by(jobs.c.run_at)


def _make_due(connection: Connection) -> None:
    """For when the clock may have been set back. A job that runs early says again how long it wants to wait."""
    connection.execute(jobs.update().where(jobs.c.run_at > clock.now()).values(run_at=clock.now()))


class Worker:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lanes: dict[str, threading.Thread] = {}
        self._stopping = threading.Event()
        self._clock_seen = clock.now()

    def start(self) -> None:
        with self._app.db.write() as connection:
            connection.execute(jobs.update().where(jobs.c.run_at.is_(None)).values(run_at=clock.now(), attempts=0))
            _make_due(connection)
            for name, kind in KINDS.items():
                if kind.at_start:
                    enqueue(connection, name)
        threading.Thread(target=self._dispatch, name="jobs", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        wake()
        for lane in list(self._lanes.values()):
            if lane.is_alive():
                lane.join(timeout=1)

    def drain(self) -> None:
        """Run what is due in this thread, until nothing is."""
        while any(self._run_next(kind) for kind in KINDS):
            pass

    def _dispatch(self) -> None:
        while self._await_pause():
            try:
                seconds = self._open_lanes()
            except Exception:
                log.exception("The job queue cannot be read")
                seconds = _BROKEN_SECONDS
            changed.wait(seconds)

    def _await_pause(self) -> bool:
        """Waits for a pause in the requests for work, but not for ever. False when stopping."""
        for _ in range(_MOST_SETTLES):
            changed.clear()
            if self._stopping.wait(_SETTLE_SECONDS) or not changed.is_set():
                break
        changed.clear()
        return not self._stopping.is_set()

    def _open_lanes(self) -> float:
        """Returns the seconds until the next job is due."""
        if (now := clock.now()) < self._clock_seen - _SET_BACK_MILLIS:
            with self._app.db.write() as connection:
                _make_due(connection)
        self._clock_seen = now
        with self._app.db.read() as connection:
            scheduled = connection.execute(_SCHEDULED).all()
        for row in scheduled:
            if (seconds := float(row.run_at - clock.now()) / clock.SECOND) > 0:
                return min(seconds, _LONGEST_WAIT_SECONDS)
            if row.kind in KINDS and row.kind not in self._lanes and KINDS[row.kind].ready(self._app):
                self._lanes[row.kind] = threading.Thread(target=self._lane, args=[row.kind], name=row.kind, daemon=True)
                self._lanes[row.kind].start()
        return _LONGEST_WAIT_SECONDS

    def _lane(self, kind: str) -> None:
        try:
            # Work that was asked for again meanwhile goes back to waiting for a pause.
            while not self._stopping.is_set() and self._run_next(kind) == "settled":
                pass
        except Exception:
            log.exception("The job queue cannot be written")
            self._stopping.wait(_BROKEN_SECONDS)
        finally:
            del self._lanes[kind]
            wake()

    def _run_next(self, kind: str) -> _Run | None:
        with self._app.db.read() as connection:
            row = connection.execute(
                _SCHEDULED.where(jobs.c.kind == kind, jobs.c.run_at <= clock.now()).limit(1)
            ).first()
        if row is None or not KINDS[kind].ready(self._app):
            return None
        try:
            again = KINDS[kind].handler(self._app, row.key)
        except NotNow:
            return self._settle(row, _LONGEST_WAIT_SECONDS if KINDS[kind].ready(self._app) else 0)
        except Exception as error:
            log.exception("Job %s failed", kind)
            # However long a full disk lasts, the job is not given up.
            if trouble := trouble_behind(error, self._app.home):
                return self._settle(row, 4.0 ** min(row.attempts, _ATTEMPTS - 2), str(trouble))
            backoff = 4.0**row.attempts if row.attempts + 1 < _ATTEMPTS else None
            return self._settle(row, backoff, f"{type(error).__name__}: {error}"[:500])
        return self._settle(row, again)

    def _settle(self, row: Row[Any], again: float | None, error: str | None = None) -> _Run:
        unchanged = (jobs.c.kind == row.kind, jobs.c.key == row.key, jobs.c.requests == row.requests)
        run_at = None if again is None else clock.now() + int(again * clock.SECOND)
        update = jobs.update().values(run_at=run_at, attempts=row.attempts + 1 if error else 0, error=error)
        with self._app.db.write() as connection:
            change = jobs.delete() if again is None and error is None else update
            return "settled" if connection.execute(change.where(*unchanged)).rowcount else "asked again"
