"""One call on its way to the server: screened, under the server's id of its project, and as a reply again."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from pydantic import ValidationError
from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.errors import Conflict, Invalid, NotFound, Unavailable
from remora.operation import Call, FromHost, InProject, Operation, Reply, Request
from remora.projects.finding import existing_project, named, project_for
from remora.projects.folders import Folder
from remora.projects.scopes import USER_WIDE, project_of
from remora.projects.tables import projects
from remora.remote.account import Account
from remora.remote.away import Away
from remora.remote.outbox import Entry
from remora.safekeeping.layout import map_text
from remora.screening.screen import clean
from remora.search.dates import zone_of
from remora.store.database import insert_missing

_CATCH_UP_SECONDS = 2.0
_WRITE_SECONDS = 20.0
# Screening could take a long random id for a key.
_IDS = ("session", "id", "project", "zone")
# Looking something up in a stray folder must not begin a project on the server.
_LOOKING = ("search", "read", "sessions", "ask", "brief", "media", "list_facts", "list_rules", "list_tasks")


class Waiting(Reply):
    """Stands for the reply to a write that the server has yet to get."""

    id: str
    waiting: bool = True
    cause: str

    def render(self) -> str:
        return f"{self.cause} This is saved here as {self.id} and will be sent, so do not repeat it."


@dataclass
class Relay:
    account: Account
    operation: Operation
    call: Call
    request: Any

    @property
    def app(self) -> App:
        return self.call.app

    @cached_property
    def project(self) -> str | None:
        """This home's id of the project. None leaves it to the server to find by the name given, if any."""
        request, name = self.request, getattr(self.request, "project", None)
        if name:
            is_folder = PurePosixPath(name).is_absolute() or PureWindowsPath(name).is_absolute()
            return named(self.app, name) if is_folder else known_here(self.account, name)
        if not isinstance(request, InProject):
            return None
        looking = self.operation.name in _LOOKING and not self.call.by_agent
        if looking and not Folder.at(request.workspace).remote():
            return existing_project(self.app, request.workspace)
        return project_for(self.app, request.workspace)

    def held_project(self) -> str:
        """For work that is done on this machine, which needs a project here even if only the server has it yet."""
        if self.project or self.request.project == USER_WIDE:
            return self.project or USER_WIDE
        self.catch_up()
        there = granted(self.account, self.request.project)
        if (project := known_here(self.account, there["id"])) is None:
            project, row = there["id"], {"id": there["id"], "name": there["name"], "created_at": clock.now()}
            self.account.links.link(there["id"], there["id"])
            with self.app.db.write() as connection:
                insert_missing(connection, projects, [row])
        return str(project)

    def body(self, request: Request | None = None, **changes: Any) -> dict[str, Any]:
        """What may leave this machine. None takes a field out."""
        given = request or self.request
        fields = given.model_dump(mode="json", exclude_unset=True) | changes
        body = screened(self.app, {name: value for name, value in fields.items() if value is not None})
        if isinstance(given, FromHost):
            body.setdefault("zone", local_zone())
        if isinstance(given, InProject) and self.project is None:
            body.setdefault("project", USER_WIDE)
        return body

    def asker(self) -> dict[str, Any]:
        """The fields that say who is asking and where, for another operation than the one that was called."""
        return {name: value for name, value in self.body().items() if name in InProject.model_fields}

    def catch_up(self) -> None:
        """A person's command tries the server whatever is known of it, and sees what that person wrote before."""
        if not self.call.by_agent and (self.account.away or self.account.outbox.waiting):
            with suppress(Away):
                self.account.send_waiting(_CATCH_UP_SECONDS)

    def ask(self, name: str, body: dict[str, Any], seconds: float | None = None) -> dict[str, Any]:
        self.catch_up()
        return self.account.ask(name, body, self.project, by_agent=self.call.by_agent, seconds=seconds)

    def read(self, seconds: float | None = None, **changes: Any) -> Any:
        return self.reply(self.ask(self.operation.name, self.body(**changes), seconds))

    def write(self, name: str, body: dict[str, Any], *, optional: bool = False) -> dict[str, Any] | Waiting:
        self.catch_up()
        branch = None if self.request.project else Folder.at(self.request.workspace).branch()
        body = body | {"relayed": screened(self.app, {"branch": branch})}
        entry = Entry(name, body, self.project, self.call.by_agent, optional=optional)
        if (data := self.account.write(entry, _WRITE_SECONDS)) is None:
            return Waiting(id=entry.id, cause=str(self.account.away or "Earlier writes are still being sent."))
        return data

    def reply(self, data: dict[str, Any] | Waiting) -> Any:
        return data if isinstance(data, Waiting) else reply_as(self.operation.reply, data)


def screened(app: App, fields: dict[str, Any]) -> dict[str, Any]:
    settings = app.settings
    return {
        name: value if name in _IDS else map_text(value, lambda text: clean(text, settings))
        for name, value in fields.items()
    }


def local_zone() -> str:
    """The server's own zone says nothing about the person's "Friday"."""
    zone = zone_of(None)
    with suppress(Invalid):
        zone_of(str(zone))
        return str(zone)
    return clock.to_datetime(clock.now(), zone).isoformat(timespec="minutes")[16:22]


def reply_as(shape: type[Reply], data: dict[str, Any]) -> Any:
    try:
        # A newer server may say more.
        return shape.model_validate(data, extra="ignore")
    except ValidationError:
        raise Unavailable(
            "The server's reply is not understood. Run the same version of Remora there and here."
        ) from None


def all_known_here(account: Account, there: str) -> list[str]:
    """This home's projects that have this id on the server. Two clones can be linked to one."""
    with account.app.db.read() as connection:
        own: list[str] = list(connection.scalars(select(projects.c.id).order_by(projects.c.created_at)))
    return [each for each in own if account.links.there(each) == project_of(there)]


def known_here(account: Account, there: str) -> str | None:
    return next(iter(all_known_here(account, there)), None)


def granted(account: Account, name: str, but: str | None = None) -> dict[str, Any]:
    """The server's project with this id or name."""
    listed: list[dict[str, Any]] = account.ask("granted_projects", {})["projects"]
    found = [each for each in listed if each["id"] == project_of(name)]
    found = found or [each for each in listed if each["name"].casefold() == name.casefold() and each["id"] != but]
    if len(found) > 1:
        raise Conflict(f"Several projects are named {name!r}. Use an id: {', '.join(each['id'] for each in found)}.")
    if not found:
        raise NotFound(f"You have no project {name!r} on the server. `remora project list` shows yours.")
    return found[0]
