"""A thing's passages and vectors as one record, free of the numbers that they have in this home."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, select

from remora.projects.revisions import current_revision
from remora.search.passages import Findable, publish
from remora.search.splitting import split
from remora.search.tables import passages, vectors

Record = dict[str, Any]

COLUMNS = ["project_id", *(field.name for field in fields(Findable))]

_WITH_VECTORS = (
    select(*(passages.c[name] for name in COLUMNS), vectors.c.model, vectors.c.data)
    .outerjoin(vectors, vectors.c.passage_id == passages.c.id)
    .where(passages.c.part >= 0)
    .order_by(passages.c.ref, passages.c.part)
)


def read_texts(connection: Connection, project: str, refs: Sequence[str] | None = None) -> Iterator[Record]:
    query = _WITH_VECTORS.where(passages.c.project_id == project)
    rows = connection.execute(query if refs is None else query.where(passages.c.ref.in_(refs)))
    for _, group in groupby(rows, lambda row: row.ref):
        parts = list(group)
        embedded = [row.model and {"model": row.model, "data": b64encode(row.data).decode()} for row in parts]
        whole = {"text": "".join(row.text for row in parts), "vectors": embedded if any(embedded) else []}
        yield dict(zip(COLUMNS, parts[0], strict=False)) | whole


def write_texts(connection: Connection, records: Sequence[Record]) -> None:
    """The things must have no passages yet."""
    grouped = defaultdict(list)
    for each in records:
        grouped[each["project_id"]].append(each)
    for project, group in grouped.items():
        publish(connection, project, [Findable(**{name: each[name] for name in COLUMNS[1:]}) for each in group])
        embedded = {
            (each["ref"], part): vector
            for each in group
            if each["vectors"] and len(each["vectors"]) == len(split(each["text"]))
            for part, vector in enumerate(each["vectors"])
            if vector
        }
        if embedded:
            stamp = {"project_id": project, "revision": current_revision(connection, project)}
            new = connection.execute(select(passages.c.id, passages.c.ref, passages.c.part).filter_by(**stamp))
            rows = [
                {"passage_id": id_, "model": vector["model"], "data": b64decode(vector["data"])} | stamp
                for id_, ref, part in new
                if (vector := embedded.get((ref, part)))
            ]
            connection.execute(vectors.insert(), rows)
