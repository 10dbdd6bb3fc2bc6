"""One person on one server: whether it answers, what waits for it, and the order in which writes reach it."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.errors import RemoraError
from remora.jobs.queue import enqueue
from remora.login import Login
from remora.projects.folders import Folder
from remora.projects.tables import places, projects
from remora.remote.away import Away
from remora.remote.jobs import SEND_JOB
from remora.remote.links import Links
from remora.remote.outbox import Entry, Outbox
from remora.remote.remnants import purge_remnants
from remora.remote.server import Server
from remora.screening.screen import clean

log = logging.getLogger(__name__)

QUICK_SECONDS = 3.0
# An entry that breaks a server which otherwise answers must not hold up the others for ever.
_FAILURES = 5


class Account:
    def __init__(self, app: App, login: Login) -> None:
        folder = app.home.remote / login.account
        self.app, self.login = app, login
        self.outbox, self.links = Outbox(folder / "outbox"), Links(folder / "projects.json", login.person)
        self.away: Away | None = None
        self.away_since = 0
        self.misses = 0
        """Requests in a row that found the server away."""
        self.sending = threading.Lock()
        """Held while an entry of the outbox is on its way."""
        self._servers = [Server(login)]
        self._greeted = False
        self._opened: set[str] = set()
        self._failures = Counter[str]()

    def renew(self, login: Login) -> None:
        """Requests that are under way finish on the old connections."""
        self._servers.append(Server(login))
        self.login, self.away, self.misses, self._greeted = login, None, 0, False

    def ask(
        self,
        operation: str,
        body: Mapping[str, Any],
        project: str | None = None,
        *,
        by_agent: bool = False,
        seconds: float | None = None,
    ) -> dict[str, Any]:
        """Raises Away at once while the server is known to be. `project` is this home's id of it."""
        if away := self.away:
            raise Away(str(away), code=away.code, pause=away.pause)
        if not self._greeted:
            self._greet(seconds)
        if project:
            if project not in self._opened:
                self.open(project, seconds)
            body = {**body, "project": self.links.there(project)}
        return self._post(operation, body, by_agent, seconds)

    def write(self, entry: Entry, seconds: float | None) -> dict[str, Any] | None:
        """The server's reply, or None if the entry has been put behind those that wait."""
        try:
            if not self.outbox.waiting:
                return self._deliver(entry, seconds)
        except Away:
            pass
        self.outbox.add(entry)
        if not self.away:
            self.wake()
        return None

    def send_waiting(self, seconds: float = math.inf) -> None:
        """Finds out whether the server is back, then sends for about so long. Raises Away."""
        deadline = time.monotonic() + seconds
        if self.away:
            self._greet(QUICK_SECONDS)
        while (left := deadline - time.monotonic()) > 0 and self.app.login == self.login:
            if not self.sending.acquire(timeout=min(left, threading.TIMEOUT_MAX)):
                return
            try:
                if (entry := self.outbox.first()) is None:
                    return
                self._send(entry)
            finally:
                self.sending.release()

    def wake(self) -> None:
        with self.app.db.write() as connection:
            enqueue(connection, SEND_JOB)

    def open(self, project: str, seconds: float | None = None) -> None:
        """Begins the project on the server unless it is linked, and looks for others with its git remote."""
        if not self.links.is_linked(project):
            name, remote = described(self.app, project)
            own, kin = self.links.own(project), {}
            if remote:
                granted = self._post("granted_projects", {}, False, seconds)["projects"]
                kin = {each["id"]: each["name"] for each in granted if remote in each["remotes"] and each["id"] != own}
            self.links.offer(project, kin)
            # With the remote, this stand-in would in turn be offered on the person's other machines.
            self._post("open_project", {"id": own, "name": name, "remote": None if kin else remote}, False, seconds)
        self._opened.add(project)

    def close(self) -> None:
        for server in self._servers:
            server.close()

    def _send(self, entry: Entry) -> None:
        try:
            self._deliver(entry, None)
        except Away as error:
            self._failures[entry.id] += error.code == "server_failed"
            if self._failures[entry.id] < _FAILURES:
                raise
            self.outbox.reject(entry, str(error))
            self._greet(QUICK_SECONDS)
        except RemoraError as error:
            log.warning("The server rejected %s (%s): %s", entry.id, entry.operation, error.code)
            self.outbox.reject(entry, str(error))
        else:
            self.outbox.remove(entry.id)
        del self._failures[entry.id]

    def _deliver(self, entry: Entry, seconds: float | None) -> dict[str, Any]:
        body = entry.body
        if "relayed" in body:
            waited = {"once": entry.id, "waited_ms": max(clock.now() - entry.time, 0)}
            body = body | {"relayed": body["relayed"] | waited}
        try:
            if entry.operation == "forget" and body.get("purge"):
                self._purge_remnants(entry, seconds)
            return self.ask(entry.operation, body, entry.project, by_agent=entry.by_agent, seconds=seconds)
        except RemoraError as error:
            if error.code == "already_done" or (entry.optional and error.code == "not_found"):
                return {}
            raise

    def _purge_remnants(self, entry: Entry, seconds: float | None) -> None:
        """First, since afterwards nobody knows the words. Why the server has none is for the purge itself to say."""
        try:
            wording = self.ask("purge_wording", entry.body, entry.project, by_agent=entry.by_agent, seconds=seconds)
        except Away:
            raise
        except RemoraError:
            return
        purge_remnants(self.app, self.links, self.outbox, entry.body["id"], wording)

    def _greet(self, seconds: float | None) -> None:
        if self._post("whoami", {}, False, seconds or QUICK_SECONDS).get("person") != self.login.person:
            message = f"The token is not {self.login.person}'s. Run `remora login` again."
            raise self._missed(Away(message, code="token_refused"))
        if self.away:
            log.info("The server answers again")
        self.away, self.misses, self._greeted = None, 0, True

    def _post(self, operation: str, body: Mapping[str, Any], by_agent: bool, seconds: float | None) -> dict[str, Any]:
        server = self._servers[-1]
        try:
            return server.post(operation, body, {"remora-agent": "1"} if by_agent else None, seconds)
        except Away as error:
            # What became of an earlier token says nothing about the new one.
            raise self._missed(error) if server is self._servers[-1] else error from None
        except RemoraError as error:
            if error.code == "no_project":
                self._opened.clear()
            raise

    def _missed(self, error: Away) -> Away:
        before, self.away = self.away, error
        self.misses += 1
        if before is None:
            self.away_since = clock.now()
            log.warning("The server is away (%s)", error.code)
            self.wake()
        return error


def described(app: App, project: str) -> tuple[str, str | None]:
    """Its name, and the digest of its git remote."""
    folders = select(places.c.path, places.c.remote).filter_by(project_id=project).order_by(places.c.seen_at.desc())
    with app.db.read() as connection:
        name = connection.scalar(select(projects.c.name).filter_by(id=project)) or project
        last = connection.execute(folders.limit(1)).first()
    # The remote may have been added since the folder was first seen.
    remote = (Folder.at(last.path).remote() or last.remote) if last else None
    return clean(name, app.settings).strip() or project, remote


class _Accounts:
    def __init__(self, app: App) -> None:
        self._app = app
        self._known: dict[str, Account] = {}
        self._lock = threading.Lock()

    def of(self, login: Login) -> Account:
        with self._lock:
            if (account := self._known.get(login.account)) is None:
                account = self._known[login.account] = Account(self._app, login)
            elif account.login != login:
                account.renew(login)
        return account

    def close(self) -> None:
        for account in self._known.values():
            account.close()


def account_of(app: App, login: Login) -> Account:
    return app.part(_Accounts).of(login)
