from datetime import UTC, datetime
from itertools import count

import pytest

from remora.clock import DAY, to_millis
from remora.search import passages
from remora.search.query import Query, Within
from remora.search.searcher import Searcher

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)


class Memory:
    """Writes passages and asks the searcher, with no operations in between."""

    def __init__(self, app):
        self.app, self.numbers = app, count()

    @property
    def searcher(self):
        return self.app.part(Searcher)

    def add(self, *texts, project="p", session="s", days_ago=30, kind="message", **fields):
        fields = {"role": "user", "source_id": session} | fields if kind == "message" else fields
        time = to_millis(NOW) - int(days_ago * DAY)
        things = [passages.Findable(kind, f"r{next(self.numbers)}", text, time, **fields) for text in texts]
        with self.app.db.write() as connection:
            passages.publish(connection, project, things)
        return [thing.ref for thing in things]

    def apart(self, *texts, **fields):
        """Each text in a session of its own."""
        with_sessions = ((text, f"s{next(self.numbers)}") for text in texts)
        return [self.add(text, session=session, **fields)[0] for text, session in with_sessions]

    def change(self, refs, project="p", **values):
        with self.app.db.write() as connection:
            passages.change(connection, project, refs, **values)

    def erase(self, refs, project="p"):
        with self.app.db.write() as connection:
            passages.erase(connection, project, refs)

    def matches(self, text, projects=("p",), limit=10, previous="", **within):
        return self.searcher.search(projects, Query(text, NOW, limit, previous, Within(**within)))

    def finds(self, text, **options):
        return [match.text for match in self.matches(text, **options)]

    def recalls(self, text, previous=""):
        return [match.text for match in self.searcher.relevant(["p"], Query(text, NOW, 10, previous))]


@pytest.fixture
def memory(app):
    return Memory(app)
