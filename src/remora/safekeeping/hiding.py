"""Forgetting, which hides, and undoing it."""

from collections.abc import Iterable

from sqlalchemy import Connection, false, select

from remora import clock
from remora.projects.tables import forgettings
from remora.projects.things import KINDS, Ref
from remora.safekeeping.reach import by_project
from remora.search.passages import change
from remora.store.database import batches, insert_missing


def hide(connection: Connection, cause: str, refs: Iterable[Ref]) -> None:
    for project, ids in by_project(refs).items():
        marker = {"project_id": project, "cause": cause, "time": clock.now()}
        insert_missing(connection, forgettings, [marker | {"ref": id_} for id_ in ids])
        set_hidden(connection, project, ids, True)


def unhide(connection: Connection, projects: list[str], cause: str) -> int:
    """Bring back what this forgetting hid, unless another one hides it too."""
    caused = (forgettings.c.cause == cause, forgettings.c.project_id.in_(projects))
    refs = [Ref(*row) for row in connection.execute(select(forgettings.c.project_id, forgettings.c.ref).where(*caused))]
    connection.execute(forgettings.delete().where(*caused))
    restored = 0
    for project, ids in by_project(refs).items():
        free = set(ids) - set(connection.scalars(select(forgettings.c.ref).where(forgettings.c.project_id == project)))
        set_hidden(connection, project, free, False)
        restored += len(free)
    return restored


def set_hidden(connection: Connection, project: str, ids: Iterable[str], hidden: bool) -> None:
    for batch in batches(ids):
        for table in (kind.table for kind in KINDS.values()):
            update = table.update().where(table.c.project_id == project, table.c.id.in_(batch)).values(hidden=hidden)
            rows = connection.execute(update.returning(table.c.id, table.c.get("archived", false()))).all()
            for archived in (False, True):
                state = "hidden" if hidden else "archived" if archived else "live"
                change(connection, project, [id_ for id_, was in rows if was == archived], state=state)
