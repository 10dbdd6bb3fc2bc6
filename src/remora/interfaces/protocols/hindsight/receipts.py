"""Hindsight's clients poll for the end of an operation. Here it has ended before they are given its id."""

import threading
from collections import deque
from uuid import uuid4

from remora import clock
from remora.app import App
from remora.interfaces.protocols.endpoints import Json
from remora.interfaces.protocols.memory import Memory

_KEPT = 10_000


class Receipts:
    """The latest ones since the service started."""

    def __init__(self, _: App) -> None:
        self._issued: deque[tuple[object, Json]] = deque(maxlen=_KEPT)
        self._lock = threading.Lock()

    def issue(self, memory: Memory, kind: str, count: int = 1, id_: str | None = None) -> str:
        id_, now = id_ or str(uuid4()), clock.to_datetime(clock.now())
        receipt = {"id": id_, "operation_id": id_, "task_type": kind, "operation_type": kind, "items_count": count}
        with self._lock:
            self._issued.append((_holder(memory), receipt | {"status": "completed", "created_at": now}))
        return id_

    def held_by(self, memory: Memory) -> list[Json]:
        """Newest first."""
        own = _holder(memory)
        with self._lock:
            return [receipt for holder, receipt in reversed(self._issued) if holder == own]


def _holder(memory: Memory) -> object:
    return memory.call.person, memory.bank.casefold()


def receipts(memory: Memory) -> Receipts:
    return memory.call.app.part(Receipts)
