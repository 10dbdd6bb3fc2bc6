"""The append-only record of changes. It holds ids and counts, never remembered text."""

import secrets
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection, func, select

from remora import clock
from remora.store.tables import audit

WHOLE_HOME = "*"
"""Stands for the project in an audit entry that concerns no single one."""

_INSERT = audit.insert()

_last_tick = 0
_ticking = threading.Lock()


def record(
    connection: Connection, project: str, actor: str, action: str, ref: str | None = None, count: int = 1
) -> None:
    record_each(connection, project, actor, action, [ref], count)


def record_each(
    connection: Connection, project: str, actor: str, action: str, refs: Iterable[str | None], count: int = 1
) -> None:
    entry = {"time": clock.now(), "project": project, "actor": actor, "action": action, "count": count}
    if rows := [{"id": f"{_tick():016x}{secrets.token_hex(3)}", "ref": ref, **entry} for ref in refs]:
        connection.execute(_INSERT, rows)


def resume(connection: Connection) -> None:
    """Later entries sort after the stored ones, even if the clock was set back since those."""
    newest = connection.scalar(select(func.max(audit.c.id)).where(audit.c.id < "7")) or ""
    with suppress(ValueError):
        _tick(int(newest[:16], 16))


def _tick(least: int = 0) -> int:
    """Nanoseconds that never repeat or run backwards, as a coarse clock's do."""
    global _last_tick  # noqa: PLW0603
    with _ticking:
        _last_tick = max(_last_tick + 1, time.time_ns(), least)
        return _last_tick
