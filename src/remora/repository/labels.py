"""What a commit or a document is called beside a piece of its text."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from remora.documents.tables import documents
from remora.documents.views import label_of
from remora.repository.history import SHORT_HASH
from remora.repository.tables import commits
from remora.search.query import Match

_COMMITS, _DOCUMENTS = (
    select(table.c.id, *table.c[columns]).where(
        table.c.project_id == bindparam("project"), table.c.id.in_(bindparam("ids", expanding=True))
    )
    for table, columns in ((commits, ("hash",)), (documents, ("title", "path", "origin")))
)


def labels_of(connection: Connection, project: str, matches: Iterable[Match]) -> dict[str, str]:
    """Matches of other kinds get none, and cost nothing."""
    kinds = {match.ref: match.kind for match in matches}
    labels: dict[str, str] = {}
    if ids := [ref for ref, kind in kinds.items() if kind == "commit"]:
        rows = connection.execute(_COMMITS, {"project": project, "ids": ids})
        labels |= {row.id: f"commit {row.hash[:SHORT_HASH]}" for row in rows}
    if ids := [ref for ref, kind in kinds.items() if kind == "document"]:
        labels |= {row.id: label_of(row) for row in connection.execute(_DOCUMENTS, {"project": project, "ids": ids})}
    return labels
