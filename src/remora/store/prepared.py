"""Reads that are made before every prompt, where SQLAlchemy's own work would take longer than the database's."""

from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Dialect, Select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import ExpandedState

_FORMS = 128

Convert = Callable[[Any], Any]


class _Form(NamedTuple):
    """The statement for one database and one length of each list."""

    state: ExpandedState
    sending: Mapping[str, Convert]
    receiving: Mapping[int, Convert]


class Prepared:
    """A SELECT that is compiled once and then goes straight to the driver. An expanding parameter takes a list."""

    def __init__(self, statement: Select[*tuple[Any, ...]]) -> None:
        self._statement = statement
        self._row: Any = namedtuple("Row", statement.selected_columns.keys())  # type: ignore[misc]
        self._form = lru_cache(_FORMS)(self._compile)

    def rows(self, connection: Connection, **values: Any) -> list[Any]:
        """Named tuples."""
        dialect = connection.dialect
        lengths = [(name, len(value) if isinstance(value, list) else None) for name, value in values.items()]
        state, sending, receiving = self._form(dialect, *lengths)
        given = {**state.parameters}
        for name, length in lengths:
            if length is None:
                given[name] = values[name]
            else:
                given.update(zip(state.parameter_expansion[name], values[name], strict=True))
        given |= {name: convert(given[name]) for name, convert in sending.items()}
        cursor = connection.connection.cursor()
        try:
            cursor.execute(state.statement, [given[name] for name in state.positiontup] if state.positiontup else given)
            found: Any = cursor.fetchall()
        except dialect.loaded_dbapi.Error as error:
            raise DBAPIError.instance(state.statement, None, error, dialect.loaded_dbapi.Error) from error
        finally:
            cursor.close()
        if receiving:
            found = list(map(list, found))
            for place, convert in receiving.items():
                for row in found:
                    row[place] = convert(row[place])
        return list(map(self._row._make, found))

    def _compile(self, dialect: Dialect, *lengths: tuple[str, int | None]) -> _Form:
        compiled = self._statement.compile(dialect=dialect)
        state = compiled.construct_expanded_state(
            {name: None if length is None else [None] * length for name, length in lengths}
        )
        sending = {
            key: convert
            for parameter, name in compiled.bind_names.items()
            if (convert := parameter.type.dialect_impl(dialect).bind_processor(dialect))
            for key in state.parameter_expansion.get(name, [name])
        }
        receiving = {
            place: convert
            for place, column in enumerate(self._statement.selected_columns)
            if (convert := column.type.dialect_impl(dialect).result_processor(dialect, None))
        }
        return _Form(state, sending, receiving)
