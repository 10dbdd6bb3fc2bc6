"""Failures that are no fault of the caller or the code: a full disk, a read-only home, a damaged database."""

from remora.errors import DiskFull, ReadOnly, RemoraError, Unavailable, disk_trouble
from remora.home import Home
from remora.store.snapshots import snapshots_in
from remora.store.sqlite import Damaged

_MEANINGS: dict[tuple[str, ...], type[DiskFull] | type[ReadOnly]] = {
    ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC", "SQLITE_IOERR_SHMSIZE"): DiskFull,
    ("SQLITE_READONLY", "SQLITE_CANTOPEN"): ReadOnly,
}


def trouble_behind(error: BaseException, home: Home) -> RemoraError | None:
    """Its cause and remedy, if it is one of these. The same work can succeed later."""
    name = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return Damaged(home.database)
    for names, meaning in _MEANINGS.items():
        if name.startswith(names):
            return meaning(home.root)
    return disk_trouble(error, home.root)


class Missing(Unavailable):
    code = "damaged"


def require_database(home: Home) -> None:
    """A new database in place of a lost one would go unnoticed, and its snapshots would push out the good ones."""
    path = home.database
    if not (path.exists() and path.stat().st_size) and snapshots_in(home.snapshots):
        raise Missing(
            f"The database {path} is missing or empty. See `remora snapshot list` and `remora snapshot restore`. "
            f"To start afresh, move {home.snapshots} away."
        )
