"""How far each repository has been read."""

import threading
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Row, func, select

from remora import clock
from remora.app import App
from remora.documents.tables import documents
from remora.repository.git import Git
from remora.repository.history import SHORT_HASH
from remora.repository.tables import commits, syncs
from remora.store.database import put


class Turns:
    """A command and a job must not do the same work on a project at once."""

    def __init__(self, _: App) -> None:
        self.locks: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)


def state_of(connection: Connection, project: str, git: Git) -> dict[str, Any]:
    row = connection.execute(select(syncs).filter_by(project_id=project, repository=git.repository)).first()
    return row._asdict() if row else dict.fromkeys(syncs.c.keys())


def note_state(connection: Connection, project: str, git: Git, **values: Any) -> None:
    put(connection, syncs, project_id=project, repository=git.repository, checkout=str(git.top), **values)


def states_of(connection: Connection, project: str) -> list[Row[Any]]:
    """The one that was read last comes first."""
    return list(connection.execute(select(syncs).filter_by(project_id=project).order_by(syncs.c.synced_at.desc())))


def holdings(connection: Connection, project: str) -> tuple[int, int]:
    """How many commits, and how many of the repository's own docs."""
    count = select(func.count())
    docs = count.select_from(documents).filter_by(project_id=project, hidden=False)
    return (
        connection.scalar(count.select_from(commits).filter_by(project_id=project, hidden=False)) or 0,
        connection.scalar(docs.where(documents.c.repository.is_not(None))) or 0,
    )


def progress_of(app: App, project: str | None) -> str | None:
    """A line for status. None for a project in which no repository has been seen."""
    if busy := app.activity.get(f"history {project}"):
        return busy
    with app.db.read() as connection:
        states = [each for each in states_of(connection, project or "") if each.synced_at or each.problem]
        if not states:
            return None
        state, (stored, docs) = states[0], holdings(connection, states[0].project_id)
    if state.problem:
        return f"not in sync: {state.problem}"
    at = f" at {state.head[:SHORT_HASH]}" if state.head else ""
    since = clock.to_datetime(state.synced_at)
    return f"{stored:,} commits and {docs:,} docs, in sync{at} since {since:%Y-%m-%d %H:%M} UTC"
