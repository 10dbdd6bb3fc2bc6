"""The JSON export: `{"remora_export": format, "tables": [{"name", "rows"}], "sha256"}`.

A table comes in many pieces, so that neither writing nor reading holds more than one in memory.
The digest is of the values, so re-indenting the file or changing its line ends does no harm.
"""

import codecs
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any

from pydantic import ConfigDict, Field, JsonValue, TypeAdapter, ValidationError, with_config
from sqlalchemy import JSON, Column, ColumnElement, Connection, select
from typing_extensions import TypedDict

from remora import limits
from remora.errors import Invalid
from remora.projects.finding import all_projects
from remora.projects.tables import aliases, projects
from remora.safekeeping.layout import carried_tables, within
from remora.safekeeping.texts import COLUMNS, Record, read_texts
from remora.search.tables import passages
from remora.store.database import batches
from remora.store.migrate import known_revisions
from remora.store.schema import metadata
from remora.store.tables import audit

TEXTS = "texts"
"""Stands for the passages and their vectors."""

_PIECE_ROWS = 500
_STEPS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_STRICT = ConfigDict(extra="forbid", strict=True)


@with_config(_STRICT)
class _Vector(TypedDict):
    model: str
    data: Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$")]


def audit_of(project: str) -> ColumnElement[bool]:
    """With the entries of the projects that were merged into it."""
    return within(audit, project) | audit.c.project.in_(select(aliases.c.alias).where(within(aliases, project)))


def write_export(connection: Connection, project: str | None, file: IO[str]) -> int:
    """Returns the number of records."""
    return write_contents(_contents(connection, project), file)


def write_contents(contents: Iterable[tuple[str, Iterable[Record]]], file: IO[str]) -> int:
    digest, count = hashlib.sha256(), 0
    file.write(f'{{"remora_export": "{known_revisions()[-1]}", "tables": [')
    for name, records in contents:
        for piece in batches(records, _PIECE_ROWS):
            digest.update(_canonical(name, piece))
            rows = b",\n".join(map(_shape(name).dump_json, piece)).decode()
            file.write(f'{"," if count else ""}\n{{"name": "{name}", "rows": [\n{rows}\n]}}')
            count += len(piece)
    file.write(f'\n], "sha256": "{digest.hexdigest()}"}}\n')
    return count


def _contents(connection: Connection, project: str | None) -> Iterator[tuple[str, Iterable[Record]]]:
    for table in carried_tables():
        query = select(table).order_by(*table.primary_key)
        if project is not None:
            if table not in (projects, audit) and "project_id" not in table.c:
                continue
            query = query.where(audit_of(project) if table is audit else within(table, project))
        yield table.name, map(dict, connection.execute(query).mappings())
    for each in [project] if project else sorted(all_projects(connection)):
        yield TEXTS, read_texts(connection, each)


def read_export(path: Path) -> Iterator[tuple[str, list[Record]]]:
    """Each piece of each table. Only reaching the end shows that the file was whole."""
    import ijson

    digest = hashlib.sha256()
    try:
        with _opened(path) as file:
            outermost = _outermost(path, ijson.basic_parse(file, use_float=True))
        _check_format(path, outermost.get("remora_export"))
        with _opened(path) as file:
            for piece in ijson.items(file, "tables.item", use_float=True):
                name, records = _checked(path, piece)
                digest.update(_canonical(name, records))
                yield name, records
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).splitlines()[0].removeprefix("b'")[:80]
        raise _unusable(path, f"it is not whole JSON in UTF-8 ({cause})") from None
    except OSError as error:
        raise _unusable(path, error.strerror or str(error)) from None
    if outermost.get("sha256") != digest.hexdigest():
        raise _unusable(path, "it was edited or damaged after it was exported, and no longer matches its SHA-256")


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        yield file


def _outermost(path: Path, events: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """The texts at the top level. The depth is checked here, as reading by prefix takes memory by its square."""
    found, depth, key = {}, 0, ""
    for event, value in events:
        if event in _STEPS:
            if (depth := depth + _STEPS[event]) > limits.EXPORT_DEPTH:
                raise _unusable(path, f"it is nested more than {limits.EXPORT_DEPTH} levels deep")
        elif depth == 1 and event == "map_key":
            key = value
        elif depth == 1 and event == "string":
            found[key] = value
    return found


def _check_format(path: Path, stated: object) -> None:
    if stated is None:
        raise _unusable(path, "it is not a file that `remora export json` wrote")
    if stated not in known_revisions():
        raise _unusable(path, f"it has format {str(stated)[:20]}, which needs a newer Remora")


def _checked(path: Path, piece: Any) -> tuple[str, list[Record]]:
    name = piece.get("name") if isinstance(piece, dict) else None
    if name not in (TEXTS, *(table.name for table in carried_tables())) or not isinstance(piece.get("rows"), list):
        raise _unusable(path, f"it has a table {str(name)[:40]!r} that is unknown or has no rows")
    try:
        return name, [_shape(name).validate_python(row) for row in piece["rows"]]
    except ValidationError as error:
        first = error.errors()[0]
        raise _unusable(path, f"in {name}, {first['loc'][0] if first['loc'] else 'a row'}: {first['msg']}") from None


def _unusable(path: Path, cause: str) -> Invalid:
    return Invalid(f"Cannot import {path}: {cause}. Nothing was changed.", code="bad_export")


def _canonical(name: str, records: Sequence[Record]) -> bytes:
    return json.dumps([name, records], sort_keys=True).encode()


@cache
def _shape(name: str) -> TypeAdapter[Record]:
    if name == TEXTS:
        shape = {column: _type_of(passages.c[column]) for column in COLUMNS} | {"vectors": list[_Vector | None]}
    else:
        shape = {str(column.name): _type_of(column) for column in metadata.tables[name].c}
    return TypeAdapter(with_config(_STRICT)(TypedDict(name, shape)))  # type: ignore[operator]


def _type_of(column: Column[Any]) -> Any:
    if isinstance(column.type, JSON):
        return JsonValue
    kind: Any = column.type.python_type
    kind = Annotated[int, Field(ge=-(2**63), lt=2**63)] if kind is int else kind
    return kind | None if column.nullable else kind
