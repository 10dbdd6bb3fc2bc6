"""A write that reaches the server twice is carried out once, whichever nodes it reaches and whenever one crashes."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, event, select

from remora import clock
from remora.errors import Conflict
from remora.operation import Call, Reply
from remora.remote.tables import receipts
from remora.store.database import after_commit, insert_missing
from remora.store.tables import audit

_KEPT_MILLIS = 90 * clock.DAY


class Receipt:
    """It commits with the caller's audit entry, and so with the effect. A handler may write other things before."""

    def __init__(self, call: Call, key: str) -> None:
        self._call, self._key, self._committed = call, key, False

    def once(self, write: Callable[[], Reply]) -> Reply:
        db = self._call.app.db
        with db.read() as connection:
            self._refuse_if_done(connection)
        with db.fenced(self._watch):
            reply = write()
        if not self._committed:
            # It changed nothing now, and must not do so later.
            with db.write() as connection:
                self._keep(connection)
        return reply

    def _watch(self, connection: Connection) -> None:
        if not self._committed:
            self._refuse_if_done(connection)
            event.listen(connection, "after_execute", self._notice)

    def _notice(self, connection: Connection, statement: Any, rows: list[Any], row: Any, *_: Any) -> None:
        if getattr(statement, "table", None) is audit and (rows or [row])[0]["actor"] == self._call.actor:
            self._keep(connection)

    def _refuse_if_done(self, connection: Connection) -> None:
        if connection.scalar(select(receipts.c.time).filter_by(key=self._key)) is not None:
            raise Conflict("This write has been carried out already.", code="already_done")

    def _keep(self, connection: Connection) -> None:
        if insert_missing(connection, receipts, [{"key": self._key, "time": clock.now()}]):
            connection.execute(receipts.delete().where(receipts.c.time < clock.now() - _KEPT_MILLIS))
            after_commit(connection, lambda: setattr(self, "_committed", True))
