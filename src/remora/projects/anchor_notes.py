"""What to say beside a memory whose code has moved on."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, and_, bindparam, or_, select

from remora.projects.anchor_tables import anchors
from remora.store.database import batches

ANCHORED_KINDS = ("fact", "rule", "page")
_NAMED = 3

GONE = and_(anchors.c.gone_at.is_not(None), ~anchors.c.dismissed)
_RENAMED = or_(
    anchors.c.symbol != anchors.c.name, and_(anchors.c.symbol.is_(None), anchors.c.path != anchors.c.first_path)
)
_CHANGED = (
    select(*anchors.c["ref", "name", "path", "symbol", "gone_at"])
    .where(anchors.c.project_id.in_(bindparam("projects", expanding=True)))
    .where(anchors.c.ref.in_(bindparam("refs", expanding=True)), or_(GONE, and_(_RENAMED, anchors.c.gone_at.is_(None))))
)


class AnchorNote(NamedTuple):
    text: str
    stale: bool
    """Something that it names is gone, and not just renamed."""


def anchor_notes(connection: Connection, projects: Sequence[str], ids: Iterable[str]) -> dict[str, AnchorNote]:
    """Only for those of `ids` that need one."""
    changed: dict[str, list[Row[Any]]] = {}
    for batch in batches(ids):
        for row in connection.execute(_CHANGED, {"projects": list(projects), "refs": batch}):
            changed.setdefault(row.ref, []).append(row)
    return {ref: _note(sorted(rows, key=lambda row: row.name)) for ref, rows in changed.items()}


def _note(rows: list[Row[Any]]) -> AnchorNote:
    gone = [row.name for row in rows if row.gone_at is not None]
    parts = [f"{row.name} is now {row.symbol or row.path}" for row in rows if row.gone_at is None][:_NAMED]
    if gone:
        more = f" and {len(gone) - _NAMED} more" if len(gone) > _NAMED else ""
        parts.insert(0, f"possibly stale: {', '.join(gone[:_NAMED])}{more} {'are' if gone[1:] else 'is'} gone")
    return AnchorNote(" ".join("; ".join(parts).split()), bool(gone))
