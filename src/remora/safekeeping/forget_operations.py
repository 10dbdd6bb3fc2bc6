from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, select

from remora import clock, limits
from remora.errors import Forbidden, Invalid, NotFound, Refused
from remora.facts.authority import HOW_TO_QUOTE, user_said
from remora.facts.wording import asks_to_forget
from remora.operation import Call, InProject, Model, Name, Reply, Request, Tool, operation
from remora.projects.access import require_on
from remora.projects.finding import USER_WIDE, all_projects, named, visible_projects
from remora.projects.tables import forgettings
from remora.projects.things import Kind, locate
from remora.safekeeping.hiding import hide, unhide
from remora.safekeeping.jobs import scrub
from remora.safekeeping.purging import purge, purge_project
from remora.safekeeping.reach import reach_of
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.store.audit import record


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

    def render(self) -> str:
        others = f" and {self.removed - 1} more that went with it" if self.removed > 1 else ""
        if self.purged:
            return f"Purged {self.id}{others}."
        return f"Forgot {self.id}{others}. The user can undo this with `remora unforget {self.id}`."


@operation(
    command="forget",
    arguments=("id",),
    tool=Tool("remora_forget", "Hide a fact or message by id. What the user said needs quote.", ("id", "quote")),
)
def forget(call: Call, request: ForgetRequest) -> ForgetReply:
    """Hide a fact, message or session everywhere, or purge it from disk."""
    projects = visible_projects(call.app, request)
    require_on(call, "recall", projects[0], request.session)
    with call.app.db.write() as connection:
        kind, row = locate(connection, projects, request.id, hidden=request.purge)
        if request.purge and row.id != request.id:
            raise Invalid(f"A purge cannot be undone, so give the whole id: {row.id}.")
        as_user = not call.by_agent or _user_asked(call, connection, projects[0], request, kind, row)
        reach = reach_of(connection, kind, row, users_words=as_user)
        if request.purge:
            purge(connection, reach)
        else:
            hide(connection, row.id, reach.everything)
        record(
            connection,
            row.project_id,
            call.actor,
            "purge" if request.purge else "forget",
            row.id,
            len(reach.everything),
        )
    if request.purge:
        scrub(call.app)
    return ForgetReply(id=row.id, removed=len(reach.everything), purged=request.purge)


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


@operation(command="unforget", arguments=("id",))
def unforget(call: Call, request: UnforgetRequest) -> UnforgetReply:
    """Undo a forgetting."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        _, row = locate(connection, projects, request.id, hidden=True)
        own = (forgettings.c.project_id == row.project_id, forgettings.c.ref == row.id)
        causes = set(connection.scalars(select(forgettings.c.cause).where(*own)))
        if row.id not in causes:
            how = f"It went with {min(causes)}; undo that." if causes else "There is nothing to undo."
            raise NotFound(f"{row.id} was not forgotten itself. {how}")
        restored = unhide(connection, all_projects(connection) if row.project_id == USER_WIDE else projects, row.id)
        record(connection, row.project_id, call.actor, "unforget", row.id, restored)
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


@operation(command="forgotten")
def forgotten(call: Call, request: InProject) -> ForgottenReply:
    """List what was forgotten here and can be brought back."""
    projects, listed = visible_projects(call.app, request), []
    chosen = select(forgettings).where(forgettings.c.project_id.in_(projects), forgettings.c.ref == forgettings.c.cause)
    with call.app.db.read() as connection:
        for marker in connection.execute(chosen.order_by(forgettings.c.time.desc()).limit(limits.HITS)).all():
            kind, row = locate(connection, [marker.project_id], marker.ref, hidden=True)
            time = clock.to_datetime(marker.time, zone_of(request.zone))
            text = one_line(kind.words(connection, row) or "")[:200]
            listed.append(Forgotten(id=row.id, kind=kind.name, time=time, text=text))
    return ForgottenReply(forgotten=listed)


class PurgeProjectRequest(Request):
    project: Name = Field(description="Its name, alias, id or folder.")
    confirm: bool = Field(False, description="Needed, as this cannot be undone.")


@operation(command="project purge", arguments=("project",))
def purge_project_(call: Call, request: PurgeProjectRequest) -> ForgetReply:
    """Remove all of a project's memory from disk for good."""
    project = named(call.app, request.project)
    if not request.confirm:
        raise Invalid(f"This removes all memory of {request.project} for good. Add --confirm to go ahead.")
    with call.app.db.write() as connection:
        if not (removed := purge_project(connection, project)):
            raise NotFound(f"{request.project} holds nothing to purge.")
        record(connection, project, call.actor, "purge project", count=removed)
    scrub(call.app)
    return ForgetReply(id=project, removed=removed + 1, purged=True)
