"""What nodes on one database need beyond transactions. A node is a home; on SQLite there is one, with no name."""

import logging
import selectors
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import BigInteger, Connection, cast, extract, func, select

from remora.files import write_atomic
from remora.home import Home
from remora.store.ids import new_id

if TYPE_CHECKING:
    from remora.store.database import Database

log = logging.getLogger(__name__)

SERVER_TIME = cast(extract("epoch", func.clock_timestamp()) * 1000, BigInteger)
"""Milliseconds by the one clock that all nodes share."""

_CHANNEL = "remora"
_QUIET_SECONDS = 60.0
_RECONNECT_SECONDS = 1.0

_turns: defaultdict[tuple["Database", str], threading.Lock] = defaultdict(threading.Lock)


def node_name(home: Home) -> str:
    file = home.root / "node"
    if not file.exists():
        write_atomic(file, new_id("node"))
    return file.read_text(encoding="utf-8").strip()


def node_of(connection: Connection) -> str:
    return str(connection.get_execution_options().get("node", ""))


def aside(db: "Database") -> Connection:
    """On PostgreSQL, each statement commits by itself and waits for no writer. Not for anything that is remembered."""
    return db.engine.connect()


@contextmanager
def turn(db: "Database", name: str) -> Iterator[None]:
    """One at a time among all threads of all nodes. A node that dies loses its turn."""
    with _turns[db, name]:
        if not db.shared:
            yield
            return
        with _own_session(db) as connection:
            connection.exec_driver_sql("SET lock_timeout = 0")
            connection.execute(select(func.pg_advisory_lock(func.hashtext(_CHANNEL), func.hashtext(name))))
            yield


@contextmanager
def _own_session(db: "Database") -> Iterator[Connection]:
    """It is closed afterwards, which ends its locks and subscriptions and cannot fail as a statement could."""
    with aside(db) as connection:
        try:
            yield connection
        finally:
            connection.invalidate()


def signal(connection: Connection, word: str) -> None:
    """Tells the nodes that listen, once the transaction commits."""
    if node_of(connection):
        connection.execute(select(func.pg_notify(_CHANNEL, word)))


def listen(db: "Database", hear: Callable[[str | None], None], stopping: threading.Event) -> None:
    """Hears None whenever a signal may have been missed. After `stopping` is set, any signal ends it."""
    failing = False
    while not stopping.is_set():
        try:
            with _own_session(db) as connection:
                failing = False
                _relay(connection.connection.driver_connection, hear, stopping)
        except Exception as error:
            if not failing:
                log.warning("Out of touch with the database (%s); trying again", type(error).__name__)
            failing = True
            stopping.wait(_RECONNECT_SECONDS)


def _relay(driver: Any, hear: Callable[[str | None], None], stopping: threading.Event) -> None:
    driver.execute(f"LISTEN {_CHANNEL}")
    hear(None)
    # The driver's own wait wakes ten times a second.
    with selectors.DefaultSelector() as selector:
        selector.register(driver.fileno(), selectors.EVENT_READ)
        while not stopping.is_set():
            if not selector.select(_QUIET_SECONDS):
                driver.execute("SELECT 1")
            for notice in driver.notifies(timeout=0):
                hear(notice.payload)
