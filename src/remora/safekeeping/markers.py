"""Makes rows that came from elsewhere, by a merge, an import or a restore, obey the markers that are here."""

from sqlalchemy import Connection, select

from remora.archive.tables import messages, sessions
from remora.projects.tables import exclusions, forgettings
from remora.projects.things import KINDS, Ref
from remora.safekeeping.hiding import set_hidden
from remora.safekeeping.purging import remove


def obey_markers(connection: Connection, project: str) -> None:
    for table in (kind.table for kind in KINDS.values()):
        marked = select(table.c.id).where(table.c.project_id == project)
        purged = marked.join(exclusions, (exclusions.c.project_id == project) & (exclusions.c.ref == table.c.id))
        # A purged session may have gone on since.
        if table is sessions:
            later = select(messages.c.id).where(messages.c.project_id == project, messages.c.session == sessions.c.id)
            purged = purged.where(~later.where(messages.c.time > exclusions.c.time).exists())
        remove(connection, [Ref(project, id_) for id_ in connection.scalars(purged)])
        forgotten = select(forgettings.c.ref).where(forgettings.c.project_id == project)
        set_hidden(
            connection,
            project,
            connection.scalars(marked.where(~table.c.hidden, table.c.id.in_(forgotten))).all(),
            True,
        )
