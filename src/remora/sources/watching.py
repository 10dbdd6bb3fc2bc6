"""The folders of archives that make up for whatever live capture missed."""

from pathlib import Path

from remora.app import App
from remora.jobs.queue import enqueue
from remora.sources.tables import watches
from remora.store.database import insert_missing


def watch(app: App, host: str, path: Path, since: int) -> None:
    """Keep up with this folder from now on. One that is watched already keeps its starting time."""
    with app.db.write() as connection:
        row = {"node": app.db.node, "host": host, "path": str(path.resolve()), "since": since}
        insert_missing(connection, watches, [row])
        enqueue(connection, "catch up")
