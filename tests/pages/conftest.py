import pytest

from remora import clock
from remora.jobs.worker import Worker
from remora.pages.jobs import after_consolidation
from remora.projects.finding import project_for
from tests.safekeeping.conftest import elsewhere, on_disk  # noqa: F401


class Desk:
    """A project whose pages are looked after by the real jobs, on a clock that moves only when told."""

    def __init__(self, app, owner, workspace, time):
        self.app, self.owner, self.workspace, self.time = app, owner, workspace, time
        self._keys = 0

    def work(self, **wait):
        self.time.advance(**wait or {"seconds": 6})
        Worker(self.app).drain()

    def consolidate(self, **wait):
        self.time.advance(seconds=1)
        after_consolidation(self.app, project_for(self.app, self.workspace))
        self.work(**wait)

    def store(self, text, **more):
        self.time.advance(seconds=1)
        return self.owner.store(text=text, **more)["id"]

    def say(self, *texts, session="talk"):
        """The user and the assistant in turn."""
        for index, text in enumerate(texts):
            self._keys += 1
            self.time.advance(seconds=1)
            time = clock.to_datetime(self.time.now).isoformat()
            message = {"key": f"k{self._keys}", "role": ("user", "assistant")[index % 2], "text": text, "time": time}
            self.owner.ingest(session=session, messages=[message], agent="dsh")

    def text(self, page):
        return self.owner.read(id=page)["detail"]["page"]["text"]

    def history(self, page):
        return self.owner.reply("page_history", page=page, limit=20).render()

    def names(self, **options):
        return [page["name"] for page in self.owner.list_pages(**options)["pages"]]

    def message(self, words):
        return next(
            hit["id"] for hit in self.owner.search(query=words, kinds=["message"])["hits"] if words in hit["text"]
        )


@pytest.fixture
def desk(app, owner, workspace, fake_clock):
    return Desk(app, owner, workspace, fake_clock)


def writes(*claims, **more):
    """A model that writes each text, citing the entries that hold the words after it."""

    def reply(asked):
        lines = [{"section": "Main", "text": text, "cites": list(map(asked.number, words))} for text, *words in claims]
        return {"lines": lines, **more}

    return reply
