"""The append-only record of changes. It holds ids and counts, never remembered text."""

import secrets
import threading
import time

from sqlalchemy import Connection

from remora import clock
from remora.store.tables import audit

_INSERT = audit.insert()

_last_tick = 0
_ticking = threading.Lock()


def record(
    connection: Connection, project: str, actor: str, action: str, ref: str | None = None, count: int = 1
) -> None:
    entry = {"time": clock.now(), "project": project, "actor": actor, "action": action, "ref": ref, "count": count}
    connection.execute(_INSERT, {"id": f"{_tick():016x}{secrets.token_hex(3)}", **entry})


def _tick() -> int:
    """Nanoseconds that never repeat or run backwards, as a coarse clock's do."""
    global _last_tick  # noqa: PLW0603
    with _ticking:
        _last_tick = max(_last_tick + 1, time.time_ns())
        return _last_tick
