from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, select

from remora import clock, limits
from remora.archive.capture import LISTENERS
from remora.errors import Forbidden, Invalid, NotFound, Refused
from remora.facts import operations  # noqa: F401  (its listener makes facts, so it must come before ours)
from remora.facts.authority import HOW_TO_QUOTE, user_said
from remora.facts.retraction import asks_to_forget
from remora.operation import Call, InProject, Model, Name, Reply, Request, Tool, operation
from remora.projects.access import require_on
from remora.projects.finding import named, scopes_of_team, visible_projects
from remora.projects.scopes import is_team, person_of, project_of, team_of
from remora.projects.tables import forgettings
from remora.projects.things import Kind, locate, restating
from remora.safekeeping.hiding import hide, keep_hidden, unhide
from remora.safekeeping.purging import purge, purge_project
from remora.safekeeping.reach import Reach, quoted_for_team, reach_of, scopes_around
from remora.safekeeping.scrubbing import Scrubbed, scrub
from remora.safekeeping.snapshotting import handling_snapshots
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.store.audit import record

LISTENERS.append(keep_hidden)

AFTERWARDS: list[Callable[[Connection, str], None]] = []
"""Called with a person, inside the transaction, when they have forgotten, purged or brought back something."""

_SHARING_SHOWN = 20


class ForgetRequest(InProject):
    id: Name = Field(description="What to forget.")
    quote: str | None = Field(
        None, max_length=limits.FACT_CHARS, description="The user's exact words in this conversation that ask for it."
    )
    purge: bool = Field(False, description="Remove it from disk for good. This cannot be undone.")


class ForgetReply(Reply):
    id: str
    removed: int = Field(description="The thing itself, and what repeated it or was derived from it.")
    purged: bool
    on_disk: bool = Field(False, description="A job has yet to clear the database's files of it.")
    hourly: bool = Field(False, description="That job waits for a server's hourly turn, and not for a reader.")
    beyond_reach: str | None = Field(None, description="Where a copy may remain that Remora cannot remove.")
    discarded: list[str] = Field([], description="Damaged copies that were deleted, as they could not be cleared.")
    sharing: list[str] = Field([], description="Other things that have a rare name or number of it. They stay.")

    def render(self) -> str:
        others = f" and {self.removed - 1} more that went with it" if self.removed > 1 else ""
        if not self.purged:
            return f"Forgot {self.id}{others}. The user can undo this with `remora unforget {self.id}`."
        lines = [f"Purged {self.id}{others}."]
        if self.hourly:
            lines.append("Nobody can read it any more. The server clears its database's files within an hour.")
        elif self.on_disk:
            lines.append("It is not yet off the disk: something is reading the database. It goes when that ends.")
        if self.beyond_reach:
            lines.append(f"A copy may remain in {self.beyond_reach}: see docs/postgresql.md.")
        if self.discarded:
            lines.append(f"Deleted, as they could not be read and cleared: {', '.join(self.discarded)}.")
        if self.sharing:
            lines.append(f"These stay, and share a name or number with it: {', '.join(self.sharing)}.")
        return "\n".join(lines)


@operation(
    command="forget",
    arguments=("id",),
    tool=Tool("remora_forget", "Hide a fact or message by id. What the user said needs quote.", ("id", "quote")),
    people="read",
)
def forget(call: Call, request: ForgetRequest) -> ForgetReply:
    """Hide a fact, message or session everywhere, or purge it from disk."""
    projects = visible_projects(call.app, request)
    require_on(call, "recall", projects[0], request.session)
    if request.purge:
        return _purge(call, projects, request.id)
    with call.app.db.write() as connection:
        kind, row = locate(connection, projects, request.id)
        if is_team(row.project_id):
            call.require("write", "Forgetting what is the team's")
        as_user = not call.by_agent or _user_asked(call, connection, projects[0], request, kind, row)
        reach = _reach(call, connection, projects[0], kind, row, purging=False)
        going = reach.things | {
            ref
            for ref, mention in reach.mentions(connection, thorough=False).items()
            if mention.spans and mention.kind in ("message", "page") and (as_user or mention.role != "user")
        }
        going |= restating(connection, going)
        hide(connection, row.id, going)
        record(connection, row.project_id, call.actor, "forget", row.id, len(going))
        _tell(connection, call.person)
    return ForgetReply(id=row.id, removed=len(going), purged=False)


def _tell(connection: Connection, person: str | None) -> None:
    for listener in AFTERWARDS if person else ():
        listener(connection, str(person))


def _reach(call: Call, connection: Connection, own: str, kind: Kind, row: Row[Any], *, purging: bool) -> Reach:
    reach = reach_of(connection, kind, row, purging=purging)
    if call.person and is_team(row.project_id):
        return replace(reach, private=[own])
    if call.person and purging and call.level != "read":
        return replace(reach, things=reach.things | quoted_for_team(connection, reach.things))
    return reach


def _purge(call: Call, projects: list[str], id_: str) -> ForgetReply:
    # Held throughout, so that the job does not scrub first: only this call still knows the words.
    with handling_snapshots:
        with call.app.db.write() as connection:
            reach = reach_of_purge(call, connection, projects, id_)
            purged = purge(connection, id_, reach)
            record(connection, reach.project, call.actor, "purge", id_, purged.removed)
            _tell(connection, call.person or person_of(reach.project))
        return _purged(call, id_, purged.removed, scrub(call.app, id_, reach), purged.sharing[:_SHARING_SHOWN])


