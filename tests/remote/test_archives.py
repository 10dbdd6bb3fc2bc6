"""Hosts' archives are read on the laptop, and the server gets only what was said since the login unless asked."""

import pytest

from remora import clock
from tests.agents.transcripts import ClaudeTranscript


@pytest.fixture
def said(fake_clock):
    def say(transcript, text):
        fake_clock.advance(seconds=1)
        transcript.user(text, timestamp=clock.to_datetime(fake_clock.now).isoformat())
        fake_clock.advance(seconds=1)

    fake_clock.advance(hours=-1)
    return say


def hook(laptop, transcript):
    fields = {"host": "claude-code", "event": "UserPromptSubmit", "session": transcript.id}
    laptop.agent.hook_event(**fields, folder=transcript.workspace, transcript=str(transcript.file))


def test_each_part_of_a_conversation_goes_where_memory_was_when_it_was_said(laptops, alice, said, tmp_path):
    laptop = laptops()
    transcript = ClaudeTranscript(tmp_path / "claude", laptop.folder)
    laptop.watch_host(host="claude-code", path=str(transcript.root))
    said(transcript, "The zebra before the login.")
    laptop.enter(alice)
    said(transcript, "The zebra during it.")
    hook(laptop, transcript)
    laptop.work()
    assert laptop.finds("zebra") == ["The zebra during it."]
    said(transcript, "The zebra that no hook reported.")
    laptop.log_out()
    said(transcript, "The zebra after it.")
    hook(laptop, transcript)
    assert sorted(laptop.finds("zebra")) == ["The zebra after it.", "The zebra before the login."]
    laptop.enter(alice)
    assert sorted(laptop.finds("zebra")) == ["The zebra during it.", "The zebra that no hook reported."]


def test_an_import_sends_earlier_history_less_what_was_purged_or_forgotten_here(laptops, alice, said, tmp_path):
    laptop = laptops()
    transcript = ClaudeTranscript(tmp_path / "claude", laptop.folder)
    for text in ("The zebra is striped.", "Initech buys us.", "Layoffs come in May."):
        said(transcript, text)
    laptop.import_claude_code(path=str(transcript.root))
    for word, purge in (("Initech", True), ("Layoffs", False)):
        laptop.forget(id=laptop.search(query=word)["hits"][0]["id"], purge=purge)
    laptop.enter(alice)
    assert laptop.import_claude_code(path=str(transcript.root))["added"] == 1
    assert "Initech" not in laptop.network.carried and "Layoffs" not in laptop.network.carried
    laptop.forget(id=laptop.search(query="zebra")["hits"][0]["id"], purge=True)
    laptop.log_out()
    assert laptop.finds("zebra") == []
