"""A write that reaches the server twice is carried out once."""

from collections.abc import Callable

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.errors import Conflict, Unavailable
from remora.operation import Reply
from remora.remote.tables import receipts
from remora.store.database import insert_missing

_KEPT_MILLIS = 90 * clock.DAY


class Receipts:
    def __init__(self, app: App) -> None:
        self._app = app
        self._running: dict[str, object] = {}

    def once(self, key: str, write: Callable[[], Reply]) -> Reply:
        if self._running.setdefault(key, write) is not write:
            raise Unavailable("The same write is still being carried out.")
        try:
            with self._app.db.read() as connection:
                if connection.scalar(select(receipts.c.time).filter_by(key=key)) is not None:
                    raise Conflict("This write has been carried out already.", code="already_done")
            reply = write()
            with self._app.db.write() as connection:
                connection.execute(receipts.delete().where(receipts.c.time < clock.now() - _KEPT_MILLIS))
                insert_missing(connection, receipts, [{"key": key, "time": clock.now()}])
            return reply
        finally:
            del self._running[key]
