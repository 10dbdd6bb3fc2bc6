"""Has PostgreSQL read Remora's tables and queries as SQLite does, so that each is written once."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Float,
    Integer,
    Label,
    Select,
    String,
    Table,
    UnaryExpression,
    func,
)
from sqlalchemy.dialects.postgresql import dml
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg
from sqlalchemy.sql import operators

# mypy: allow-untyped-calls, no-warn-return-any

_NUMBERED_ACROSS_PROJECTS = {
    "passages": "project_id",
    "vectors": "project_id",
    "audit": "project",
}
"""Their ids are unique anyway. But a table can be partitioned only by a column of its key, so the project joins it."""


def _with_project(table: Table, key: list[str]) -> list[str]:
    project = _NUMBERED_ACROSS_PROJECTS.get(table.name)
    return [*key, project] if project and project not in key else key


class _Types(PGTypeCompiler):
    def visit_integer(self, type_: Any, **kw: Any) -> str:
        return "BIGINT"

    def visit_string(self, type_: Any, **kw: Any) -> str:
        return "TEXT"

    def visit_JSON(self, type_: Any, **kw: Any) -> str:
        """No query looks inside, and `json` cannot be compared."""
        return "TEXT"


class _Tables(PGDDLCompiler):
    def get_column_specification(self, column: Column[Any], **kw: Any) -> str:
        """Text compares byte by byte, whatever the server's locale."""
        specification = super().get_column_specification(column, **kw)
        return specification + ' COLLATE "C"' * isinstance(column.type, String | JSON)

    def visit_primary_key_constraint(self, constraint: Any, **kw: Any) -> str:
        if not (key := _with_project(constraint.table, constraint.columns.keys())):
            return ""
        return f"{self.define_constraint_preamble(constraint)}PRIMARY KEY ({', '.join(map(self.preparer.quote, key))})"


class _Queries(PGCompiler_psycopg):
    def visit_on_conflict_do_nothing(self, on_conflict: Any, **kw: Any) -> str:
        """The clause comes from `upsert`, which builds SQLite's."""
        return super().visit_on_conflict_do_nothing(dml.OnConflictDoNothing(**self._target(on_conflict)), **kw)

    def visit_on_conflict_do_update(self, on_conflict: Any, **kw: Any) -> str:
        change = {"set_": on_conflict.update_values_to_set, "where": on_conflict.update_whereclause}
        return super().visit_on_conflict_do_update(dml.OnConflictDoUpdate(**self._target(on_conflict), **change), **kw)

    def _target(self, on_conflict: Any) -> dict[str, Any]:
        statement: Any = self.stack[-1]["selectable"]
        key = [getattr(each, "name", each) for each in on_conflict.inferred_target_elements or ()]
        return {"index_elements": _with_project(statement.table, key)} if key else {}

    def translate_select_structure(self, select: Select[Any], **kw: Any) -> Select[Any]:
        """Rows that the query leaves unordered come in order of their key, and not as they happen to lie.

        Otherwise an update elsewhere could reorder a brief, and two pages of a list could overlap.
        """
        limited, ordered = select._has_row_limiting_clause, bool(select._order_by_clauses)
        if (limited and not ordered) or (self.stack and not limited):
            return select
        return select.order_by(*_key_of(select))

    def order_by_clause(self, select: Any, **kw: Any) -> str:
        """Null is the smallest value. That is said only where one can occur, since it keeps an index from serving."""
        terms = []
        for term in select._order_by_clauses:
            inner, modifiers = _unwrapped(term)
            text = self.process(term, **kw)
            if getattr(inner, "nullable", True) and not modifiers & {operators.nulls_first_op, operators.nulls_last_op}:
                text += " NULLS LAST" if operators.desc_op in modifiers else " NULLS FIRST"
            terms.append(text)
        return f" ORDER BY {', '.join(terms)}" if terms else ""

    def visit_lower_func(self, function: Any, **kw: Any) -> str:
        """Of ASCII letters only."""
        return f'lower({self.function_argspec(function, **kw)} COLLATE "C")'

    def visit_like_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        """It ignores the case of ASCII letters."""
        return self.visit_ilike_op_binary(binary, operator, **kw)

    def visit_not_like_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return self.visit_not_ilike_op_binary(binary, operator, **kw)

    def visit_cast(self, cast: Any, **kw: Any) -> str:
        """A boolean converts only to a 32-bit integer."""
        if isinstance(cast.clause.type, Boolean) and isinstance(cast.type, Integer):
            return f"CAST({self.process(cast.clause, **kw)} AS INTEGER)"
        return super().visit_cast(cast, **kw)

    def visit_substr_func(self, function: Any, **kw: Any) -> str:
        text, *numbers = (self.process(each, **kw) for each in function.clauses)
        return f"substr({', '.join([text, *(f'({each})::INTEGER' for each in numbers)])})"


def _key_of(select: Select[Any]) -> Sequence[ColumnElement[Any]]:
    if select._distinct:
        return list(select.selected_columns)
    if select._group_by_clauses:
        return select._group_by_clauses
    # Without a plain column, it may be an aggregate of all rows.
    if any(isinstance(_unwrapped(each)[0], Column) for each in select.selected_columns):
        used = {_unwrapped(each)[0] for each in select._order_by_clauses}
        key = [column for source in select.get_final_froms() for column in source.primary_key if column not in used]
        # As one value, which no index has, so that this order never decides how the rows are found.
        return [func.ROW(*key)] if key else []
    return []


def _unwrapped(term: Any) -> tuple[ColumnElement[Any], set[Any]]:
    modifiers = set()
    while isinstance(term, Label | UnaryExpression) or term.__visit_name__ == "label_reference":
        modifiers.add(getattr(term, "modifier", None))
        term = term.element
    return term, modifiers


class Dialect(PGDialect_psycopg):
    supports_statement_cache = True
    supports_native_json_serialization = False
    supports_native_json_deserialization = False
    colspecs = {generic: own for generic, own in PGDialect_psycopg.colspecs.items() if generic not in (JSON, Float)}  # noqa: RUF012
    type_compiler_cls = _Types
    ddl_compiler = _Tables
    statement_compiler = _Queries
