"""Conversations and their messages, a page at a time and word for word."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement, func, select

from remora import clock, limits
from remora.archive.messages import read_messages
from remora.archive.tables import messages, sessions
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.access import readable_projects

_SPEAKER = func.coalesce(messages.c.speaker, messages.c.role)


class Paged(InProject):
    speaker: Name | None = Field(None, description="Only with this speaker, or this role where none is named.")
    limit: int = Field(50, ge=1, le=limits.HITS, description="The most to list.")
    offset: int = Field(0, ge=0, le=2**31, description="How many to pass over.")
    newest_first: bool = Field(False, description="Turn the order round.")


class MessagesRequest(Paged):
    session: Name = Field(description="The conversation's id.")


class WholeMessage(Model):
    id: str
    role: str
    speaker: str | None
    time: datetime
    text: str


class MessagesReply(Reply):
    messages: list[WholeMessage]
    total: int


@operation(hosts=True, people="read")
def list_messages(call: Call, request: MessagesRequest) -> MessagesReply:
    """List a conversation's messages in the order they were said."""
    project = readable_projects(call, request)[0]
    where = [messages.c.session == request.session, *([said_by(request.speaker)] if request.speaker else [])]
    with call.app.db.read() as connection:
        total = connection.execute(select(func.count()).where(*_standing(project), *where)).scalar_one()
        said = read_messages(
            connection, project, *where, offset=request.offset, limit=request.limit, newest_first=request.newest_first
        )
    listed = [
        WholeMessage(id=e.id, role=e.role, speaker=e.speaker, time=clock.to_datetime(e.time), text=e.text) for e in said
    ]
    return MessagesReply(messages=listed, total=total)


class ListedSession(Model):
    id: str
    started: datetime
    updated: datetime


class SessionListReply(Reply):
    sessions: list[ListedSession]
    total: int


@operation(hosts=True, people="read")
def list_sessions(call: Call, request: Paged) -> SessionListReply:
    """List the conversations in the order they began."""
    project = readable_projects(call, request)[0]
    where = [sessions.c.project_id == project, ~sessions.c.hidden, sessions.c.started_at.is_not(None)]
    if request.speaker:
        spoken_in = select(messages.c.session).where(*_standing(project), said_by(request.speaker))
        where.append(sessions.c.id.in_(spoken_in))
    order = [column.desc() if request.newest_first else column for column in sessions.c["started_at", "id"]]
    page = select(sessions).where(*where).order_by(*order).offset(request.offset).limit(request.limit)
    with call.app.db.read() as connection:
        listed = [
            ListedSession(id=e.id, started=clock.to_datetime(e.started_at), updated=clock.to_datetime(e.updated_at))
            for e in connection.execute(page)
        ]
        total = connection.execute(select(func.count()).where(*where)).scalar_one()
    return SessionListReply(sessions=listed, total=total)


class SpeakersReply(Reply):
    speakers: dict[str, datetime] = Field(description="When each first spoke, earliest first.")


@operation(hosts=True, people="read")
def list_speakers(call: Call, request: InProject) -> SpeakersReply:
    """List who has spoken in the project or, given a session, in that conversation."""
    where = _standing(readable_projects(call, request)[0])
    where += [messages.c.session == request.session] if request.session else []
    first = func.min(messages.c.time)
    with call.app.db.read() as connection:
        rows = connection.execute(select(_SPEAKER, first).where(*where).group_by(_SPEAKER).order_by(first, _SPEAKER))
        return SpeakersReply(speakers={name: clock.to_datetime(time) for name, time in rows})


def said_by(speaker: str) -> ColumnElement[bool]:
    return _SPEAKER.in_([speaker])


def _standing(project: str) -> list[ColumnElement[bool]]:
    return [messages.c.project_id == project, ~messages.c.hidden]
