"""The bundle in the real DSH, against a server that misbehaves on cue in ways the service cannot be made to."""

import json
import os
import sys
import threading
import time

import pytest

from tests.dsh.harness import Machine, RunningDsh, eventually
from tests.dsh.scripted_model import LocalServer

BRACES = "{{ user.name }} {{.Id}} {{占位}} {{}} {{model}}"
TOOL = {"name": "remora_probe", "description": BRACES, "parameters": {"type": "object", "properties": {}}}


class Stub(LocalServer):
    def __init__(self, home):
        self.calls, self.replies = [], {}
        super().__init__()
        catalog = {
            "command": [sys.executable, "-c", "raise SystemExit(3)"],
            "guidance": f"GUIDANCE {BRACES}",
            "recall_deadline_ms": 1500,
            "operations": [{"name": "probe", "tool": TOOL}, {"name": "recall", "tool": None}],
        }
        home.catalog.write_text(json.dumps(catalog))
        home.agent_address.write_text(json.dumps({"url": self.url, "token": "t", "pid": os.getpid()}))

    def answer(self, path, raw):
        name = path.removeprefix("/v1/").partition("?")[0]
        reply = self.replies.get(name, {"text": "", "data": {}})
        reply = reply() if callable(reply) else reply
        status, body = reply if isinstance(reply, tuple) else (200, reply)
        if status == 200:
            self.calls.append((name, json.loads(raw)))
        return status, "application/json", body if isinstance(body, str) else json.dumps(body)

    def sent(self, operation, chat):
        bodies = [body for name, body in self.calls if name == operation]
        return [body for body in bodies if chat.id in (body.get("session"), body.get("header", {}).get("id"))]

    def said(self, chat):
        events = [event for body in self.sent("dsh_events", chat) for event in body["events"]]
        messages = [event["data"].get("message", event["data"]) for event in events if "/message" in event["type"]]
        return [message["content"][0]["text"] for message in messages]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("stubbed")) as machine, Stub(machine.home) as stub, LocalServer() as proxy:
        proxy.answer = lambda *_: (502, "text/plain", "the proxy was used")
        env = {"HTTP_PROXY": proxy.url, "ALL_PROXY": proxy.url, "NODE_USE_ENV_PROXY": "1", "TZ": "Asia/Shanghai"}
        model_only = machine.model.url.removeprefix("http://")
        env |= {"NO_PROXY": model_only}
        with RunningDsh(machine, env=env | {name.lower(): value for name, value in env.items()}) as dsh:
            yield dsh, stub


@pytest.fixture
def stub(rig):
    rig[1].replies = {}
    return rig[1]


@pytest.fixture
def chat(rig, stub):
    return rig[0].chat(rig[0].machine.workspace())


def error(status, message="no"):
    return status, {"error": {"code": "error", "message": message}}


def test_braces_pass_through_every_way_of_injecting(chat, stub):
    stub.replies = {name: {"text": f"{name} {BRACES}", "data": {}} for name in ("recall", "brief", "probe")}
    turn = chat.say("hello", {"call": ("remora_probe", {})})
    assert f"GUIDANCE {BRACES}" in json.dumps(turn.requests[0]["system"], ensure_ascii=False)
    assert f"brief {BRACES}" in turn.prompt
    assert f"recall {BRACES}" in turn.prompt
    assert turn.tool_results == [f"probe {BRACES}"]


def test_recall_and_the_brief_are_fetched_once_a_turn_with_the_conversations_identity(chat, stub):
    chat.say("first", {"call": ("remora_probe", {})})
    chat.say("second")
    first, second = stub.sent("recall", chat)
    identity = {"workspace": str(chat.workspace), "session": chat.id, "agent": "dsh", "zone": "Asia/Shanghai"}
    assert stub.sent("brief", chat) == [identity, identity]
    asked = [name for name, body in stub.calls if body.get("session") == chat.id and name != "probe"]
    assert asked == ["brief", "recall"] * 2
    assert 0 < first.pop("deadline_ms") < 1500
    assert first == {**identity, "query": "first"}
    assert (second["query"], second["previous"]) == ("second", "first")


def test_the_brief_is_sent_when_it_changes_and_outlasts_a_failure(chat, stub):
    sent = []
    for reply in ({"text": "rule one"}, {"text": "rule one"}, error(500), {"text": "rule two"}):
        stub.replies["brief"] = reply
        sent.append([context[-8:] for context in chat.say("go on").contexts])
    assert sent == [["rule one"], [], [], ["rule two"]]


def test_the_brief_stays_where_optional_contexts_are_dropped(rig, stub):
    machine = rig[0].machine
    as_minimal_preset = machine.root / "minimal.mjs"
    as_minimal_preset.write_text(
        "export const inject = ['systemPrompt']\n"
        "export function apply(ctx) { ctx.systemPrompt.suppressRuntimeContext() }\n"
    )
    stub.replies["brief"] = {"text": "rule one"}
    with RunningDsh(machine, {"insert": [{"id": "minimal", "name": str(as_minimal_preset)}]}) as dsh:
        prompt = dsh.chat(machine.workspace()).say("hello").prompt
    assert "rule one" in prompt
    assert "file policy" not in prompt


