"""The folders of archives that make up for whatever live capture missed."""

from pathlib import Path

from sqlalchemy import Connection

from remora import clock
from remora.app import App
from remora.jobs.queue import enqueue
from remora.sources.tables import archives, watches
from remora.store.database import insert_missing


def watch(app: App, host: str, path: Path, since: int) -> None:
    """Keep up with this folder from now on. One that is watched already keeps its starting time."""
    with app.db.write() as connection:
        row = {"node": app.db.node, "host": host, "path": str(path.resolve()), "since": since}
        insert_missing(connection, watches, [row])
        enqueue(connection, "catch up")


def begin_afresh(app: App, connection: Connection) -> None:
    """Memory has moved. It gets what is said from now on, and an import reads everything for it."""
    connection.execute(watches.update().filter_by(node=app.db.node).values(since=clock.now()))
    connection.execute(archives.delete())


def unasked_since(app: App, since: int | None) -> int:
    """A server gets nothing from before the login unless the user imports it."""
    return max(since or 0, login.since if (login := app.login) else 0)
