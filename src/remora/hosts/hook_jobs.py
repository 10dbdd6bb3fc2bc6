"""Capture for hooks, through the same reader as an import."""

import json
from pathlib import Path

from sqlalchemy import func, select

from remora import clock
from remora.app import App
from remora.jobs.queue import enqueue, job
from remora.sources.importing import import_archives
from remora.sources.tables import watches
from remora.sources.watching import unasked_since

_READ_AGAIN = "read transcript"
_FLUSH_MILLIS = clock.SECOND


def read_transcript(app: App, host: str, file: Path) -> None:
    """A resumed conversation does not bring in history that the user left out at setup."""
    with app.db.read() as connection:
        since = connection.scalar(select(func.min(watches.c.since)).filter_by(node=app.db.node, host=host))
    if file.is_file():
        import_archives(app, host, file, unasked_since(app, since))


def read_again_soon(app: App, host: str, file: Path) -> None:
    """Claude Code can write a turn's last message just after the hook for its end has run."""
    with app.db.write() as connection:
        enqueue(connection, _READ_AGAIN, json.dumps([host, str(file), clock.now() + _FLUSH_MILLIS]))


@job(_READ_AGAIN, here=True)
def read_again(app: App, key: str) -> float | None:
    host, file, due = json.loads(key)
    if (early := int(due) - clock.now()) > 0:
        return early / clock.SECOND
    read_transcript(app, host, Path(file))
    return None
