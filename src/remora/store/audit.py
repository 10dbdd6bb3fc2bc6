"""The append-only record of changes. It holds ids and counts, never remembered text."""

import secrets
import time

from sqlalchemy import Connection

from remora import clock
from remora.store.tables import audit

_INSERT = audit.insert()


def record(
    connection: Connection, project: str, actor: str, action: str, ref: str | None = None, count: int = 1
) -> None:
    entry = {"time": clock.now(), "project": project, "actor": actor, "action": action, "ref": ref, "count": count}
    connection.execute(_INSERT, {"id": f"{time.time_ns():016x}{secrets.token_hex(3)}", **entry})
