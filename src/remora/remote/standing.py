"""How this home stands with its server, for status, the doctor, the status bar and the hosts."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from remora.app import App
from remora.errors import RemoraError
from remora.login import Login
from remora.projects.finding import existing_project
from remora.projects.scopes import USER_WIDE
from remora.remote.account import QUICK_SECONDS, Account, account_of
from remora.remote.away import Away
from remora.remote.links import Offer
from remora.remote.relaying import known_here

_SEND_SECONDS = 0.5
# One slow answer is no outage.
_MISSES = 2


@dataclass(frozen=True)
class Standing:
    url: str
    person: str
    away: Away | None
    waiting: int
    rejected: int
    last_capture: int | None
    offer: Offer | None
    theirs: dict[str, Any]
    """The server's own reply, if it gave one."""

    @property
    def trouble(self) -> Literal["token", "server", "rejected"] | None:
        if self.away:
            return "token" if self.away.code == "token_refused" else "server"
        return "rejected" if self.rejected else None


def standing_of(app: App, project: str | None) -> Standing | None:
    """Tries the server now. None if this home is not logged in."""
    if (login := app.login) is None:
        return None
    account, theirs = account_of(app, login), {}
    with suppress(Away):
        if account.away:
            account.send_waiting(_SEND_SECONDS)
        theirs = account.ask("status", {}, seconds=QUICK_SECONDS)
    return _standing(account, account.links.offer_for(project), theirs)


def at_a_glance(
    app: App, login: Login, workspace: str | None, name: str | None, session: str | None
) -> tuple[Standing, str | None, str | None]:
    """With the project's id here and on the server. It never waits for a server that is known to be away."""
    account, theirs = account_of(app, login), {}
    project = known_here(account, name) if name else existing_project(app, workspace) if workspace else None
    there = account.links.there(project) if project else name
    with suppress(RemoraError):
        theirs = account.ask("glance", {"session": session, "project": there or USER_WIDE}, seconds=QUICK_SECONDS)
    return _standing(account, account.links.make_offer(project, session, telling=False), theirs), project, there


def _standing(account: Account, offer: Offer | None, theirs: dict[str, Any]) -> Standing:
    login, outbox = account.login, account.outbox
    last = account.links.last_capture
    return Standing(login.url, login.person, account.away, outbox.waiting, outbox.rejected, last, offer, theirs)


class _Told:
    def __init__(self, _: App) -> None:
        self.of_the_outage: set[str] = set()
        """Sessions."""


def news(app: App, login: Login, workspace: str | None, session: str) -> str | None:
    account, told = account_of(app, login), app.part(_Told).of_the_outage
    if (away := account.away) and account.misses >= _MISSES:
        if session not in told:
            told.add(session)
            return f"{away} What is said waits on this machine, and nothing is recalled until then."
    elif not away and session in told:
        told.discard(session)
        return "The server answers again."
    project = existing_project(app, workspace) if workspace else None
    offer = account.links.make_offer(project, session, telling=True)
    return offer.text() if offer else None
