"""Changing where memory is. Nothing that was said before the change moves because of it."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from remora import clock, limits
from remora.app import App
from remora.errors import Conflict, Invalid, RemoraError
from remora.files import remove
from remora.login import Login
from remora.projects.finding import all_projects, existing_project, project_for
from remora.projects.folders import Folder
from remora.projects.people_tables import people
from remora.remote.account import Account, account_of
from remora.remote.away import Away
from remora.remote.server import Server, address_of
from remora.remote.uploading import held
from remora.sources.jobs import catch_up
from remora.sources.watching import begin_afresh
from remora.store.audit import WHOLE_HOME, record
from remora.store.ids import derived_id

_VERIFY_SECONDS = 15.0
_SEND_SECONDS = 10.0


def current(app: App) -> Account:
    if (login := app.login) is None:
        raise Invalid("This machine is not logged in. `remora login URL` does that.", code="logged_out")
    return account_of(app, login)


def enter(
    app: App, url: str | None, token: str, ca: str | None, allow_http: bool, workspace: str | None
) -> tuple[Login, list[str]]:
    """With what the user should know."""
    with app.db.read() as connection:
        if app.db.shared or connection.execute(select(people).limit(1)).first():
            raise Conflict("This home is itself a server. Log in from another one, which REMORA_HOME names.")
    before = _login_if_whole(app)
    login = _verified(_described(before, url, token.strip(), ca, allow_http))
    notes = []
    if before and before.account == login.account:
        login = replace(login, since=before.since)
    else:
        notes = _turn_away(app, before, "log in")
        login = replace(login, since=clock.now())
        with app.db.read() as connection:
            if any(held(connection, project) for project in all_projects(connection)):
                notes.append("What this machine remembered stays here, out of use. `remora upload` brings it up.")
    login.save(app.home)
    account = account_of(app, login)
    with suppress(RemoraError):
        account.send_waiting(_SEND_SECONDS)
        if workspace and Folder.at(workspace).remote():
            account.open(project_for(app, workspace))
    account.wake()
    if offer := account.links.offer_for(existing_project(app, workspace) if workspace else None):
        notes.append(offer.text())
    return login, notes


def leave(app: App) -> list[str]:
    if not app.home.login.exists():
        return ["This machine was not logged in."]
    notes = _turn_away(app, _login_if_whole(app), "log out")
    remove(app.home.login)
    return ["Logged out. Memory is on this machine again; what the server holds stays there.", *notes]


def _login_if_whole(app: App) -> Login | None:
    with suppress(Invalid):
        return app.login
    return None


def _described(before: Login | None, url: str | None, token: str, ca: str | None, allow_http: bool) -> Login:
    """At the same address, what was said about trusting it still holds."""
    if url is None and before is None:
        raise Invalid("Name the server: `remora login https://memory.example.com`.")
    address = str(address_of(url, allow_http=True)) if url is not None else before and before.url
    login = replace(before, token=token) if before and before.url == address else Login(str(address), token)
    return replace(login, allow_http=allow_http or login.allow_http, authority=_pem(ca) if ca else login.authority)


def _pem(path: str) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig", errors="ignore") as file:
            text = file.read(limits.CERTIFICATE_BYTES)
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None
    if "-----BEGIN CERTIFICATE-----" not in text or "PRIVATE KEY-----" in text:
        raise Invalid(f"{path} must hold the CA's certificate in PEM format, and no private key.")
    return text.encode("ascii", "ignore").decode()


def _verified(login: Login) -> Login:
    try:
        with closing(Server(login)) as server:
            person = server.post("whoami", {}, seconds=_VERIFY_SECONDS).get("person")
    except Away as away:
        cause = f"{login.url} does not accept this token." if away.code == "token_refused" else str(away)
        raise Invalid(f"{cause} Nothing was changed.", code=away.code) from None
    if not (isinstance(person, str) and person):
        raise Invalid("That is not a person's token. The server's owner makes one with `remora person add NAME`.")
    return replace(login, person=person, account=derived_id("account", login.url, person))


def _turn_away(app: App, before: Login | None, action: str) -> list[str]:
    """Gives the place that is being left what is due to it."""
    with suppress(Invalid):
        catch_up(app, "")
    with app.db.write() as connection:
        begin_afresh(app, connection)
        record(connection, WHOLE_HOME, "owner", action)
    if before is None:
        return []
    account = account_of(app, before)
    with suppress(Away):
        account.send_waiting(_SEND_SECONDS)
    if not (left := account.outbox.waiting + account.outbox.rejected):
        return []
    return [
        f"Writes that have not reached {before.url}: {left:,}. They are sent if {before.person} logs in there again, "
        f"and never elsewhere. To drop them, delete {app.home.remote / before.account / 'outbox'}."
    ]
