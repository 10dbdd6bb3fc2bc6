"""Connections and transactions, with the same guarantees on either database."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, event
from sqlalchemy.dialects.sqlite import Insert, insert

from remora.errors import Conflict, Invalid
from remora.home import Home
from remora.store.backend import Backend
from remora.store.sharing import node_name
from remora.store.sqlite import SQLite

Item = TypeVar("Item")

ON_CHANGE: dict[Table, Callable[["Database"], None]] = {}
"""What to call after each transaction that wrote to a table."""


def backend_for(home: Home, url: str | None) -> Backend:
    """Not yet connected."""
    scheme, _, rest = url.strip().partition("://") if url else ("sqlite", "", f"/{home.database}")
    if scheme == "sqlite" and rest.startswith("/"):
        return SQLite(home, rest[1:])
    if scheme not in ("postgresql", "postgres"):
        raise Invalid("database_url must begin with postgresql:// or sqlite:///.")
    try:
        from remora.store.postgresql import PostgreSQL
    except ImportError as error:
        raise Invalid('PostgreSQL needs its driver: pip install "remora-memory[postgres]"') from error
    return PostgreSQL(rest)


def as_file(backend: Backend) -> SQLite:
    """Snapshots are files in one home, where a purge on another node could not reach them."""
    if not isinstance(backend, SQLite):
        advice = "Back it up with pg_dump, and go back with pg_restore: see docs/postgresql.md."
        raise Conflict(f"Remora takes and restores no snapshots of PostgreSQL. {advice}", code="no_snapshots")
    return backend


class Database:
    def __init__(self, home: Home, url: str | None = None) -> None:
        self.home = home
        self.backend = backend_for(home, url)
        self.engine = self.backend.engine
        self.shared = self.backend.file is None
        """Whether other nodes may be using it too."""
        self.node = node_name(home) if self.shared else ""
        if self.shared:
            self.engine.update_execution_options(node=self.node)
        self._fences: dict[int, Callable[[Connection], None]] = {}
        # This process's writers queue here, so that none of them meets a lock's timeout.
        self._writer = threading.RLock()
        event.listen(self.engine, "after_execute", _note_change)
        try:
            self.backend.prepare()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        """Every statement inside sees the same committed state."""
        return self.backend.reading()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Do not nest, and call no model inside.

        No other runs meanwhile, in any process.
        """
        callbacks: list[Callable[[], None]] = []
        with self._writer:
            with self.backend.writing() as connection:
                connection.info["after_commit"] = callbacks
                changed = connection.info["changed"] = set()
                if fence := self._fences.get(threading.get_ident()):
                    fence(connection)
                yield connection
            for listener in {ON_CHANGE[table] for table in changed}:
                listener(self)
        for callback in callbacks:
            callback()

    @contextmanager
    def fenced(self, check: Callable[[Connection], None]) -> Iterator[None]:
        """Inside, each write of this thread begins with the check, which may raise."""
        self._fences[threading.get_ident()] = check
        try:
            yield
        finally:
            del self._fences[threading.get_ident()]

    @contextmanager
    def writers_held(self) -> Iterator[None]:
        """Only this thread writes inside. Do not begin it inside a write."""
        with self._writer, self.backend.alone():
            yield

    def check(self) -> None:
        """Raises if the database is damaged."""
        as_file(self.backend).check()

    def replace_with(self, source: Connection) -> None:
        """In one transaction. Serial numbers go on from the highest ever given, so none names two things."""
        with self._writer:
            as_file(self.backend).replace_with(source)

    def scrub(self, patience_seconds: float) -> bool:
        """Clear deleted rows out of the files, as far as the database can. False if a reader would not let go."""
        return self.backend.scrub(self._writer, patience_seconds)

    def close(self) -> None:
        self.engine.dispose()


def _note_change(connection: Connection, statement: Any, *_: Any) -> None:
    if getattr(statement, "is_dml", False) and statement.table in ON_CHANGE:
        connection.info["changed"].add(statement.table)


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
    statement = upsert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return connection.execute(statement, rows).rowcount if rows else 0


def batches(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    """A statement takes only so many parameters."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
