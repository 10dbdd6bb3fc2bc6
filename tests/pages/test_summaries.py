"""Session summaries, with a scripted model."""

import re

import pytest

from remora.archive.capture import capture
from remora.archive.transcript import Transcript
from remora.errors import NotFound
from remora.llm import estimate_tokens

TALK = ("We are moving the Zanzibar queue to a new broker. " * 8, "The consumers are ported; retries are open. " * 8)
MORE = ("Now the retries, with a back-off of one minute. " * 60, "Retries back off now, and are tested. " * 60)


def summarises(asked):
    """Carries the summary over, and adds the first words of the first new message."""
    entries = re.findall(r'^\[(\d+)\] (\w+): "(.{20})', asked.text, re.M)
    old, new = ([each for each in entries if (each[1] == "summary") == carried] for carried in (True, False))
    return {"lines": [{"text": text.strip(), "cites": [int(number)]} for number, _, text in old[-5:] + new[:1]]}


@pytest.fixture
def scribe(model):
    model.answers("summary", summarises)
    return model


def brief(agent, session):
    return agent.brief(session=session)["text"]


def compact(desk, session="talk"):
    desk.time.advance(seconds=1)
    capture(desk.app, Transcript(session, desk.workspace, "dsh", compacted_at=desk.time.now))


def test_without_a_provider_there_are_no_summaries(desk):
    desk.say(*TALK)
    desk.work(hours=2)
    assert desk.names(all=True) == []


def test_an_idle_session_is_summarised_once_for_the_next_conversation(scribe, desk, agent):
    desk.say(*TALK)
    desk.work()
    assert scribe.asked("summary") == []
    desk.work(seconds=301)
    desk.work(hours=2)
    assert len(scribe.asked("summary")) == 1
    assert re.search(r"previous session \(talk, [\d-]+\):\n- We are moving the Za", brief(agent, "next"))
    assert agent.read(id="summary")["id"] == agent.read(id="summary:talk")["id"]
    assert "previous session" not in brief(agent, "talk")


def test_a_summary_that_lands_just_after_the_next_conversation_began_joins_its_brief_once(scribe, desk, agent):
    desk.say(*TALK)
    desk.time.advance(seconds=1)
    assert brief(agent, "next") == ""
    desk.say("Good morning", session="next")
    desk.work()
    assert "We are moving" in (text := brief(agent, "next"))
    desk.say(*MORE)
    desk.work(seconds=301)
    assert len(scribe.asked("summary")) == 2
    assert brief(agent, "next") == text


def test_short_old_and_switched_off_sessions_cost_nothing(scribe, desk, owner):
    desk.say("What time is the stand-up?", "At ten.", session="short")
    owner.ingest(
        session="old", messages=[{"key": "k", "role": "user", "text": MORE[0], "time": "2020-01-01T00:00:00Z"}]
    )
    desk.say(*TALK, session="private")
    owner.switch(level="session", session="private", capture=False)
    desk.work(hours=2)
    assert scribe.asked("summary") == []


def test_a_long_session_rolls_and_sends_each_turn_once(scribe, desk):
    said = 0
    for turn in range(100):
        texts = (f"Turn{turn}x asks about the broker's retry policy. " * 3, "Here is how the policy works. " * 50)
        said += estimate_tokens("".join(texts))
        desk.say(*texts)
        if turn % 10 == 0:
            desk.work()
    assert len(scribe.asked("summary")) > 1
    desk.work(hours=2)
    requests = scribe.asked("summary")
    sent = [turn for asked in requests for turn in re.findall(r'user: "Turn(\d+)x', asked.text)]
    assert sent == [str(turn) for turn in range(100)]
    assert sum(estimate_tokens(asked.system + asked.text) for asked in requests) < 0.6 * said
    assert "Turn0x" in desk.text("summary")


def test_the_summary_returns_after_a_compaction_and_then_stays_the_same(scribe, desk, agent):
    desk.say(*TALK)
    assert brief(agent, "talk") == ""
    compact(desk)
    desk.work()
    assert "Earlier in this conversation:\n- We are moving the Za" in (text := brief(agent, "talk"))
    desk.say(*MORE)
    desk.work(hours=2)
    assert "Now the retries" in desk.text("summary")
    assert brief(agent, "talk") == text
    compact(desk)
    assert "Now the retries" in brief(agent, "talk")


def test_a_forgotten_message_leaves_every_later_summary_and_the_brief(scribe, desk, owner, agent):
    for turns in (TALK, MORE):
        desk.say(*turns)
        desk.work(hours=2)
    assert "We are moving" in brief(agent, "next")
    owner.forget(id=desk.message("Zanzibar"))
    shown = brief(agent, "next") + desk.text("summary") + desk.history("summary")
    assert "We are moving" not in shown
    assert "Now the retries" in shown


def test_a_purged_session_takes_its_summary_along(scribe, desk, owner, on_disk):
    desk.say(*TALK)
    desk.work(hours=2)
    assert desk.text("summary")
    owner.forget(id="talk", purge=True)
    assert on_disk("We are moving") == []
    with pytest.raises(NotFound):
        owner.read(id="summary")


def test_turns_that_the_model_cannot_summarise_hold_up_no_later_ones(scribe, desk):
    scribe.answers("summary", "no JSON")
    desk.say(*TALK)
    for _ in range(4):
        desk.work(hours=2)
    assert len(scribe.asked("summary")) == 4
    scribe.answers("summary", summarises)
    desk.say(*MORE)
    desk.work(hours=2)
    assert "Now the retries" in desk.text("summary")
