from datetime import datetime

from pydantic import Field
from sqlalchemy import select

from remora import clock, limits
from remora.errors import Invalid
from remora.jobs.queue import enqueue
from remora.llm import NoModel, chosen
from remora.llm.provider import NOT_CHOSEN, obstacle
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.finding import visible_projects, writable_project
from remora.reasoning.extraction import backlog, history
from remora.reasoning.extraction.backlog import OPEN
from remora.reasoning.extraction.mission import Detail, mission_of
from remora.reasoning.extraction.tables import extractions, missions
from remora.screening.screen import clean
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis
from remora.store.audit import record
from remora.store.database import put


class FailedMessage(Model):
    id: str
    session: str
    error: str


class ExtractionStatus(Reply):
    last: datetime | None
    waiting: int = Field(description="Messages that have yet to be read.")
    waiting_for: str | None = Field(description="Why no call can be made now.")
    failed: list[FailedMessage]

    def render(self) -> str:
        last = f"{self.last:%Y-%m-%d %H:%M}" if self.last else "never"
        lines = [f"Last extraction: {last}. Messages waiting: {self.waiting}. {self.waiting_for or ''}".strip()]
        if self.failed:
            lines += ["Failed; `remora extract now` tries again:", *(f"- [{e.id}] {e.error}" for e in self.failed)]
        return "\n".join(lines)


@operation(command="extract status", while_locked=True, people="read")
def extraction_status(call: Call, request: InProject) -> ExtractionStatus:
    """Say how far extraction is in this project, and list the messages on which it failed."""
    own = extractions.c.project_id == visible_projects(call.app, request)[0]
    with call.app.db.read() as connection:
        progress = backlog.progress(connection, own)
        failed = connection.execute(select(extractions).where(own, extractions.c.state == "failed").limit(limits.HITS))
        listed = [FailedMessage(id=row.ref, session=row.session, error=row.error) for row in failed]
    return ExtractionStatus(
        last=None if progress.last is None else clock.to_datetime(progress.last, zone_of(request.zone)),
        waiting=progress.waiting,
        waiting_for=obstacle(call.app),
        failed=listed,
    )


@operation(command="extract now", people="read")
def extract_now(call: Call, request: InProject) -> ExtractionStatus:
    """Send this project's waiting messages without waiting for more, and try the failed ones again."""
    project = visible_projects(call.app, request)[0]
    failed = (extractions.c.project_id == project, extractions.c.state == "failed")
    with call.app.db.write() as connection:
        connection.execute(extractions.update().where(*failed).values(state="alone"))
        backlog.hurry(connection, project)
        enqueue(connection, backlog.JOB)
    return extraction_status(call, request)


class HistoryRequest(InProject):
    since: Name | None = Field(None, description="Only what was said from this date on.")
    confirm: bool = Field(False, description="Send it. Without this, only the estimate is shown.")
    cancel: bool = Field(False, description="Take back what was asked for and is not yet sent.")


class HistoryReply(Reply):
    sessions: int
    messages: int
    calls: int
    input_tokens: int = Field(description="An estimate. Replies, and comparing new facts with old, come on top.")
    daily_tokens: int
    started: bool

    def render(self) -> str:
        if not self.messages:
            return "There is no history here that has not been sent or queued."
        return (
            f"Conversations: {self.sessions:,}. Messages: {self.messages:,}. Calls: about {self.calls:,}, sending "
            f"about {self.input_tokens:,} tokens. Replies, and comparing new facts with old, come on top. "
            f"The budget is {self.daily_tokens:,} tokens a day.\n"
            + ("Started; see `remora extract status`." if self.started else "Nothing was sent. --confirm starts it.")
        )


@operation(command="extract history", people="read")
def extract_history(call: Call, request: HistoryRequest) -> HistoryReply:
    """Estimate what extracting this project's earlier conversations would send, and with `confirm` start it."""
    app, project = call.app, visible_projects(call.app, request)[0]
    since = read_millis("since", request.since, now_for(request))
    if request.confirm and request.cancel:
        raise Invalid("Give confirm or cancel, not both.")
    if request.confirm and not chosen(app):
        raise NoModel(NOT_CHOSEN, status=409)
    if request.cancel:
        with app.db.write() as connection:
            asked = (OPEN, extractions.c.history, extractions.c.project_id == project)
            connection.execute(extractions.delete().where(*asked))
    total = history.estimate(app, project, since)
    if request.confirm:
        history.request(app, project, since)
        with app.db.write() as connection:
            record(connection, project, call.actor, "extract history", count=total.messages)
    return HistoryReply(
        sessions=total.sessions,
        messages=total.messages,
        calls=total.calls,
        input_tokens=total.tokens,
        daily_tokens=app.settings.llm_daily_tokens,
        started=request.confirm,
    )


class MissionRequest(InProject):
    text: str | None = Field(None, max_length=limits.MISSION_CHARS, description="What to look for. Empty clears it.")
    detail: Detail | None = Field(None, description="How much to keep. With off, nothing is sent for extraction.")


class MissionReply(Reply):
    mission: str
    detail: Detail


@operation(command="extract mission", arguments=("text",), people="read")
def extraction_mission(call: Call, request: MissionRequest) -> MissionReply:
    """Show or set what extraction looks for in this project, and how much detail it keeps."""
    project = writable_project(call.app, request)
    with call.app.db.write() as connection:
        before = mission_of(connection, project)
        words = before.words if request.text is None else clean(request.text, call.app.settings).strip()
        detail = request.detail or before.detail
        if (words, detail) != (before.words, before.detail):
            put(connection, missions, project_id=project, mission=words, detail=detail)
            record(connection, project, call.actor, "mission")
    return MissionReply(mission=words, detail=detail)
