"""Connections and transactions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, QueuePool, Table, create_engine, event
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlalchemy.exc import DatabaseError

from remora.errors import Invalid, RemoraError
from remora.home import Home
from remora.store.migrate import migrate, outdated_revision
from remora.store.snapshots import save_before_migration

Item = TypeVar("Item")

ON_CHANGE: dict[Table, Callable[["Database"], None]] = {}
"""What to call after each transaction that wrote to a table."""

_BUSY_MILLIS = 60_000


class Damaged(RemoraError):
    code = "damaged"
    status = 503

    def __init__(self, path: Path) -> None:
        super().__init__(f"The database {path} is damaged. See `remora snapshot list` and `remora snapshot restore`.")


def database_path(home: Home, url: str | None) -> Path:
    if url is not None and not url.startswith("sqlite:///"):
        raise Invalid("database_url must begin with sqlite:///; this release has no other database.")
    return Path(url.removeprefix("sqlite:///")) if url else home.database


class Database:
    def __init__(self, home: Home, url: str | None = None) -> None:
        self.home = home
        self.path = database_path(home, url)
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
        event.listen(self.engine, "after_execute", _note_change)
        try:
            with self.engine.connect() as connection:
                if revision := outdated_revision(connection):
                    save_before_migration(connection, home.snapshots, revision)
            with self.write() as connection:
                migrate(connection)
        except BaseException as error:
            self.close()
            if _shows_damage(error):
                raise Damaged(self.path) from None
            raise

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, _BUSY_MILLIS / 1000, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
                "PRAGMA journal_size_limit=16777216; PRAGMA wal_autocheckpoint=4000; PRAGMA recursive_triggers=ON"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every statement inside sees the same committed state."""
        with self.engine.connect() as connection:
            # Straight to the driver: a search opens several of these, and SQLAlchemy's path shows in its time.
            _driver(connection).execute("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. Do not nest, and call no model inside."""
        callbacks: list[Callable[[], None]] = []
        with self._writer, self.engine.connect() as connection:
            connection.info["after_commit"] = callbacks
            changed = connection.info["changed"] = set()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
            for listener in {ON_CHANGE[table] for table in changed}:
                listener(self)
        for callback in callbacks:
            callback()

    def writers_held(self) -> AbstractContextManager[Any]:
        """Only this thread writes inside."""
        return self._writer

    def check(self) -> None:
        """Reads the whole file, and raises if it is damaged."""
        try:
            with self.read() as connection:
                sound = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"
        except DatabaseError as error:
            if not _shows_damage(error):
                raise
            sound = False
        if not sound:
            raise Damaged(self.path)

    def replace_with(self, source: Connection) -> None:
        """In one transaction. Serial numbers go on from the highest ever given, so none names two things."""
        with self._writer, closing(self._connect()) as own:
            for name, last in own.execute("SELECT name, seq FROM sqlite_sequence").fetchall():
                counter = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
                if not source.exec_driver_sql(counter, (last, name)).rowcount:
                    source.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
            _driver(source).backup(own)

    def scrub(self, patience_seconds: float) -> bool:
        """Leave no trace of deleted rows in the file or its log, and give the space back.

        False if a reader would not let go of the old rows.
        """
        with closing(self._connect()) as own:
            own.execute("PRAGMA busy_timeout=50")
            if not self._empty_log(own, patience_seconds):
                return False
            with self._writer:
                own.execute("VACUUM")
            return self._empty_log(own, patience_seconds)

    def _empty_log(self, own: sqlite3.Connection, patience_seconds: float) -> bool:
        deadline = time.monotonic() + patience_seconds
        while True:
            # Writers get their turn between attempts.
            with self._writer:
                busy, *_ = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not busy or time.monotonic() >= deadline:
                return not busy
            time.sleep(0.05)

    def close(self) -> None:
        self.engine.dispose()


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _note_change(connection: Connection, statement: Any, *_: Any) -> None:
    if getattr(statement, "is_dml", False) and statement.table in ON_CHANGE:
        connection.info["changed"].add(statement.table)


def _shows_damage(error: BaseException) -> bool:
    code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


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
