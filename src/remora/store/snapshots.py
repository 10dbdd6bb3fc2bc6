"""Snapshot files. Each is a whole database, and its name holds its SHA-256, so the two cannot come apart."""

import hashlib
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from remora import clock
from remora.errors import Conflict, NotFound
from remora.files import remove, replace
from remora.store.drafts import drafting

ROTATING = 5
BEFORE_MIGRATION = "before-migration"

_TIME = "%Y%m%d-%H%M%S"
_NAME = re.compile(r"(\d{8}-\d{6}-\d{3}-[a-z0-9-]+)\.([0-9a-f]{64})\.db")


@dataclass(frozen=True)
class Snapshot:
    id: str
    sha256: str
    file: Path

    @property
    def time(self) -> int:
        return clock.to_millis(datetime.strptime(self.id[:15], _TIME).replace(tzinfo=UTC)) + int(self.id[16:19])

    @property
    def reason(self) -> str:
        return self.id[20:]

    def intact(self) -> bool:
        return _digest(self.file) == self.sha256


def snapshots_in(folder: Path) -> list[Snapshot]:
    """Oldest first."""
    named = ((_NAME.fullmatch(file.name), file) for file in sorted(folder.glob("*.db")))
    return [Snapshot(name[1], name[2], file) for name, file in named if name]


def find_snapshot(folder: Path, id_: str) -> Snapshot:
    """The intact snapshot whose id begins so."""
    found = {each.id: each for each in snapshots_in(folder) if each.id.startswith(id_)}
    if not found:
        raise NotFound(f"There is no snapshot {id_!r}. `remora snapshot list` shows them.")
    if len(found) > 1:
        raise Conflict(f"Several snapshots begin with {id_!r}: {', '.join(found)}.")
    (snapshot,) = found.values()
    if not snapshot.intact():
        raise Conflict(f"Snapshot {snapshot.id} does not match its SHA-256. Choose another.", code="bad_snapshot")
    return snapshot


def next_id(folder: Path, reason: str) -> str:
    # Ids keep their order when the clock is set back, or rotation would take the newest.
    time = max([clock.now(), *(each.time + 1 for each in snapshots_in(folder))])
    return f"{clock.to_datetime(time):{_TIME}}-{time % 1000:03}-{reason}"


def save_snapshot(connection: Connection, folder: Path, id_: str) -> Snapshot:
    """Copy the connection's database, in place of any snapshot with this id. No transaction may be open."""
    folder.mkdir(mode=0o700, exist_ok=True)
    with drafting(folder / id_) as draft:
        connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        digest = _digest(draft)
        saved = Snapshot(id_, digest, replace(draft, folder / f"{id_}.{digest}.db"))
    for each in snapshots_in(folder):
        if each.id == id_ and each != saved:
            remove(each.file)
    return saved


def save_before_migration(connection: Connection, folder: Path, revision: str) -> None:
    reason = f"{BEFORE_MIGRATION}-{revision}"
    saved = save_snapshot(connection, folder, next_id(folder, reason))
    # A migration that fails at every start must not fill the disk.
    for each in snapshots_in(folder):
        if each.reason == reason and each != saved:
            remove(each.file)


def rotate(folder: Path) -> None:
    rotating = [each for each in snapshots_in(folder) if not each.reason.startswith(BEFORE_MIGRATION)]
    for each in rotating[:-ROTATING]:
        remove(each.file)
    remove_drafts(folder)


def remove_drafts(folder: Path) -> None:
    """What a crash left of a snapshot."""
    for draft in folder.glob(".*.tmp*"):
        draft.unlink()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
