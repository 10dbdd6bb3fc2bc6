"""What differs between the databases."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Connection, Engine

Turn = AbstractContextManager[Any]
"""Keeps other writers waiting while it is entered."""


class Backend(Protocol):
    engine: Engine
    place: str
    """Where it is, in words that are safe to show."""

    @property
    def beyond_reach(self) -> str | None:
        """Where deleted rows may remain after `scrub`."""

    @property
    def file(self) -> Path | None:
        """None for a database on a server."""

    def prepare(self) -> None:
        """Connect, and bring the schema to this release's."""

    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(self) -> AbstractContextManager[Connection]:
        """Waits for every other process's writer, and commits at the end. For one thread at a time."""

    def alone(self) -> Turn:
        """No other process writes inside. For one thread at a time."""

    def scrub(self, writer: Turn, patience_seconds: float) -> bool: ...

    def size(self) -> int:
        """In bytes."""
