"""Reading a session a page at a time, or the stretch around one message."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, select, tuple_

from remora import clock
from remora.archive.attachment_tables import attachments
from remora.archive.headings import AttachmentName, attached_line, headings_of
from remora.archive.messages import Message, read_messages
from remora.archive.sessions import session_row
from remora.archive.tables import messages, sessions
from remora.operation import Call, Model, Reply
from remora.projects.things import Kind, ReadRequest, Ref, register
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.passages import text_of

PAGE_CHARS = 12_000
_PAGE_MESSAGES = 200
_MESSAGE_CHARS = 2_000
_AROUND = 2
_NAMES_SHOWN = 20


class MessageView(Model):
    id: str
    role: str
    speaker: str | None
    time: datetime
    text: str
    whole: bool


class SessionPage(Reply):
    session: str
    title: str
    attachments: list[AttachmentName] = Field([])
    messages: list[MessageView]
    next_offset: int | None

    def render(self) -> str:
        lines = [one_line(f"Session {self.session}: {self.title}" if self.title else f"Session {self.session}")]
        if self.attachments:
            lines.append(attached_line(self.attachments, _NAMES_SHOWN))
        for each in self.messages:
            text = each.text.replace("\n", "\n  ") + ("" if each.whole else "… (read its id for more)")
            lines.append(f"- [{each.id} {each.time:%Y-%m-%d %H:%M} {one_line(each.speaker or each.role)}] {text}")
        return "\n".join(lines if self.next_offset is None else [*lines, f"Continues at offset {self.next_offset}."])


def _view(message: Message, request: ReadRequest, start: int, chars: int) -> MessageView:
    return MessageView(
        id=message.id,
        role=message.role,
        speaker=message.speaker,
        time=clock.to_datetime(message.time, zone_of(request.zone)),
        text=message.text[start : start + chars],
        whole=start + chars >= len(message.text),
    )


def _show_session(_: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> SessionPage:
    """The offset counts messages."""
    said = read_messages(
        connection, row.project_id, messages.c.session == row.id, offset=request.offset, limit=_PAGE_MESSAGES + 1
    )
    page: list[MessageView] = []
    room = PAGE_CHARS
    for message in said[:_PAGE_MESSAGES]:
        room -= min(len(message.text), _MESSAGE_CHARS) + 50
        if room < 0:
            break
        page.append(_view(message, request, 0, _MESSAGE_CHARS))
    more = request.offset + len(page) if len(page) < len(said) else None
    [heading] = headings_of(connection, [row])
    attached = [] if request.offset else heading.attachments
    return SessionPage(session=row.id, title=heading.title, attachments=attached, messages=page, next_offset=more)


def _show_message(_: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> SessionPage:
    """The offset counts characters of the message. Its neighbours come with the first page."""
    project, here = row.project_id, messages.c.session == row.session
    order, place = tuple_(messages.c.time, messages.c.position), (row.time, row.position)
    around = 0 if request.offset else _AROUND
    before = read_messages(connection, project, here, order < place, newest_first=True, limit=around)
    message, *after = read_messages(connection, project, here, order >= place, limit=around + 1)
    chars = PAGE_CHARS * 2 // 3
    own = _view(message, request, request.offset, chars)
    earlier, later = ([_view(each, request, 0, PAGE_CHARS // 12) for each in side] for side in (before[::-1], after))
    session = session_row(connection, project, row.session)
    return SessionPage(
        session=row.session,
        title=headings_of(connection, [session])[0].title if session else "",
        messages=[*earlier, own, *later],
        next_offset=None if own.whole else request.offset + chars,
    )


def _parts_of(connection: Connection, row: Row[Any]) -> list[Ref]:
    queries = (
        select(table.c.id).where(table.c.project_id == row.project_id, table.c.session == row.id)
        for table in (messages, attachments)
    )
    return [Ref(row.project_id, id_) for query in queries for id_ in connection.scalars(query)]


register(Kind("session", sessions, _show_session, parts=_parts_of))
register(Kind("message", messages, _show_message, words=text_of, from_user=lambda _, row: bool(row.role == "user")))
