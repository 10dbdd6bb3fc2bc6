"""What safekeeping needs to know about the tables, most of which belong to other packages."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import JSON, ColumnElement, Table, Text

from remora.projects.tables import aliases, exclusions, forgettings, places, projects, switches
from remora.search.tables import passages, vectors
from remora.store.schema import metadata
from remora.store.tables import audit

BOUNDARIES = (projects, places, aliases)
MARKERS = (exclusions, forgettings, switches)


def carried_tables() -> list[Table]:
    """Those whose rows mean the same in any home. Passages and vectors are numbered locally, and travel as texts."""
    tables = (table for _, table in sorted(metadata.tables.items()))
    return [table for table in tables if not table.info.get("local") and table not in (passages, vectors)]


def content_tables() -> list[Table]:
    """What a project remembers, apart from its passages."""
    return [table for table in carried_tables() if "project_id" in table.c and table not in (*BOUNDARIES, *MARKERS)]


def within(table: Table, project: str) -> ColumnElement[bool]:
    return table.c["id" if table is projects else "project" if table is audit else "project_id"] == project


def free_text(table: Table) -> list[str]:
    """The columns that hold what people and models wrote."""
    loose = (column for column in table.c if not column.primary_key)
    return [column.name for column in loose if isinstance(column.type, Text | JSON) or column.name in ("name", "path")]


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A column's value, with every string in it changed."""
    if isinstance(value, list):
        return [map_text(each, change) for each in value]
    if isinstance(value, dict):
        return {key: map_text(each, change) for key, each in value.items()}
    return change(value) if isinstance(value, str) else value