def test_the_model_cannot_choose_the_workspace_or_session(chat, stub):
    chat.use("remora_probe", workspace="/elsewhere", session="other", agent="me", query="q")
    [body] = stub.sent("probe", chat)
    assert (body["workspace"], body["agent"], body["query"]) == (str(chat.workspace), "dsh", "q")


def test_a_refusal_reaches_the_model_in_the_services_words(chat, stub):
    stub.replies["probe"] = error(422, "That is small talk.")
    assert chat.use("remora_probe") == "Error: That is small talk."


def test_a_tool_waits_until_the_users_words_have_arrived(chat, stub):
    heard = []
    stub.replies["dsh_events"] = lambda: time.sleep(0.5) or {}
    stub.replies["probe"] = lambda: heard.extend(stub.said(chat)) or {"text": "", "data": {}}
    chat.use("remora_probe", saying="we moved to Vitest")
    assert heard == ["we moved to Vitest"]


def test_reasoning_tool_output_and_injections_never_leave_dsh(chat, stub):
    stub.replies = {name: {"text": "CANARY", "data": {}} for name in ("recall", "brief", "probe")}
    chat.say("ask \ud83d", {"think": "CANARY", "call": ("remora_probe", {"q": "CANARY"})}, {"text": "answer"})
    eventually(lambda: stub.said(chat) == ["ask \ufffd", "answer"])
    assert "CANARY" not in json.dumps(stub.sent("dsh_events", chat))


def test_events_are_sent_again_in_order_after_an_outage(chat, stub):
    stub.replies["dsh_events"] = error(503)
    chat.say("one")
    chat.say("two")
    stub.replies.clear()
    chat.say("three")
    eventually(lambda: stub.said(chat) == ["one", "ok", "two", "ok", "three", "ok"])


def test_a_compaction_arrives_before_the_next_recall(chat, stub):
    chat.say("a long story " * 500)
    chat.say("and more " * 500)
    stub.replies["dsh_events"] = lambda: time.sleep(0.2) or {}
    assert chat.command("/compact")["kind"] == "success"
    before = []
    stub.replies["recall"] = lambda: before.extend(stub.sent("dsh_events", chat)) or {"text": ""}
    chat.say("what now?")
    assert "compaction/summary" in [event["type"] for body in before for event in body["events"]]


def test_a_subagent_gets_no_recall_and_works_under_its_parents_name(chat, stub):
    task = "Look into the prices."
    chat.dsh.machine.model.script[task] = [{"call": ("remora_probe", {})}]
    chat.say("delegate", {"call": ("subagent", {"description": "prices", "prompt": task})})
    eventually(lambda: stub.sent("probe", chat))
    assert task not in json.dumps(stub.calls)


@pytest.mark.parametrize("reply", [error(500), error(401), (200, "<html>"), (200, "null"), {"text": {"a": 1}}], ids=str)
def test_a_wrong_answer_costs_one_warning_and_no_turn(chat, stub, reply):
    chat.say("all is well")
    seen = len(chat.dsh.notices())
    stub.replies = {"recall": reply, "brief": reply}
    assert [chat.say("hello").recalled for _ in range(2)] == [[], []]
    stub.replies = {}
    chat.say("hello again")
    eventually(lambda: "working again" in "".join(chat.dsh.notices()[seen:]))
    warning, _ = chat.dsh.notices()[seen:]
    assert "unavailable" in warning


def test_an_answer_after_the_deadline_is_not_waited_for(chat, stub):
    turn_over = threading.Event()
    stub.replies = dict.fromkeys(("recall", "brief", "dsh_events"), lambda: {"text": str(turn_over.wait(8))})
    turn = chat.say("hello")
    turn_over.set()
    assert turn.recalled == []
    assert "unavailable (no answer in time)" in eventually(lambda: chat.dsh.notices()[-1:])[0]


@pytest.mark.parametrize(
    ("typed", "change"),
    [
        ("", {"level": "session"}),
        ("off", {"level": "session", "capture": False, "recall": False}),
        ("Project  ON", {"level": "project", "capture": True, "recall": True}),
        ("recall off project", {"level": "project", "recall": False}),
        ("关闭记录", {"level": "session", "capture": False}),
        ("本项目　召回 开", {"level": "project", "recall": True}),
    ],
)
def test_the_memory_command_reads_english_and_chinese(chat, stub, typed, change):
    stub.replies["switch"] = {"text": "the state", "data": {}}
    assert chat.command(f"/memory {typed}") == {"kind": "success", "text": "the state"}
    [body] = stub.sent("switch", chat)
    assert {key: body[key] for key in body.keys() & {"level", "capture", "recall"}} == change


@pytest.mark.parametrize("typed", ["offf", "不要关", "capture on recall off"])
def test_an_unclear_memory_command_changes_nothing(chat, stub, typed):
    assert (chat.command(f"/memory {typed}")["kind"], stub.sent("switch", chat)) == ("error", [])


def test_a_switch_that_was_refused_says_that_memory_is_not_off(chat, stub):
    stub.replies["switch"] = error(403)
    result = chat.command("/memory off")
    assert result["kind"] == "error"
    assert "NOT off" in result["text"]
