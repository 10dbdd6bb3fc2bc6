"""Brings a database to this release's schema, all or nothing."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from remora.errors import Conflict
from remora.store.schema import metadata

MIGRATIONS = Path(__file__).with_name("migrations")

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class NewerFormat(Conflict):
    code = "newer_format"


def known_revisions() -> list[str]:
    """Oldest first. Read from the file names, so that an ordinary start need not import Alembic."""
    return sorted(file.name[:4] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    return connection.scalar(select(_version)) if inspect(connection).has_table(_version.name) else None


def outdated_revision(connection: Connection) -> str | None:
    """The database's format, if this release has a later one."""
    current = revision_of(connection)
    return current if current in known_revisions()[:-1] else None


def is_current(connection: Connection) -> bool:
    return revision_of(connection) == known_revisions()[-1]


def migrate(connection: Connection) -> None:
    revisions = known_revisions()
    current = revision_of(connection)
    if current is None:
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=revisions[-1]))
    elif current not in revisions:
        raise NewerFormat(f"This memory was written by a newer Remora (format {current}). Upgrade Remora to open it.")
    elif current != revisions[-1]:
        upgrade(connection)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
