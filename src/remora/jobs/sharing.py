"""What a worker does besides its jobs when other nodes share the database."""

import logging
import threading

from remora.app import App
from remora.jobs import claims
from remora.jobs.queue import CHORES, CHORES_DUE, requested, wake
from remora.store.sharing import aside, listen, signal

log = logging.getLogger(__name__)

_RENEWALS_PER_LEASE = 6
_CHORE_SECONDS = 60.0


def do_chores(app: App) -> None:
    for chore in CHORES:
        try:
            chore(app)
        except Exception:
            log.exception("%s failed, and is tried again within a minute", chore.__name__)


class Sharing:
    def __init__(self, app: App, leases: claims.Leases, stopping: threading.Event) -> None:
        self._app, self._leases, self._stopping = app, leases, stopping
        self._chores_due = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        for name, work in {"signals": self._listen, "leases": self._renew, "chores": self._keep_up}.items():
            self._threads.append(threading.Thread(target=work, name=name, daemon=True))
            self._threads[-1].start()

    def tell_of_requests(self) -> None:
        """Once for a burst of writes, and after them, so that no write pays for a signal."""
        if requested.is_set():
            requested.clear()
            self._tell()

    def leave(self) -> None:
        self._chores_due.set()
        try:
            self._leases.give_back()
            self._tell()
        except Exception:
            log.exception("The leases could not be given back, and will run out")
            return
        for thread in self._threads:
            thread.join(timeout=1)

    def _tell(self) -> None:
        with aside(self._app.db) as connection:
            signal(connection, self._leases.name)

    def _listen(self) -> None:
        listen(self._app.db, self._hear, self._stopping)

    def _hear(self, word: str | None) -> None:
        if word in (None, CHORES_DUE):
            self._chores_due.set()
        if word != self._leases.name:
            wake()

    def _renew(self) -> None:
        while not self._stopping.wait(claims.LEASE_SECONDS / _RENEWALS_PER_LEASE):
            try:
                self._leases.renew()
            except Exception:
                log.exception("The leases cannot be renewed")

    def _keep_up(self) -> None:
        while not self._stopping.is_set():
            self._chores_due.clear()
            do_chores(self._app)
            if not self._stopping.is_set():
                self._chores_due.wait(_CHORE_SECONDS)
