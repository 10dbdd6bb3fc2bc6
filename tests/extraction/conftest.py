import pytest

from remora import clock
from remora.jobs.worker import Worker


class Talk:
    """Conversations, and a model that finds the given claims wherever their quotes are."""

    def __init__(self, app, owner, model):
        self.app, self.owner, self.model = app, owner, model
        self.claims, self.links, self._count = [], [], 0
        model.answers("extract", self._extract)
        model.answers("reconcile", self._reconcile)

    def finds(self, quote, text=None, **more):
        self.claims.append({"quote": quote, "text": text or quote, **more})

    def links_up(self, one, other, relation="contradicts"):
        self.links.append((one, other, relation))

    def _extract(self, asked):
        found = [claim for claim in self.claims if claim["quote"] in asked.text]
        return {"facts": [{"cites": [asked.number(claim["quote"])], **claim} for claim in found]}

    def _reconcile(self, asked):
        links = []
        for group in asked.text.split("\n\n"):
            (new, said), *others = [(int(line[1 : line.index("]")]), line) for line in group.splitlines()]
            for number, line in others:
                for one, other, relation in self.links:
                    if (one in said and other in line) or (one in line and other in said):
                        links.append({"one": new, "other": number, "relation": relation})
        return {"links": links}

    def say(self, *texts, session=None, time=None, run=True, roles=("user", "assistant"), **body):
        """The user and the assistant in turn."""
        messages = []
        for index, text in enumerate(texts):
            self._count += 1
            messages.append({"key": f"k{self._count}", "role": roles[index % len(roles)], "text": text, "time": time})
        self.owner.ingest(**{"session": session or f"s{self._count}", "messages": messages, "agent": "dsh"} | body)
        if time and time < clock.to_datetime(clock.now()).isoformat():
            self.owner.extract_history(confirm=True)
        if run:
            self.run()

    def run(self):
        Worker(self.app).drain()

    def facts(self, status="current", **body):
        return self.owner.list_facts(status=status, **body)["facts"]

    def texts(self, status="current", **body):
        return sorted(fact["text"] for fact in self.facts(status, **body))

    @property
    def sent(self):
        return "\n".join(request.text for request in self.model.requests)


@pytest.fixture
def talk(app, owner, model):
    return Talk(app, owner, model)
