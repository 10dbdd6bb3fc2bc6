"""A document's id comes from its title or path, which two projects can share for different texts."""

from sqlalchemy import Connection, select

from remora.documents.tables import documents
from remora.projects.tables import forgettings
from remora.store.ids import derived_id
from remora.store.schema import metadata


def set_apart(connection: Connection, source: str, target: str) -> None:
    """Give another id to each that someone stored and a merge would drop. The survey reads its own again."""
    twin = documents.alias()
    differs = (twin.c.project_id == target) & (twin.c.id == documents.c.id) & (twin.c.digest != documents.c.digest)
    stored = (documents.c.project_id == source, documents.c.origin.in_(("user", "agent")))
    naming = [table.c.ref for table in metadata.tables.values() if "ref" in table.c and "project_id" in table.c]
    for old, digest in connection.execute(
        select(*documents.c["id", "digest"]).join(twin, differs).where(*stored)
    ).all():
        for column in (documents.c.id, forgettings.c.cause, *naming):
            renamed = column.table.update().where(column.table.c.project_id == source, column == old)
            connection.execute(renamed.values({column: derived_id("d", old, digest)}))
