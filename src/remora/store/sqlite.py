"""SQLite: one file, which one service has to itself."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import cast

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DatabaseError

from remora.errors import RemoraError
from remora.home import Home
from remora.store.backend import Turn
from remora.store.migrate import migrate, outdated_revision
from remora.store.snapshots import save_before_migration

_BUSY_MILLIS = 60_000


class Damaged(RemoraError):
    code = "damaged"
    status = 503

    def __init__(self, path: Path) -> None:
        super().__init__(f"The database {path} is damaged. See `remora snapshot list` and `remora snapshot restore`.")


class SQLite:
    beyond_reach = None

    def __init__(self, home: Home, path: str) -> None:
        self._home = home
        self.file = Path(path)
        self.place = path
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=8,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def prepare(self) -> None:
        self.file.touch(mode=0o600)
        try:
            with self.engine.connect() as connection:
                if revision := outdated_revision(connection):
                    save_before_migration(connection, self._home.snapshots, revision)
            with self.writing() as connection:
                migrate(connection)
        except (DatabaseError, sqlite3.DatabaseError) as error:
            if shows_damage(error):
                raise Damaged(self.file) from None
            raise

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.file, _BUSY_MILLIS / 1000, isolation_level=None, check_same_thread=False)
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
    def reading(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            # Straight to the driver: a search opens several of these, and SQLAlchemy's path shows in its time.
            _driver(connection).execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def alone(self) -> Turn:
        return nullcontext()

    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.file, Path(f"{self.file}-wal")) if file.exists())

    def check(self) -> None:
        """Reads the whole file, and raises if it is damaged."""
        try:
            with self.reading() as connection:
                sound = is_sound(connection)
        except DatabaseError as error:
            if not shows_damage(error):
                raise
            sound = False
        if not sound:
            raise Damaged(self.file)

    def replace_with(self, source: Connection) -> None:
        with closing(self._connect()) as own:
            for name, last in own.execute("SELECT name, seq FROM sqlite_sequence").fetchall():
                counter = "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?"
                if not source.exec_driver_sql(counter, (last, name)).rowcount:
                    source.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
            _driver(source).backup(own)

    def scrub(self, writer: Turn, patience_seconds: float) -> bool:
        """Leave no trace of deleted rows in the file or its log, and give the space back.

        False if a reader would not let go of the old rows.
        """
        with closing(self._connect()) as own:
            own.execute("PRAGMA busy_timeout=50")
            if not _empty_log(own, writer, patience_seconds):
                return False
            with writer:
                own.execute("VACUUM")
            return _empty_log(own, writer, patience_seconds)


def _empty_log(own: sqlite3.Connection, writer: Turn, patience_seconds: float) -> bool:
    deadline = time.monotonic() + patience_seconds
    while True:
        # Writers get their turn between attempts.
        with writer:
            busy, *_ = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if not busy or time.monotonic() >= deadline:
            return not busy
        time.sleep(0.05)


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def is_sound(connection: Connection) -> bool:
    return connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"


def shows_damage(error: BaseException) -> bool:
    code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
