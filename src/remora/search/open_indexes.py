"""The indexes in memory: those of the projects used last, as many as `index_memory_mib` has room for."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from remora.app import App
from remora.search.analysis import fingerprint
from remora.search.index import ProjectIndex
from remora.search.text_index import COMMIT_AFTER_ROWS

# A project, the user-wide scope and one more stay whatever their size, so that two conversations do not keep
# evicting each other.
_ALWAYS_KEPT = 3
# Estimates of resident memory, beside the vectors.
_INDEX_BYTES, _TANTIVY_BYTES, _PASSAGE_BYTES = 16_000, 150_000, 700


@dataclass
class _Entry:
    index: ProjectIndex
    users: int = 0
    weight: int = 0


class OpenIndexes:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        """Least recently used first."""
        self.weight = 0
        """In bytes."""

    def projects(self) -> list[str]:
        with self._lock:
            return list(self._entries)

    @contextmanager
    def held(self, projects: Iterable[str]) -> Iterator[list[ProjectIndex]]:
        """Taking them in sorted order rules out a deadlock."""
        with self._lock:
            entries = [self._enter(project) for project in sorted(set(projects))]
        try:
            with ExitStack() as locks:
                for entry in entries:
                    locks.enter_context(entry.index.lock)
                yield [entry.index for entry in entries]
        finally:
            self._leave(entries)

    def make_room(self) -> None:
        while entry := self._surplus():
            try:
                with entry.index.lock:
                    entry.index.release()
            finally:
                self._leave([entry])

    def close(self) -> None:
        for project in self.projects():
            with self.held([project]) as (index,):
                index.release()

    def _enter(self, project: str) -> _Entry:
        if project not in self._entries:
            self._entries[project] = _Entry(
                ProjectIndex(project, self._app.home.index / f"{fingerprint(project):016x}")
            )
        self._entries.move_to_end(project)
        self._entries[project].users += 1
        return self._entries[project]

    def _leave(self, entries: list[_Entry]) -> None:
        """An entry stays while anyone has it, so that no folder ever has two indexes."""
        with self._lock:
            for entry in entries:
                weight = _weigh(entry.index)
                self.weight += weight - entry.weight
                entry.weight, entry.users = weight, entry.users - 1
                if not (entry.users or weight):
                    del self._entries[entry.index.project]

    def _surplus(self) -> _Entry | None:
        if len(self._entries) <= _ALWAYS_KEPT:
            return None
        limit = self._app.settings.index_memory_mib << 20
        with self._lock:
            for _, entry in zip(range(len(self._entries) - _ALWAYS_KEPT), self._entries.values(), strict=False):
                if self.weight <= limit:
                    break
                if not entry.users:
                    # It stops counting now, or other threads would evict more while it is being saved.
                    self.weight -= entry.weight
                    entry.weight, entry.users = 0, 1
                    return entry
        return None


def _weigh(index: ProjectIndex) -> int:
    if not index.follows(None):
        return 0
    vectors = index.contents.vectors
    fixed = _INDEX_BYTES + _TANTIVY_BYTES * (index.size >= COMMIT_AFTER_ROWS)
    return fixed + index.size * _PASSAGE_BYTES + vectors.count * vectors.dimensions
