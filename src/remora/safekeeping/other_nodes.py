"""How a purge reaches every node's files: it raises the project's floor, and each home notes the floors it has met.

The note is in the home, beside the files, so it is right for a node that was away or whose disk came from a backup.
"""

import json
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select

from remora.app import App
from remora.files import write_atomic
from remora.jobs.queue import CHORES_DUE
from remora.projects.revisions import outdate_indexes
from remora.projects.tables import revisions
from remora.store.sharing import signal

_FILE = "purges.json"


def announce(connection: Connection, projects: Iterable[str]) -> None:
    for project in projects:
        outdate_indexes(connection, project)
    signal(connection, CHORES_DUE)


def unmet_floors(app: App) -> dict[str, int]:
    with app.db.read() as connection:
        floors = connection.execute(select(revisions.c.project, revisions.c.floor).where(revisions.c.floor > 0)).all()
    met = _met(app)
    return {project: floor for project, floor in floors if met.get(project) != floor}


def note_met(app: App, floors: Mapping[str, int]) -> None:
    write_atomic(app.home.root / _FILE, json.dumps({**_met(app), **floors}))


def _met(app: App) -> dict[str, int]:
    try:
        return dict(json.loads((app.home.root / _FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
