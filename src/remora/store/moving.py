"""Copying a SQLite database into an empty PostgreSQL one, all or nothing."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, Table, exc, func, literal, select

from remora.errors import Conflict, NotFound
from remora.store.postgresql import PostgreSQL, driver_of
from remora.store.schema import metadata
from remora.store.scratch import scratch
from remora.store.sqlite import Damaged, is_sound, shows_damage


def move(
    file: Path, target: PostgreSQL, progress: Callable[[str, int], None], finish: Callable[[Connection], None]
) -> int:
    """Every row of every table; returns how many.

    `progress` is told of each table once its count is verified, and `finish` runs before the commit.
    """
    if not file.is_file():
        raise NotFound(f"There is no memory to move: {file} does not exist.")
    try:
        # The copy is brought to this release's format, and the file itself stays as it is.
        with scratch(file) as source:
            if not is_sound(source):
                raise Damaged(file)
            with target.writing() as connection:
                target.make_current(connection)
                _refuse_unless_empty(connection, target.place)
                rows = sum(_copy(source, connection, table, progress) for table in metadata.tables.values())
                finish(connection)
            return rows
    except (exc.DatabaseError, sqlite3.DatabaseError) as error:
        if shows_damage(error):
            raise Damaged(file) from None
        raise


def _refuse_unless_empty(connection: Connection, place: str) -> None:
    for table in metadata.tables.values():
        if connection.scalar(select(literal(1)).select_from(table).limit(1)):
            advice = "Move into a new database. To add to this one, use `remora export json` and `remora import json`."
            raise Conflict(f"{place} is not empty: it has {table.name}. {advice}")


def _copy(source: Connection, target: Connection, table: Table, progress: Callable[[str, int], None]) -> int:
    quote = target.dialect.identifier_preparer.quote
    name, columns = quote(table.name), ", ".join(f'"{column.name}"' for column in table.c)
    # Untyped, since PostgreSQL reads SQLite's 0 and 1 as booleans and keeps JSON as the same text.
    with driver_of(target).cursor() as cursor, cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
        for row in source.exec_driver_sql(f"SELECT {columns} FROM {name}"):
            copy.write_row(row)
    had, has = (side.execute(select(func.count()).select_from(table)).scalar_one() for side in (source, target))
    if had != has:
        raise Conflict(f"{has:,} of the {had:,} rows of {table.name} arrived, so nothing was moved.")
    if (serial := table.autoincrement_column) is not None:
        # Numbers go on from the highest ever given, so none names two things.
        given = source.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar()
        if last := given or source.scalar(select(func.max(serial))):
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), last)))
    if has:
        target.exec_driver_sql(f"ANALYZE {name}")
        progress(table.name, has)
    return has
