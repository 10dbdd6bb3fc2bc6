"""Runs due jobs in the background. Each kind has its own lane, so a slow one holds up no other."""

import logging
import threading
import time
from typing import Any, Literal

from sqlalchemy import Connection, Row

from remora import clock
from remora.app import App
from remora.jobs.claims import Claims, LeaseLost, Leases, same_job
from remora.jobs.queue import KINDS, NotNow, changed, for_this_node, request_at_start, wake
from remora.jobs.sharing import Sharing, do_chores
from remora.jobs.tables import jobs
from remora.meters import Meters
from remora.store.troubles import trouble_behind

log = logging.getLogger(__name__)

_ATTEMPTS = 6
_NOT_NOW_SECONDS = 60.0
# A caller who has just written usually reads or writes again at once, and should not share the processor.
_SETTLE_SECONDS = 0.05
_MOST_SETTLES = 20
_BROKEN_SECONDS = 5.0
_SET_BACK_MILLIS = 5 * clock.SECOND
# Work that is bound to a node and has waited this long belongs to one that is gone.
_ABANDONED = 30 * clock.DAY

_Run = Literal["settled", "asked again"]


def _make_due(connection: Connection) -> None:
    """For when the clock may have been set back. A job that runs early says again how long it wants to wait."""
    connection.execute(jobs.update().where(jobs.c.run_at > clock.now()).values(run_at=clock.now()))


class Worker:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lanes: dict[str, threading.Thread] = {}
        self._stopping = threading.Event()
        self._clock_seen = clock.now()
        leases = Leases(app.db) if app.db.shared else None
        self._claims = leases or Claims(app.db)
        self._sharing = Sharing(app, leases, self._stopping) if leases else None

    def start(self) -> None:
        with self._app.db.write() as connection:
            connection.execute(jobs.update().where(jobs.c.run_at.is_(None)).values(run_at=clock.now(), attempts=0))
            if self._sharing:
                others = ~for_this_node(self._app.db.node)
                connection.execute(jobs.delete().where(others, jobs.c.run_at < clock.now() - _ABANDONED))
            else:
                _make_due(connection)
            request_at_start(connection)
        if self._sharing:
            self._sharing.start()
        threading.Thread(target=self._dispatch, name="jobs", daemon=True).start()

    def stop(self) -> None:
        """A job that has not finished within a second is left to the next start, or to another node."""
        self._stopping.set()
        wake()
        deadline = time.monotonic() + 1
        for lane in list(self._lanes.values()):
            if lane.is_alive():
                lane.join(max(deadline - time.monotonic(), 0))
        if self._sharing:
            self._sharing.leave()

    def drain(self) -> None:
        """Run what is due in this thread, until nothing is."""
        if self._sharing:
            do_chores(self._app)
        while any(self._run_next(kind) for kind in self._due_kinds()):
            pass

    def _due_kinds(self) -> list[str]:
        due = self._claims.first_due()
        return [kind for kind in KINDS if kind in due and due[kind] <= clock.now()]

    def _dispatch(self) -> None:
        while self._await_pause():
            try:
                seconds = self._open_lanes()
                if self._sharing:
                    self._sharing.tell_of_requests()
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
        wait = self._claims.longest_wait
        for kind, run_at in self._claims.first_due().items():
            if (seconds := (run_at - clock.now()) / clock.SECOND) > 0:
                wait = min(wait, seconds)
            elif kind in KINDS and kind not in self._lanes and KINDS[kind].ready(self._app):
                self._lanes[kind] = threading.Thread(target=self._lane, args=[kind], name=kind, daemon=True)
                self._lanes[kind].start()
        return wait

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
        if not KINDS[kind].ready(self._app) or (row := self._claims.take(kind)) is None:
            return None
        began, outcome = time.monotonic(), "lost"
        try:
            with self._claims.holding(row):
                again, error = self._attempt(row)
                run = self._settle(row, again, error)
            outcome = "failed" if error else "ok"
            return run
        except LeaseLost:
            return "settled"
        finally:
            self._app.part(Meters).jobs.note(kind, outcome, time.monotonic() - began)

    def _attempt(self, row: Row[Any]) -> tuple[float | None, str | None]:
        """After how many seconds to run it again, and its error."""
        kind = KINDS[row.kind]
        try:
            return kind.handler(self._app, row.key), None
        except NotNow:
            return _NOT_NOW_SECONDS if kind.ready(self._app) else 0, None
        except Exception as error:
            log.exception("Job %s failed", row.kind)
            # However long a full disk lasts, the job is not given up.
            if trouble := trouble_behind(error, self._app.home):
                return 4.0 ** min(row.attempts, _ATTEMPTS - 2), str(trouble)
            return 4.0**row.attempts if row.attempts + 1 < _ATTEMPTS else None, f"{type(error).__name__}: {error}"[:500]

    def _settle(self, row: Row[Any], again: float | None, error: str | None) -> _Run:
        run_at = None if again is None else clock.now() + int(again * clock.SECOND)
        release = jobs.update().where(same_job(row)).values(holder=None, held_until=None)
        update = release.values(run_at=run_at, attempts=row.attempts + 1 if error else 0, error=error)
        with self._app.db.write() as connection:
            change = jobs.delete().where(same_job(row)) if again is None and error is None else update
            if connection.execute(change.where(jobs.c.requests == row.requests)).rowcount:
                return "settled"
            if row.holder:
                connection.execute(release)
            return "asked again"
