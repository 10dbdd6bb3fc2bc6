"""A counter for each project, raised by every write that an index must follow."""

from sqlalchemy import Connection, bindparam, select

from remora.projects.tables import revisions
from remora.store.database import upsert
from remora.store.prepared import Prepared

_CURRENT = Prepared(select(revisions.c.revision, revisions.c.floor).where(revisions.c.project == bindparam("project")))
_RAISE = (
    upsert(revisions)
    .on_conflict_do_update([revisions.c.project], set_={"revision": revisions.c.revision + 1})
    .returning(revisions.c.revision)
)


def current_revision(connection: Connection, project: str) -> int:
    return revision_and_floor(connection, project)[0]


def revision_and_floor(connection: Connection, project: str) -> tuple[int, int]:
    revision, floor = next(iter(_CURRENT.rows(connection, project=project)), (0, 0))
    return revision, floor


def outdate_indexes(connection: Connection, project: str) -> None:
    """For a change that an index cannot follow, or whose traces must not stay in one."""
    connection.execute(revisions.update().filter_by(project=project).values(floor=raise_revision(connection, project)))


def raise_revision(connection: Connection, project: str) -> int:
    return int(connection.execute(_RAISE, {"project": project, "revision": 1}).scalar_one())
