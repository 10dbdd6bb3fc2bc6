"""DSH's own model, lent through the bundle."""

import json
import time

import pytest

from tests.dsh.harness import MODEL, RunningDsh, eventually
from tests.dsh.scripted_model import _events, texts
from tests.llm.fake import Asked

CLAIMS = {"tests run with Jest": "Tests run with Jest", "we moved to Vitest": "Tests now run with Vitest"}


class Lent:
    """Answers Remora's queries in front of the machine's scripted model."""

    def __init__(self, machine):
        self.requests, self.status, self.pause = [], 200, 0
        self._turns, machine.model.answer = machine.model.answer, self.answer

    def answer(self, path, raw):
        request = json.loads(raw)
        system = "".join(texts({"content": request.get("system") or ""}))
        if not system.startswith("Task: "):
            eventually(lambda: self.requests or not self.pause)
            return self._turns(path, raw)
        self.requests.append(request)
        time.sleep(self.pause)
        if self.status != 200:
            return self.status, "application/json", '{"error": {"type": "authentication_error", "message": "expired"}}'
        asked = Asked({"messages": [{"content": system}, {"content": "".join(texts(request["messages"][-1]))}]})
        facts = [
            {"cites": [1], "quote": quote, "text": text, "subject": "test runner"}
            for quote, text in CLAIMS.items()
            if quote in asked.text
        ]
        reply = {"facts": facts, "links": [{"one": 1, "other": 2, "relation": "contradicts"}], "ready": True}
        events = _events({"text": json.dumps(reply)}, request["model"])
        return 200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


@pytest.fixture
def lent(own_machine):
    own_machine.remora("model", "use", "host")
    return Lent(own_machine)


def current(machine, workspace):
    return [fact["text"] for fact in machine.call("list_facts", workspace=workspace)["facts"]]


def test_facts_are_extracted_through_the_hosts_model_and_reach_a_later_conversation(own_machine, lent):
    machine, live = own_machine, own_machine.workspace()
    said = list(zip(CLAIMS, ("2026-03-02T10:00:00Z", "2026-06-02T10:00:00Z"), strict=True))
    imported = {machine.workspace(): said, machine.workspace(): said[::-1]}
    for workspace, order in imported.items():
        for text, moment in order:
            messages = [{"key": "1", "role": "user", "text": text, "time": moment}]
            machine.call("ingest", workspace=workspace, session=text, messages=messages)
            machine.call("extract_history", workspace=workspace, confirm=True)
    eventually(lambda: machine.call("status")["pending"] == 0)
    assert machine.call("status")["awaiting_extraction"] == 4
    assert "No DSH" in machine.call("status")["model"]["waiting_for"]

    with RunningDsh(machine) as dsh:
        dsh.chat(live).say("For the record, we moved to Vitest.")
        eventually(lambda: machine.call("status")["awaiting_extraction"] == 0)
        for workspace in (live, *imported):
            assert current(machine, workspace) == ["Tests now run with Vitest"]
            prompt = dsh.chat(workspace).say("What do the tests run with?").prompt
            assert "Tests now run with Vitest" in prompt and "Jest" not in prompt
        usage = [row for row in machine.call("usage")["usage"] if row["purpose"] == "reconcile"]
        assert [(row["model"].split("/")[1], row["input"], row["output"]) for row in usage] == [(MODEL, 200, 40)]
        first = lent.requests[0]
        assert (first["max_tokens"], first["thinking"], first.get("tools")) == (2500, {"type": "disabled"}, None)

        lent.status = 401
        chat = dsh.chat(live)
        chat.say("The database is Postgres.")
        eventually(lambda: "401" in (machine.call("status")["last_error"] or ""))
        for text in ("The cache is Redis.", "The queue is SQS."):
            chat.say(text)
        eventually(dsh.notices)
        lent.status = 200
        assert machine.call("try_model")["ok"]
        chat.say("Thanks.")
        eventually(lambda: len(dsh.notices()) > 1)
        assert ["401" in dsh.notices()[0], *dsh.notices()[1:]] == [True, "remora: The language model is working again."]

        machine.remora("stop")
        assert "graceful shutdown exceeded" not in machine.home.log.read_text(encoding="utf-8")


def test_a_headless_dsh_leaves_while_its_model_is_lent_and_the_work_waits(own_machine, lent):
    lent.pause = 120  # The turn itself is answered once a query is under way.
    began = time.monotonic()
    own_machine.run_dsh("headless", "we moved to Vitest", cwd=own_machine.workspace())
    assert time.monotonic() - began < 60
    eventually(lambda: own_machine.call("status")["pending"] == 0)
    status = own_machine.call("status")
    assert lent.requests and status["awaiting_extraction"] and status["last_error"] is None
