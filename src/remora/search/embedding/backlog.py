"""Which passages still need a vector. The database is scanned once; after that only its changes are read."""

import threading
import time
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from remora.projects.revisions import current_revision
from remora.search.embedding.queries import LACKS_VECTOR, projects_with_passages
from remora.search.tables import passages, vectors
from remora.store.database import Database

# So many new passages at once mean an import, which probably has more to come.
IMPORT_PASSAGES = 200

_CHANGED = select(passages.c.id, passages.c.time, LACKS_VECTOR).where(
    passages.c.project_id == bindparam("project"), passages.c.revision > bindparam("since")
)
_EMBEDDED = select(vectors.c.passage_id).where(
    vectors.c.project_id == bindparam("project"),
    vectors.c.revision > bindparam("since"),
    vectors.c.model == bindparam("model"),
)


@dataclass
class _Waiting:
    revision: int = -1
    # Rows of (id, time), oldest first.
    rows: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 2), np.int64))


class Backlog:
    def __init__(self, db: Database, model: str) -> None:
        self.model = model
        self.imported_at = float("-inf")
        self._db = db
        self._projects: dict[str, _Waiting] = {}
        self._lock = threading.Lock()

    def count(self) -> int:
        with self._lock, self._db.read() as connection:
            return sum(len(self._catch_up(connection, project).rows) for project in projects_with_passages(connection))

    def newest(self, project: str, limit: int) -> list[int]:
        with self._lock, self._db.read() as connection:
            ids: list[int] = self._catch_up(connection, project).rows[::-1][:limit, 0].tolist()
        return ids

    def remove(self, project: str, ids: list[int]) -> int:
        """Returns how many are left."""
        with self._lock:
            waiting = self._projects[project]
            older = len(waiting.rows) - len(ids)
            # Unless newer ones have come they are still at the end, and a million rows need not be copied.
            at_end = older > 0 and waiting.rows[older:, 0].tolist() == ids[::-1]
            waiting.rows = waiting.rows[:older] if at_end else waiting.rows[~np.isin(waiting.rows[:, 0], ids)]
            return len(waiting.rows)

    def _catch_up(self, connection: Connection, project: str) -> _Waiting:
        revision = current_revision(connection, project)
        waiting = self._projects.get(project)
        if waiting is None or revision < waiting.revision:
            waiting = self._projects[project] = _Waiting()
        if revision > waiting.revision:
            wanted = {"project": project, "since": waiting.revision, "model": self.model}
            if self._db.shared and len(waiting.rows):
                by_others = connection.scalars(_EMBEDDED, wanted).all()
                waiting.rows = waiting.rows[~np.isin(waiting.rows[:, 0], by_others)]
            query = _CHANGED if len(waiting.rows) else _CHANGED.where(LACKS_VECTOR)
            found = connection.execute(query, wanted)
            changed = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 3)
            if len(changed):
                unchanged = waiting.rows[~np.isin(waiting.rows[:, 0], changed[:, 0])]
                rows = np.concatenate([unchanged, changed[changed[:, 2] == 1, :2]])
                waiting.rows = rows[np.argsort(rows[:, 1], kind="stable")]
            if len(changed) >= IMPORT_PASSAGES:
                self.imported_at = time.monotonic()
            waiting.revision = revision
        return waiting