def reach_of_purge(call: Call, connection: Connection, projects: list[str], id_: str) -> Reach:
    """Raises if the caller may not purge it."""
    kind, row = locate(connection, projects, id_, hidden=True)
    if row.id != id_:
        raise Invalid(f"A purge cannot be undone, so give the whole id: {row.id}.")
    if is_team(row.project_id):
        call.require("admin", "Purging what is the team's")
    return _reach(call, connection, projects[0], kind, row, purging=True)


def _purged(call: Call, id_: str, removed: int, scrubbed: Scrubbed, sharing: list[str]) -> ForgetReply:
    return ForgetReply(
        id=id_,
        removed=removed,
        purged=True,
        beyond_reach=call.app.db.backend.beyond_reach,
        on_disk=not scrubbed.complete,
        hourly=scrubbed.hourly,
        discarded=[] if call.person else scrubbed.discarded,
        sharing=sharing,
    )


def _user_asked(
    call: Call, connection: Connection, project: str, request: ForgetRequest, kind: Kind, row: Row[Any]
) -> bool:
    """Raises if the agent may not forget this by itself, either."""
    words = kind.words(connection, row)
    if words is None:
        raise Forbidden(f"Only a person can forget a {kind.name}: `remora forget {row.id}`.")
    if user_said(connection, project, request.session, request.quote, lambda said: asks_to_forget(said, words)):
        return True
    if call.app.settings.screen_authority and kind.from_user(connection, row):
        raise Refused(f"Refused by the authority check: {row.id} came from the user. {HOW_TO_QUOTE}", code="authority")
    return False


class UnforgetRequest(InProject):
    id: Name = Field(description="What was forgotten.")


class UnforgetReply(Reply):
    restored: int

    def render(self) -> str:
        return f"Brought back {self.restored}." if self.restored else "Undone, but another forgetting hides it too."


@operation(command="unforget", arguments=("id",), people="read")
def unforget(call: Call, request: UnforgetRequest) -> UnforgetReply:
    """Undo a forgetting."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        markers = select(forgettings).where(forgettings.c.project_id.in_(projects))
        # By its marker first: a restore or retention may have taken the thing itself and left what went with it.
        found = connection.execute(
            markers.filter_by(cause=request.id).order_by(forgettings.c.ref != request.id)
        ).first()
        if found is None:
            _, row = locate(connection, projects, request.id, hidden=True)
            found = connection.execute(markers.filter_by(ref=row.id).order_by(forgettings.c.cause != row.id)).first()
            if found is None or found.cause != row.id:
                how = f"It went with {found.cause}; undo that." if found else "There is nothing to undo."
                raise NotFound(f"{row.id} was not forgotten itself. {how}")
        project, cause = found.project_id, found.cause
        if is_team(project):
            call.require("write", "Bringing back what is the team's")
        scopes = projects if is_team(project) else scopes_around(connection, project)
        restored = unhide(connection, scopes, cause)
        record(connection, project, call.actor, "unforget", cause, restored)
        _tell(connection, call.person)
    return UnforgetReply(restored=restored)


class Forgotten(Model):
    id: str
    kind: str
    time: datetime
    text: str


class ForgottenReply(Reply):
    forgotten: list[Forgotten]

    def render(self) -> str:
        lines = (f"- [{each.id} {each.kind}, forgotten {each.time.date()}] {each.text}" for each in self.forgotten)
        return "\n".join(lines) or "Nothing is forgotten."


@operation(command="forgotten", people="read")
def forgotten(call: Call, request: InProject) -> ForgottenReply:
    """List what was forgotten here and can be brought back."""
    projects, listed = visible_projects(call.app, request), []
    chosen = select(forgettings).where(forgettings.c.project_id.in_(projects), forgettings.c.ref == forgettings.c.cause)
    with call.app.db.read() as connection:
        for marker in connection.execute(chosen.order_by(forgettings.c.time.desc()).limit(limits.HITS)).all():
            try:
                kind, row = locate(connection, [marker.project_id], marker.ref, hidden=True)
            except NotFound:
                continue  # It is newer than the snapshot that was restored.
            time = clock.to_datetime(marker.time, zone_of(request.zone))
            text = one_line(kind.words(connection, row) or "")[:200]
            listed.append(Forgotten(id=row.id, kind=kind.name, time=time, text=text))
    return ForgottenReply(forgotten=listed)


class PurgeProjectRequest(Request):
    project: Name = Field(description="Its name, alias, id or folder.")
    confirm: bool = Field(False, description="Needed, as this cannot be undone.")
    team: bool = Field(False, description="On a server, a person purges what is private to them. Add the team's.")


@operation(command="project purge", arguments=("project",), people="read")
def purge_project_(call: Call, request: PurgeProjectRequest) -> ForgetReply:
    """Remove all of a project's memory from disk for good."""
    project = named(call.app, request.project)
    name = project_of(project) if call.person else request.project
    if request.team:
        call.require("admin", "Purging what is the team's")
    if not request.confirm:
        raise Invalid(f"This removes all memory of {name} for good. Add --confirm to go ahead.")
    with call.app.db.write() as connection:
        own = list(dict.fromkeys((project, team_of(project) if request.team else project)))
        counts = {
            each: purge_project(connection, each)
            for each in (scopes_of_team(connection, project) if is_team(project) else own)
        }
        if not (removed := sum(counts.values())):
            raise NotFound(f"{name} holds nothing to purge.")
        for scope, count in counts.items():
            record(connection, scope, call.actor, "purge project", count=count)
            _tell(connection, person_of(scope))
    return _purged(call, project, removed + 1, scrub(call.app), [])
