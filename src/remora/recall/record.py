"""The record of what each automatic recall did, and the effect of a person's marks on later ones."""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, select

from remora import clock
from remora.app import App
from remora.recall.hits import Found
from remora.recall.record_tables import recall_marks, recalls
from remora.store.database import after_commit, upsert

Outcome = Literal["injected", "trivial", "off", "nothing", "late"]

KEPT = 2_000
"""In each scope."""
_UNSAVED = 200
_TRIM_EVERY = 100
# How much better a prompt must match than the one for which a thing was marked wrong.
_MARGIN = 0.1

_INSERT = upsert(recalls).on_conflict_do_nothing()
_OWN = recalls.c.project_id == bindparam("project")
_FIRST_TO_GO = select(recalls.c.id).where(_OWN).order_by(recalls.c.id.desc()).offset(KEPT).limit(1)
_TRIM = recalls.delete().where(_OWN, recalls.c.id <= _FIRST_TO_GO.scalar_subquery())
_MARKS = (
    select(*recall_marks.c["ref", "verdict", "score"])
    .where(recall_marks.c.project_id == bindparam("project"), recall_marks.c.ref.in_(bindparam("refs", expanding=True)))
    .order_by(recall_marks.c.time)
)


class RecallLog:
    """A recall that injects nothing writes nothing. Its entry waits for the next one that does, or for shutdown."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._unsaved: deque[dict[str, Any]] = deque(maxlen=_UNSAVED)
        self._untrimmed: dict[str, int] = {}
        self._tick = 0
        self._lock = threading.Lock()

    def note(self, project: str, session: str, began: float, outcome: Outcome, shown: Sequence[Found] = ()) -> None:
        entries = [{"id": each.hit.id, "score": each.hit.score, "signals": each.hit.signals or {}} for each in shown]
        row = {"project_id": project, "session": session, "time": clock.now(), "outcome": outcome, "entries": entries}
        with self._lock:
            # Ids sort in order of time, so that the key is the only index to write.
            self._tick = max(self._tick + 1, time.time_ns() // 1000)
            self._unsaved.append(row | {"id": f"{self._tick:014x}", "took_ms": (time.monotonic() - began) * 1000})

    def unsaved(self) -> list[dict[str, Any]]:
        with self._lock:
            return list(self._unsaved)

    def save(self, connection: Connection) -> None:
        if rows := self.unsaved():
            connection.execute(_INSERT, rows)
            after_commit(connection, lambda: self._drop_until(rows[-1]["id"]))
        for project, count in Counter(row["project_id"] for row in rows).items():
            self._untrimmed[project] = self._untrimmed.get(project, _TRIM_EVERY) + count
            if self._untrimmed[project] >= _TRIM_EVERY:
                self._untrimmed[project] = 0
                connection.execute(_TRIM, {"project": project})

    def _drop_until(self, last: str) -> None:
        with self._lock:
            while self._unsaved and self._unsaved[0]["id"] <= last:
                self._unsaved.popleft()

    def close(self) -> None:
        if self._unsaved:
            with self._app.db.write() as connection:
                self.save(connection)


def without_wrong(connection: Connection, project: str, found: Sequence[Found]) -> list[Found]:
    """What was marked wrong comes unasked only for a prompt that it fits better, until it is marked helpful."""
    bars: dict[str, float] = {}
    for mark in connection.execute(_MARKS, {"project": project, "refs": [each.hit.id for each in found]}):
        if mark.verdict == "wrong":
            bars[mark.ref] = max(bars.get(mark.ref, mark.score), mark.score + _MARGIN * abs(mark.score))
        elif mark.verdict == "helpful":
            bars.pop(mark.ref, None)
    return [each for each in found if each.hit.id not in bars or each.hit.score > bars[each.hit.id]]
