"""The only writer of passages. Each change raises the project's revision, which the indexes follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from remora.jobs.queue import enqueue
from remora.projects.revisions import raise_revision
from remora.search.splitting import split
from remora.search.tables import passages, vectors
from remora.store.database import batches

_INSERT = passages.insert()


@dataclass(frozen=True)
class Findable:
    """Something to be found by its text. The fields are those of the passages table."""

    kind: str
    ref: str
    text: str
    time: int
    source_id: str | None = None
    role: str | None = None
    speaker: str | None = None
    valid_from: int | None = None
    valid_to: int | None = None
    known_from: int | None = None
    known_to: int | None = None
    audience: str | None = None
    weight: float = 1.0
    state: str = "live"


def publish(connection: Connection, project: str, things: Sequence[Findable]) -> None:
    rows = [
        {**vars(thing), "part": part, "text": text} for thing in things for part, text in enumerate(split(thing.text))
    ]
    if rows:
        stamp = {"project_id": project, "revision": raise_revision(connection, project)}
        connection.execute(_INSERT, [row | stamp for row in rows])
        enqueue(connection, "embed", project)


def change(connection: Connection, project: str, refs: Iterable[str], **values: Any) -> None:
    """Set the state, the weight or an interval of these things. To change a text, erase it and publish again."""
    for batch in batches(refs):
        update = passages.update().where(*_of(project, batch))
        connection.execute(update.values(**values, revision=raise_revision(connection, project)))
    if values.get("state") == "live":
        enqueue(connection, "embed", project)


def erase(connection: Connection, project: str, refs: Iterable[str]) -> None:
    for batch in batches(refs):
        chosen = select(passages.c.id).where(*_of(project, batch))
        connection.execute(vectors.delete().where(vectors.c.passage_id.in_(chosen)))
        # A negative part frees the ref to be published again.
        change(connection, project, batch, state="erased", text="", speaker=None, source_id=None, part=-passages.c.id)


def texts_of(connection: Connection, project: str, refs: Iterable[str]) -> dict[str, str]:
    """The whole text of each of these things, hidden ones included."""
    parts: dict[str, list[str]] = {}
    for batch in batches(refs):
        query = select(passages.c.ref, passages.c.text).order_by(passages.c.ref, passages.c.part)
        for row in connection.execute(query.where(*_of(project, batch))):
            parts.setdefault(row.ref, []).append(row.text)
    return {ref: "".join(texts) for ref, texts in parts.items()}


def text_of(connection: Connection, row: Row[Any]) -> str:
    """For a row of a thing's own table."""
    return texts_of(connection, row.project_id, [row.id]).get(row.id, "")


def _of(project: str, refs: Sequence[str]) -> tuple[ColumnElement[bool], ...]:
    return passages.c.project_id == project, passages.c.ref.in_(refs), passages.c.part >= 0
