import json
import threading
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from remora.errors import Invalid
from remora.llm import BadReply, NoModel, Prompt, available, chosen_since, cited, complete, numbered
from remora.llm.provider import warning
from remora.llm.replies import read_reply
from remora.settings import load_settings, save_settings
from tests.llm.fake import FakeModel, Raw, completion


class Colours(BaseModel):
    colours: list[str]


COLOURS = Prompt("colours", "List the colours named.", Colours, 200)
RED = {"colours": ["red"]}


def ask(app, text="a red door"):
    return complete(app, COLOURS, text).colours


def spent(owner):
    [row] = owner.usage()["usage"]
    return row


def test_a_request_has_the_fixed_part_first_and_no_ambient_key(app, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ambient")
    model.answers("colours", RED)
    secret = "sk-" + "a1B2c3D4" * 5
    assert ask(app) == ask(app, f"key {secret}") == ["red"]
    first, second = model.requests
    assert (first.path, first.system) == ("/v1/chat/completions", second.system)
    assert "JSON" in first.system and '{"colours":[string]}' in first.system
    assert (first.body["max_tokens"], first.body["response_format"]["type"]) == (200, "json_schema")
    assert "authorization" not in first.headers and secret not in second.text


def test_the_proxy_is_used_except_on_loopback(app, home, model, monkeypatch):
    proxy = FakeModel()
    for name in ("NO_PROXY", "no_proxy", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    model.answers("colours", RED)
    proxy.answers("colours", {"colours": ["blue"]})
    assert ask(app) == ["red"]
    save_settings(home, llm_url="http://models.invalid/v1/")
    assert ask(app) == ["blue"]
    assert proxy.requests[0].path == "http://models.invalid/v1/chat/completions"
    proxy.close()


def test_deepseek_is_told_not_to_think(app, home, model, monkeypatch):
    bodies = []
    reply = json.dumps(completion(json.dumps(RED)).body).encode()
    monkeypatch.setattr("remora.llm.endpoint.Endpoint._post", lambda _, body: bodies.append(body) or b"\n\n" + reply)
    save_settings(home, llm_url="https://api.deepseek.com")
    assert ask(app) == ["red"]
    assert (bodies[0]["thinking"], bodies[0]["response_format"]) == ({"type": "disabled"}, {"type": "json_object"})


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"colours": ["red"]}\n```',
        '<think>Perhaps {"colours": ["blue"]}?</think>\n{"colours": ["red"]}',
        'Perhaps {"colours": ["blue"]}</think>{"colours": ["red"]}',
        'Sure! {not json} {"note": 1} Here: {"colours": ["red"]} Anything else?',
        '{"colours": ["red", {"not": "a colour"}]}',
        '{"colours": ["red", "gre',
        '{"colours": ["red"]',
        '\ufeff{"colours": ["red"], "why": "</think>"}',
    ],
)
def test_usable_output_is_used(text):
    assert read_reply(text, Colours).colours == ["red"]


@pytest.mark.parametrize(
    "text",
    ["", "   ", '<think>{"colours": ["red"]}', '{"colours": [', '{"colours": [1]}', "{}", '{"a":' * 50_000],
    ids=lambda text: text[:20],
)
def test_unusable_output_is_not_taken_for_nothing_found(text):
    with pytest.raises(BadReply):
        read_reply(text, Colours)


@given(st.lists(st.text(), min_size=1), st.integers(0, 200))
def test_a_cut_off_reply_gives_only_whole_entries(colours, length):
    with suppress(BadReply):
        read = read_reply(json.dumps({"colours": colours})[:length], Colours).colours
        assert read == colours[: len(read)]


@given(st.lists(st.text(), min_size=1))
def test_no_text_can_pose_as_another_entry(texts):
    assert len(numbered(texts).split("\n")) == len(texts)


def test_numbers_that_were_never_given_are_dropped():
    assert cited([2, 0, -1, 2, 3], ["a", "b"]) == ["b"]


def test_failed_calls_and_reasoning_are_counted(app, model, owner):
    details = {"completion_tokens_details": {"reasoning_tokens": 30}, "prompt_cache_hit_tokens": 64}
    model.answers("colours", Raw(429), completion("   ", prompt_tokens=100, completion_tokens=40, **details))
    with pytest.raises(BadReply):
        ask(app)
    counts = {"calls": 3, "failed": 3, "input": 200, "cached": 128, "output": 80, "reasoning": 60}
    assert spent(owner).items() >= counts.items()
    assert "280 of 500,000" in owner.reply("usage").render()


def test_a_cut_off_reply_is_not_asked_for_again_unless_reasoning_took_its_room(app, model):
    model.answers("colours", completion('{"colo', "length"))
    with pytest.raises(BadReply):
        ask(app)
    model.answers("colours", completion("", "length"), RED)
    assert ask(app) == ask(app) == ["red"]
    assert [request.body["max_tokens"] for request in model.requests] == [200, 200, 4200, 4200]


@pytest.mark.parametrize(
    ("status", "calls", "warned"), [(401, 1, True), (402, 1, True), (429, 3, False), (503, 3, False)]
)
def test_a_failing_provider_is_left_alone_for_longer_each_time(app, model, fake_clock, status, calls, warned):
    model.answers("colours", Raw(status, {"error": {"message": "sk-echoed"}}))
    for _ in range(2):
        with pytest.raises(NoModel, match=str(status)) as raised:
            ask(app)
    assert (len(model.requests), available(app), bool(warning(app))) == (calls, False, warned)
    assert "sk-echoed" not in str(raised.value)
    fake_clock.advance(seconds=31)
    with pytest.raises(NoModel):
        ask(app)
    fake_clock.advance(seconds=31)
    assert not available(app)
    fake_clock.advance(seconds=31)
    model.answers("colours", RED)
    assert (ask(app), warning(app)) == (["red"], None)


def test_a_refused_text_is_told_from_a_wrong_model_name(app, model):
    model.answers("colours", Raw(400))
    with pytest.raises(BadReply):
        ask(app)
    assert available(app)
    model.answers("test", Raw(400))
    with pytest.raises(NoModel, match="model's name"):
        ask(app)


def test_a_server_without_json_mode_is_asked_plainly(app, model):
    model.answers("colours", lambda asked: Raw(400) if "response_format" in asked.body else RED)
    assert ask(app) == ask(app) == ["red"]
    assert len(model.requests) == 3


def test_the_budget_is_reserved_before_a_call(app, home, model, owner):
    save_settings(home, llm_daily_tokens=400)
    arrived, go_on = threading.Event(), threading.Event()
    model.answers("colours", lambda _: (arrived.set(), go_on.wait(10)) and RED)
    first = threading.Thread(target=ask, args=[app])
    first.start()
    assert arrived.wait(10)
    with pytest.raises(NoModel, match="budget"):
        ask(app)
    go_on.set()
    first.join()
    assert (spent(owner)["calls"], spent(owner)["failed"], spent(owner)["output"] < 20) == (1, 0, True)


def test_a_key_stays_with_its_provider_and_is_never_shown(app, home, model, owner):
    model.answers("test", {"ready": True})
    replies = [owner.use_model(provider=model.url, model="small", key="sk-mine"), owner.try_model(), owner.status()]
    assert model.requests[0].headers["authorization"] == "Bearer sk-mine"
    assert "sk-mine" not in json.dumps([*replies, owner.doctor()])
    owner.use_model(provider=model.url + "/other", model="small")
    assert owner.try_model()["ok"]
    assert "authorization" not in model.requests[1].headers


@pytest.mark.parametrize(
    "body",
    [
        {"provider": "gpt"},
        {"provider": "ftp://x", "model": "m"},
        {"provider": "http://x"},
        {"provider": "host", "key": "k"},
    ],
)
def test_a_bad_choice_changes_nothing(home, owner, body):
    with pytest.raises(Invalid):
        owner.use_model(**body)
    assert load_settings(home).llm == "off"


def test_the_moment_of_choice_outlasts_other_edits_but_not_switching_off(app, home, owner, fake_clock):
    fake_clock.advance(days=-1)
    owner.use_model(provider="host")
    picked = fake_clock.now
    fake_clock.advance(hours=1)
    owner.use_model(provider="host", daily_tokens=5)
    assert chosen_since(app) == picked
    owner.use_model(provider="off")
    assert chosen_since(app) is None
    owner.use_model(provider="DSH")
    assert chosen_since(app) == fake_clock.now
