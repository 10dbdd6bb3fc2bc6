"""A real write and a real recall, in a scope that no project sees."""

import secrets
import threading

from remora import clock
from remora.app import App
from remora.archive.messages import Message, add_messages, message_id
from remora.archive.tables import messages
from remora.search.passages import erase
from remora.search.query import Query
from remora.search.searcher import Searcher
from remora.search.tables import passages

SCOPE = "probe"
_one_at_a_time = threading.Lock()


def write_and_recall(app: App) -> bool:
    word, now = f"canary{secrets.token_hex(4)}", clock.now()
    said = Message(message_id(SCOPE, word), SCOPE, word, "user", None, now, None, 0, None, f"自检口令是 {word}")
    with _one_at_a_time:
        try:
            with app.db.write() as connection:
                add_messages(connection, SCOPE, [said])
            matches = app.part(Searcher).relevant([SCOPE], Query(f"自检口令 {word}", clock.to_datetime(now)))
            return any(match.ref == said.id for match in matches)
        finally:
            with app.db.write() as connection:
                erase(connection, SCOPE, [said.id])
                for table in (messages, passages):
                    connection.execute(table.delete().where(table.c.project_id == SCOPE))
            app.part(Searcher).drop(SCOPE)
