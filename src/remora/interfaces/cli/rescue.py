"""Listing and restoring snapshots when the service cannot open the database."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from filelock import FileLock

from remora.assembly import load_declarations
from remora.errors import RemoraError
from remora.home import Home
from remora.launcher import stop_service
from remora.operation import Reply
from remora.safekeeping.restoring import restore_unopenable
from remora.safekeeping.snapshot_operations import RestoreReply, listed
from remora.settings import load_settings
from remora.store.database import Database
from remora.store.migrate import NewerFormat
from remora.store.sqlite import Damaged
from remora.store.troubles import Missing, require_database

_LOCK_SECONDS = 30


def without_service(home: Home, name: str, fields: Mapping[str, Any], failure: RemoraError) -> Reply:
    """Raises `failure` again if the database is not what is wrong."""
    if name == "list_snapshots":
        return listed(home)
    load_declarations()
    url = load_settings(home).database_url
    stop_service(home)
    with FileLock(home.lock, timeout=_LOCK_SECONDS, mode=0o600):
        try:
            if url is None:
                require_database(home)
            with closing(Database(home, url)) as db:
                db.check()
        except (Damaged, Missing, NewerFormat):
            snapshot, aside = restore_unopenable(home, url, fields["id"])
            return RestoreReply(restored=snapshot.id, set_aside=str(aside))
    raise failure
