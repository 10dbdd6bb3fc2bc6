"""Documents and their jobs as callers see them."""

from collections.abc import Sequence, Set
from datetime import datetime, tzinfo
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, Row, select

from remora import clock
from remora.archive.reading import PAGE_CHARS
from remora.documents.keeping import Origin
from remora.documents.tables import documents, intakes
from remora.operation import Call, Model, Reply
from remora.projects.things import Kind, ReadRequest, Ref, register
from remora.search.dates import zone_of
from remora.search.passages import text_of

_WHENCE = {"user": "", "agent": " stored by an agent", "repository": "", "survey": " from the survey"}


def label_of(row: Row[Any]) -> str:
    where = f" {row.path}" if row.path and not row.path.endswith(row.title) else ""
    return f'document "{row.title[:80] if where or not row.path else row.path}"{where}{_WHENCE[row.origin]}'


class DocumentView(Model):
    id: str
    title: str
    path: str | None
    tags: list[str]
    origin: Origin
    time: datetime
    note: str | None = Field(description="Why it is not whole.")
    label: str

    @classmethod
    def of(cls, row: Row[Any], zone: tzinfo) -> "DocumentView":
        values = {name: getattr(row, name) for name in ("id", "title", "path", "tags", "origin", "note")}
        return cls(**values, time=clock.to_datetime(row.time, zone), label=label_of(row))

    def line(self) -> str:
        notes = [f"tags: {', '.join(self.tags)}"] * bool(self.tags) + [self.note] * bool(self.note)
        return f"- [{self.id} {self.time.date()}] {'; '.join([self.label, *map(str, notes)])}"


class DocumentPage(Reply):
    document: DocumentView
    text: str
    next_offset: int | None

    def render(self) -> str:
        more = "" if self.next_offset is None else f"\nContinues at offset {self.next_offset}."
        return f"{self.document.line()}\n{self.text}{more}"


class JobView(Reply):
    id: str
    document: str
    state: Literal["waiting", "done", "failed"]
    outcome: Literal["added", "replaced", "unchanged"] | None
    note: str | None = Field(description="Why it failed, or read only a part.")

    @classmethod
    def of(cls, row: Row[Any]) -> "JobView":
        done = row.state not in ("waiting", "failed")
        state, outcome = ("done", row.state) if done else (row.state, None)
        return cls(id=row.id, document=row.ref, state=state, outcome=outcome, note=row.note)

    def render(self) -> str:
        if self.state == "waiting":
            return f"Document {self.document} is being read. Read the id {self.id} for the job's state."
        if self.state == "failed":
            return f"Job {self.id} failed: {self.note}"
        return f"Job {self.id} is done: document {self.document} {self.outcome}{f'; {self.note}' if self.note else ''}."


def tagged(connection: Connection, projects: Sequence[str], tags: Set[str]) -> list[Row[Any]]:
    """The documents that have all these tags, newest first."""
    query = select(documents).where(documents.c.project_id.in_(projects), ~documents.c.hidden)
    rows = connection.execute(query.order_by(documents.c.time.desc(), documents.c.id))
    return [row for row in rows if tags <= set(row.tags)]


def page_of(connection: Connection, row: Row[Any], offset: int) -> dict[str, Any]:
    text, end = text_of(connection, row), offset + PAGE_CHARS
    return {"text": text[offset:end], "next_offset": end if end < len(text) else None}


def _show(_: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> DocumentPage:
    return DocumentPage(
        document=DocumentView.of(row, zone_of(request.zone)), **page_of(connection, row, request.offset)
    )


register(
    Kind(
        "document",
        documents,
        _show,
        # The marker on its digest keeps the same text out under another name.
        parts=lambda _, row: [Ref(row.project_id, row.digest)],
        words=text_of,
        from_user=lambda _, row: row.origin != "agent",
    )
)
register(Kind("job", intakes, lambda _call, _connection, row, _request: JobView.of(row)))
