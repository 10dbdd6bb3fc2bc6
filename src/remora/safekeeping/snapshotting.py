"""When snapshots are taken."""

import threading

from sqlalchemy import select

from remora.app import App
from remora.store.audit import WHOLE_HOME, record
from remora.store.snapshots import Snapshot, next_id, rotate, save_snapshot, snapshots_in
from remora.store.tables import audit

# Audited, but no change to what is remembered.
_NO_CHANGE = ("export", "lock", "unlock", "set lock", "remove lock", "wrong passphrase")
_LAST_CHANGE = select(audit).where(audit.c.action.not_in(_NO_CHANGE)).order_by(audit.c.id.desc()).limit(1)

handling_snapshots = threading.RLock()
"""Keeps a purge from missing a snapshot that is just being made. Take it before the database's writer."""


def snapshot_before_import(app: App) -> None:
    """One indexed read if nothing has changed since the last snapshot. Call it outside any transaction."""
    snapshot_if_changed(app, "before-import")


def snapshot_if_changed(app: App, reason: str, actor: str = "service") -> Snapshot | None:
    """The snapshot that holds the memory as it is now. None if it is empty, or not this home's alone."""
    if app.db.shared:
        return None
    folder = app.home.snapshots
    with handling_snapshots:
        with app.db.read() as connection:
            last = connection.execute(_LAST_CHANGE).first()
        if last is None:
            return None
        current = [each for each in snapshots_in(folder) if (last.action, last.ref) == ("snapshot", each.id)]
        return current[0] if current else take_snapshot(app, reason, actor)


def take_snapshot(app: App, reason: str, actor: str) -> Snapshot:
    folder = app.home.snapshots
    with handling_snapshots:
        id_ = next_id(folder, reason)
        # The entry comes first: whatever is written during the copy then counts as a change since.
        with app.db.write() as connection:
            record(connection, WHOLE_HOME, actor, "snapshot", id_)
        with app.db.engine.connect() as connection:
            snapshot = save_snapshot(connection, folder, id_)
        rotate(folder)
    return snapshot
