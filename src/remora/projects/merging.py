"""Moving everything from one project into another."""

from sqlalchemy import Connection, Table, exists

from remora.projects.exclusions import WHOLE_PROJECT
from remora.projects.revisions import raise_revision
from remora.projects.tables import aliases, exclusions, projects
from remora.store.database import insert_missing
from remora.store.schema import metadata


def move_rows(connection: Connection, source: str, target: str) -> None:
    """Where both projects hold the same thing, the target's copy stays."""
    revision = raise_revision(connection, target)
    # The source's purge must not keep the target's own history out.
    connection.execute(exclusions.delete().where(exclusions.c.project_id == source, exclusions.c.ref == WHOLE_PROJECT))
    for table in metadata.tables.values():
        if "project_id" in table.c:
            own = table.c.project_id == source
            if (key := _key_within_project(table)) is not None:
                twin = table.alias()
                same = exists().where(twin.c.project_id == target, *(twin.c[name] == table.c[name] for name in key))
                connection.execute(table.delete().where(own, same))
            stamp = {"revision": revision} if "revision" in table.c else {}
            connection.execute(table.update().where(own).values(project_id=target, **stamp))
    insert_missing(connection, aliases, [{"alias": source, "project_id": target}])
    connection.execute(projects.delete().where(projects.c.id == source))


def _key_within_project(table: Table) -> list[str] | None:
    """Empty for a table with one row a project."""
    keys = [table.primary_key.columns, *(index.columns for index in table.indexes if index.unique)]
    return next(
        ([column.name for column in key if column.name != "project_id"] for key in keys if "project_id" in key), None
    )
