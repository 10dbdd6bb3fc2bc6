"""A copy of the markers outside the database, so that a restore obeys them even when the database is lost."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, select

from remora.files import write_atomic
from remora.home import Home
from remora.projects.tables import forgettings, switches
from remora.safekeeping.layout import BOUNDARIES, MARKERS
from remora.safekeeping.markers import DECISIONS, rows_of
from remora.store.database import ON_CHANGE, Database, insert_missing
from remora.store.scratch import scratch
from remora.store.tables import audit

log = logging.getLogger(__name__)

_ALL = (*BOUNDARIES, *MARKERS, audit)


def save_markers(db: Database, tables: Iterable[Table] = _ALL) -> None:
    # Only a restore reads them, and a shared database has none.
    if db.shared:
        return
    with db.writers_held(), db.read() as connection:
        for table in tables:
            rows = rows_of(connection, DECISIONS if table is audit else select(table))
            file, text = db.home.root / "markers" / f"{table.name}.json", json.dumps(rows)
            if not file.exists() or file.read_bytes() != text.encode():
                write_atomic(file, text)


@contextmanager
def spare_markers(home: Home) -> Iterator[Connection]:
    """A database that holds only them."""
    with scratch() as connection:
        for table in _ALL:
            try:
                insert_missing(
                    connection, table, json.loads((home.root / "markers" / f"{table.name}.json").read_bytes())
                )
            except FileNotFoundError:
                continue
            except ValueError:
                log.warning("The spare copy of %s is damaged", table.name)
        yield connection


def _save_the_few(db: Database) -> None:
    """Exclusions can be many, and are saved by the purge that makes them."""
    save_markers(db, (*BOUNDARIES, forgettings, switches, audit))


ON_CHANGE[forgettings] = ON_CHANGE[switches] = _save_the_few
