"""Connections and transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, QueuePool, Table, create_engine
from sqlalchemy.dialects.sqlite import Insert, insert

from remora.errors import Invalid
from remora.home import Home
from remora.store.migrate import migrate

Item = TypeVar("Item")


class Database:
    def __init__(self, home: Home, url: str | None = None) -> None:
        if url is not None and not url.startswith("sqlite:///"):
            raise Invalid("database_url must begin with sqlite:///; this release has no other database.")
        self.path = Path(url.removeprefix("sqlite:///")) if url else home.database
        self.path.touch(mode=0o600)
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        # Writers queue here, so that none of them meets SQLite's busy timeout.
        self._writer = threading.RLock()
        with self.write() as connection:
            migrate(connection)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
            "PRAGMA journal_size_limit=16777216; PRAGMA wal_autocheckpoint=4000"
        )
        return connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every statement inside sees the same committed state."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Do not nest, and call no model inside."""
        callbacks: list[Callable[[], None]] = []
        with self._writer, self.engine.connect() as connection:
            connection.info["after_commit"] = callbacks
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
        for callback in callbacks:
            callback()

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its log, and give the space back."""
        with self._writer, self.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def after_commit(connection: Connection, callback: Callable[[], None]) -> None:
    connection.info["after_commit"].append(callback)


def upsert(table: Table) -> Insert:
    """An insert that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return insert(table)


def put(connection: Connection, table: Table, **values: Any) -> None:
    """Insert a row, or set these values in the row with the same primary key."""
    connection.execute(upsert(table).values(values).on_conflict_do_update(list(table.primary_key), set_=values))


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> int:
    """Insert the rows whose keys are new, and count them."""
    return connection.execute(upsert(table).on_conflict_do_nothing(), rows).rowcount if rows else 0


def batches(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    """A statement takes only so many parameters."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
