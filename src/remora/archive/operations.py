from datetime import datetime
from typing import Literal

from pydantic import Field

from remora import clock, limits
from remora.archive import reading  # noqa: F401  (registers sessions and messages)
from remora.archive.capture import capture
from remora.archive.transcript import Said, Transcript
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.finding import writable_project
from remora.search.moments import now_for, read_moment


class NewMessage(Model):
    key: Name = Field(description="Unique within the session. A key that is already stored is passed over.")
    role: Literal["user", "assistant", "system", "tool"] = Field(description="System and tool messages are not kept.")
    text: str = Field(description=f"Past {limits.MESSAGE_CHARS:,} characters, the middle is left out.")
    speaker: Name | None = None
    time: Name | None = Field(None, description="When it was said; now if left out. Its offset is the speaker's zone.")


class IngestRequest(InProject):
    session: Name = Field(description="The conversation's id.")
    messages: list[NewMessage] = Field(max_length=limits.MESSAGES_PER_CALL)
    title: Name | None = Field(None, description="The conversation's title.")


class IngestReply(Reply):
    added: int
    capture_off: bool
    waiting: int = Field(0, description="Messages that are kept here until the team's server is back.")


@operation(hosts=True, people="read")
def ingest(call: Call, request: IngestRequest) -> IngestReply:
    """Add messages to a conversation. They are on disk and searchable by keyword when this returns."""
    now = now_for(request)
    said = [
        _said(message, read_moment(f"messages.{index}.time", message.time, now) if message.time else now, request.zone)
        for index, message in enumerate(request.messages)
        if message.role in ("user", "assistant")
    ]
    workspace = call.folder if call.person else request.workspace
    transcript = Transcript(request.session, workspace, request.agent or "api", request.title, messages=said)
    outcome = capture(call.app, transcript, writable_project(call.app, request))
    return IngestReply(added=outcome.added, capture_off=outcome.paused, waiting=outcome.waiting)


def _said(message: NewMessage, moment: datetime, zone: str | None) -> Said:
    # Programs write UTC wherever they are, so only another offset tells the speaker's zone.
    if zone is None and moment.utcoffset():
        zone = moment.isoformat(timespec="minutes")[16:22]
    return Said(message.key, message.role, message.text, clock.to_millis(moment), message.speaker, zone)
