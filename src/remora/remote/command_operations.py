"""The commands of a machine that is logged in."""

from contextlib import suppress
from datetime import datetime

from pydantic import Field

from remora import clock
from remora.errors import Invalid
from remora.operation import Call, LocalPath, Model, Name, Reply, Request, operation
from remora.projects.finding import all_projects, existing_project, named
from remora.projects.scopes import USER_WIDE
from remora.remote.away import Away
from remora.screening.blocks import one_line
from remora.search.dates import zone_of

_LISTED = 50
_SEND_SECONDS = 20.0


class LinkRequest(Request):
    workspace: LocalPath = Field(description="The folder to link.")
    to: Name | None = Field(None, description="The name or id of a project on the server. Left out, nothing changes.")
    remove: bool = Field(False, description="Give the folder a project of its own again.")


class LinkReply(Reply):
    project: str = Field(description="Its id on the server.")
    name: str
    notes: list[str]

    def render(self) -> str:
        return "\n".join([f"This folder uses the server's project {self.name} ({self.project}).", *self.notes])


@operation(command="link", arguments=("to",))
def link(call: Call, request: LinkRequest) -> LinkReply:
    """Show which of the server's projects this folder uses, or make it use another."""
    from remora.remote.linking import relink
    from remora.remote.logging_in import current

    if request.to and request.remove:
        raise Invalid("Name a project, or say --remove, and not both.")
    there, notes = relink(current(call.app), request.workspace, request.to, request.remove)
    return LinkReply(project=there["id"], name=there["name"], notes=notes)


class OutboxRequest(Request):
    retry: bool = Field(False, description="Send the rejected ones again.")
    discard: bool = Field(False, description="Delete the rejected ones.")


class OutboxEntry(Model):
    id: str
    time: datetime
    operation: str
    about: str
    problem: str | None = Field(description="Why the server rejected it.")


class OutboxReply(Reply):
    waiting: int
    rejected: int
    away: str | None = Field(description="Why nothing can be sent now.")
    entries: list[OutboxEntry] = Field(description="The oldest, rejected ones first.")

    def render(self) -> str:
        lines = [
            f"- [{each.id} {each.time:%Y-%m-%d %H:%M} {each.operation}] {each.about}"
            + (f"\n    Rejected: {each.problem}" if each.problem else "")
            for each in self.entries
        ]
        lines.append(f"{self.waiting:,} waiting, {self.rejected:,} rejected. {self.away or ''}".strip())
        lines += ["--retry sends the rejected again, and --discard deletes them."] * bool(self.rejected)
        lines += ["`remora forget ID` withdraws one."] * bool(self.entries)
        return "\n".join(lines)


@operation(command="outbox")
def outbox(call: Call, request: OutboxRequest) -> OutboxReply:
    """Send what waits for the server, and list what is left."""
    from itertools import chain, islice

    from remora.remote.logging_in import current
    from remora.remote.outbox import REJECTED, WAITING

    if request.retry and request.discard:
        raise Invalid("Give --retry or --discard, and not both.")
    account = current(call.app)
    box, zone = account.outbox, zone_of(None)
    if request.retry:
        box.retry_rejected()
    if request.discard:
        box.revise(lambda _: None, REJECTED)
    with suppress(Away):
        account.send_waiting(_SEND_SECONDS)
    account.wake()
    entries = [
        OutboxEntry(
            id=each.id,
            time=clock.to_datetime(each.time, zone),
            operation=each.operation,
            about=one_line(each.about)[:200],
            problem=each.problem,
        )
        for each in islice(chain(box.entries(REJECTED), box.entries(WAITING)), _LISTED)
    ]
    away = str(account.away) if account.away else None
    return OutboxReply(waiting=box.waiting, rejected=box.rejected, away=away, entries=entries)


class UploadRequest(Request):
    workspace: LocalPath = Field(description="The folder whose project is meant.")
    project: Name | None = Field(None, description="One of this machine's projects, or `user`; else the folder's.")
    all: bool = Field(False, description="Every project, and what is user-wide.")
    confirm: bool = Field(False, description="Do it. Without this, it only says what would go.")


class Uploaded(Model):
    name: str
    counts: dict[str, int]
    problems: list[str]


class UploadReply(Reply):
    sent: bool
    projects: list[Uploaded]

    def render(self) -> str:
        lines = []
        for each in self.projects:
            counts = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in each.counts.items())
            lines.append(f"{each.name}: {counts}.")
            lines += [f"    Not taken: {problem}" for problem in each.problems]
        if not lines:
            return "This machine holds nothing from before the login here. --all looks in every project."
        warning = "--confirm uploads this. A project's members can then read all but conversations and facts about you."
        return "\n".join([*lines, "Uploaded. This machine keeps its copy." if self.sent else warning])


@operation(command="upload")
def upload(call: Call, request: UploadRequest) -> UploadReply:
    """Bring to the server what this machine remembered before the login."""
    from remora.remote import uploading
    from remora.remote.account import described
    from remora.remote.logging_in import current

    app, account, listed = call.app, current(call.app), []
    one = named(app, request.project) if request.project else existing_project(app, request.workspace)
    with app.db.read() as connection:
        chosen = all_projects(connection) if request.all else [one] if one else []
        counts = {project: uploading.held(connection, project) for project in chosen}
    if request.confirm:
        account.send_waiting()
    for project in filter(counts.get, chosen):
        name = "User-wide" if project == USER_WIDE else described(app, project)[0]
        problems = uploading.upload(account, project) if request.confirm else []
        listed.append(Uploaded(name=name, counts=counts[project], problems=problems))
    return UploadReply(sent=request.confirm, projects=listed)
