"""Text-free markers for what must never come in, or come back."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from remora import clock
from remora.projects.tables import exclusions, forgettings
from remora.store.database import batches, upsert

WHOLE_PROJECT = "*"
PURGED = "[purged]"
"""Stands where a purge cut words out of a text."""

_AMONG = select(exclusions.c.ref, exclusions.c.time).where(
    exclusions.c.project_id == bindparam("project"), exclusions.c.ref.in_(bindparam("refs", expanding=True))
)


def exclude(connection: Connection, project: str, refs: Iterable[str]) -> None:
    now = clock.now()
    if rows := [{"project_id": project, "ref": ref, "time": now} for ref in refs]:
        connection.execute(
            upsert(exclusions).on_conflict_do_update(list(exclusions.primary_key), set_={"time": now}), rows
        )


def excluded(connection: Connection, project: str, refs: Iterable[str]) -> dict[str, int]:
    """Those of `refs` that are marked, with the time of the marker."""
    return {
        row.ref: row.time
        for batch in batches(refs)
        for row in connection.execute(_AMONG, {"project": project, "refs": batch})
    }


def purged_until(connection: Connection, project: str) -> int:
    """When the whole project was last purged, or 0."""
    return excluded(connection, project, [WHOLE_PROJECT]).get(WHOLE_PROJECT, 0)


def forgotten(connection: Connection, project: str, ids: Iterable[str]) -> set[str]:
    query = select(forgettings.c.ref).where(forgettings.c.project_id == project)
    return {ref for batch in batches(ids) for ref in connection.scalars(query.where(forgettings.c.ref.in_(batch)))}
