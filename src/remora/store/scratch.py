"""A database to prepare things in. SQLite keeps it in a nameless file, which even a crash does not leave behind."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine

from remora.store.migrate import migrate


@contextmanager
def scratch(copy_of: Path | None = None) -> Iterator[Connection]:
    """Empty, or a copy of a database file, in this release's format. Each statement commits by itself."""
    with closing(sqlite3.connect("", isolation_level=None)) as raw:
        if copy_of is not None:
            with closing(sqlite3.connect(copy_of)) as source:
                source.backup(raw)
        raw.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-32000")
        engine = create_engine("sqlite://", creator=lambda: raw, poolclass=NullPool, hide_parameters=True)
        with engine.connect() as connection:
            # What is asked for after a commit concerns the live database alone.
            connection.info["after_commit"] = []
            migrate(connection)
            yield connection
