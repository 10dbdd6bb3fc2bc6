"""Attachments as a caller sees them."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, select

from remora import clock
from remora.archive.attachment_tables import attachments
from remora.archive.reading import PAGE_CHARS
from remora.attachments.stored import stored_size
from remora.operation import Call, Model, Reply
from remora.projects.things import Kind, ReadRequest, Ref, register
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.passages import text_of

MediaKind = Literal["image", "file"]


class Attachment(Model):
    id: str
    kind: MediaKind
    name: str
    session: str
    time: datetime
    path: str = Field(description="Where the host keeps it.")
    size: int | None = Field(description="In bytes.")
    sha256: str
    exists: bool
    note: str | None = Field(description="Why its text is not searchable, or not all of it.")
    exported: str | None = Field(None, description="The copy.")
    not_exported: str | None = Field(None, description="Why there is none.")

    def line(self) -> str:
        size = "" if self.size is None else f" {readable_size(self.size)}"
        head = f"- [{self.id} {self.time.date()} {self.kind}{size}] {self.name}"
        if self.exported or self.not_exported:
            return f"{head} → {self.exported or f'not exported: {self.not_exported}'}"
        place = f"{'at' if self.exists else 'MISSING from'} {self.path}"
        return f"{head}\n    {one_line(f'session {self.session}, {place}')}"


def readable_size(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def describe(row: Row[Any], zone: tzinfo) -> Attachment:
    size = stored_size(row.path)
    return Attachment(
        id=row.id,
        kind=row.kind,
        name=row.name,
        session=row.session,
        time=clock.to_datetime(row.time, zone),
        path=row.path,
        size=row.size if size is None else size,
        sha256=row.digest,
        exists=size is not None,
        note="it is waiting to be read" if row.reading == "waiting" else row.note,
    )


def visible(connection: Connection, projects: Sequence[str], *where: ColumnElement[bool]) -> list[Row[Any]]:
    """Newest first. A file that came into a session several times is listed once."""
    query = select(attachments).where(attachments.c.project_id.in_(projects), ~attachments.c.hidden, *where)
    rows = connection.execute(query.order_by(attachments.c.time, attachments.c.name))
    once = {(row.project_id, row.session, row.digest, row.name): row for row in rows}
    return sorted(once.values(), key=lambda row: -row.time)


class AttachmentPage(Reply):
    attachment: Attachment
    text: str
    next_offset: int | None

    def render(self) -> str:
        note = self.attachment.note and f"Its text is missing or incomplete: {self.attachment.note}."
        more = self.next_offset and f"Continues at offset {self.next_offset}."
        return "\n".join(part for part in (self.attachment.line(), note, self.text, more) if part)


def _show(_: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> AttachmentPage:
    """The offset counts characters of the document."""
    text = text_of(connection, row).partition("\n")[2]
    end = request.offset + PAGE_CHARS
    return AttachmentPage(
        attachment=describe(row, zone_of(request.zone)),
        text=text[request.offset : end],
        next_offset=end if end < len(text) else None,
    )


def _copies(connection: Connection, row: Row[Any]) -> list[Ref]:
    """Forgetting a file forgets it wherever in the project it was attached."""
    same = select(attachments.c.id).where(
        attachments.c.project_id == row.project_id, attachments.c.digest == row.digest
    )
    return [Ref(row.project_id, id_) for id_ in connection.scalars(same)]


register(Kind("attachment", attachments, _show, parts=_copies))
