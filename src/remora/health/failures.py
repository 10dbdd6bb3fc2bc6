"""Requests that failed. A host carries on without memory, so nobody else would notice."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import TypeAdapter, ValidationError

from remora import clock
from remora.app import App
from remora.errors import RemoraError
from remora.files import write_atomic
from remora.operation import Call, Model, Operation

_KEPT_MILLIS = 7 * clock.DAY


class Failure(Model):
    time: int
    count: int
    cause: str


_SAVED = TypeAdapter(dict[str, Failure])


class Failures:
    """The last failure of each operation that has not succeeded since. In a file, as the database may be the cause."""

    def __init__(self, app: App) -> None:
        self._file = app.home.log.with_name("failures.json")
        self._lock = threading.Lock()
        self._last: dict[str, Failure] = {}
        with suppress(OSError, ValidationError):
            self._last = _SAVED.validate_json(self._file.read_bytes())

    def standing(self) -> dict[str, Failure]:
        return {name: each for name, each in self._last.items() if each.time > clock.now() - _KEPT_MILLIS}

    @contextmanager
    def watch(self, operation: Operation, call: Call) -> Iterator[None]:
        try:
            yield
        except RemoraError as error:
            # A person or a model reads its own refusal; a host's capture and recall have no reader.
            if call.by_agent and operation.for_agents and not operation.tool:
                self._note(operation.name, str(error))
            raise
        except Exception as error:
            self._note(operation.name, cause_of(error))
            raise
        if operation.name in self._last:
            self.clear(operation.name)

    def clear(self, name: str) -> None:
        with self._lock:
            self._save({other: each for other, each in self._last.items() if other != name})

    def _note(self, name: str, cause: str) -> None:
        with self._lock:
            count = self._last[name].count + 1 if name in self._last else 1
            cause = cause[:300].encode(errors="replace").decode()
            self._save(self._last | {name: Failure(time=clock.now(), count=count, cause=cause)})

    def _save(self, last: dict[str, Failure]) -> None:
        self._last = last
        with suppress(OSError):
            write_atomic(self._file, _SAVED.dump_json(last).decode())


def cause_of(error: Exception) -> str:
    """Without the error's own message, which may quote remembered text."""
    return str(getattr(error, "orig", None) or getattr(error, "strerror", None) or type(error).__name__)
