"""Reads new passages for entities, once writing has paused."""

import logging
import threading
import time

from remora.app import App
from remora.errors import Unavailable
from remora.graph.indexing import index_slice, projects_behind
from remora.jobs.queue import CHORES, enqueue, job
from remora.search.tables import passages
from remora.store.database import ON_CHANGE, Database

log = logging.getLogger(__name__)

PAUSE_SECONDS = 2.0

_written: dict[Database, threading.Event] = {}


class Follower:
    """Requests the job from a thread of its own, so that a write pays for no further statement."""

    def __init__(self, app: App) -> None:
        self._db = app.db
        self._closed = threading.Event()
        self.written = _written[app.db] = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="entities", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        _written.pop(self._db, self.written).set()
        self._thread.join(timeout=1)

    def _follow(self) -> None:
        while self.written.wait() and not self._closed.is_set():
            self.written.clear()
            if not self._closed.wait(PAUSE_SECONDS) and not self.written.is_set():
                try:
                    with self._db.write() as connection:
                        enqueue(connection, "entities")
                except Unavailable:
                    self.written.set()
                except Exception:
                    log.exception("The job queue cannot be written")


@job("entities", at_start=True)
def index_entities(app: App, _: str) -> float | None:
    follower = app.part(Follower)
    # This is all Python, and would slow the requests beside it severalfold.
    if time.monotonic() - app.wanted_at < PAUSE_SECONDS:
        return PAUSE_SECONDS
    with app.db.read() as connection:
        projects = projects_behind(connection)
    behind = [project for project in projects if index_slice(app, project)]
    # An import has the processor until it pauses, and the follower then asks again.
    return 0 if behind and not follower.written.is_set() else None


def _note_write(db: Database) -> None:
    if written := _written.get(db):
        written.set()


def _follow_own_writes(app: App) -> None:
    """The job, which would start this, may only ever run on other nodes."""
    app.part(Follower)


ON_CHANGE[passages] = _note_write
CHORES.append(_follow_own_writes)
