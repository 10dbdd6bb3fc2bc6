import os
from pathlib import Path

from sqlalchemy import select

from remora.app import App
from remora.jobs.queue import job
from remora.sources.importing import import_archives
from remora.sources.tables import watches
from remora.sources.watching import unasked_since

_EVERY_SECONDS = 300


@job("catch up", at_start=True, here=True)
def catch_up(app: App, _: str) -> float | None:
    with app.db.read() as connection:
        watched = connection.execute(select(watches).filter_by(node=app.db.node)).all()
    for each in watched:
        if os.path.exists(each.path):  # noqa: PTH110  (Path.exists raises for a folder out of reach)
            import_archives(app, each.host, Path(each.path), unasked_since(app, each.since))
    return _EVERY_SECONDS if watched else None
