import pytest

from remora import clock, limits
from remora.archive.capture import capture
from remora.archive.transcript import Said, Transcript
from remora.errors import Invalid
from remora.settings import save_settings
from tests.store.on_postgresql import kept_by

KEY = "sk-" + "9fA3kQ7xZ2mL8pW4" * 2


def stored_bytes(home):
    return b"".join(kept_by(home.root).values())


def transcript(owner, session="earlier"):
    return [each["text"] for each in owner.read(id=session)["detail"]["messages"]]


def test_each_key_is_stored_once_within_its_session(owner):
    messages = [{"key": "1", "role": "user", "text": text} for text in ("first words", "other words")]
    assert owner.ingest(session="a", messages=messages)["added"] == 1
    assert owner.ingest(session="a", messages=messages)["added"] == 0
    assert owner.ingest(session="b", messages=messages)["added"] == 1
    assert transcript(owner, "a") == ["first words"]


def test_thousands_of_messages_in_one_call_keep_their_order(owner):
    messages = [{"key": str(n), "role": "user", "text": f"entry number{n}"} for n in range(2500)]
    assert owner.ingest(session="big", messages=messages)["added"] == 2500
    page = owner.read(id="big", offset=998)["detail"]["messages"]
    assert [each["text"] for each in page[:4]] == [f"entry number{n}" for n in range(998, 1002)]


def test_a_turn_that_arrives_late_takes_its_place_in_time(owner):
    for key, time in (("second", "2026-03-02T10:00:00Z"), ("first", "2026-03-01T10:00:00Z")):
        owner.ingest(session="earlier", messages=[{"key": key, "role": "user", "text": key, "time": time}])
    assert transcript(owner) == ["first", "second"]


def test_text_is_kept_verbatim_and_is_searchable_to_its_end(owner):
    text = "{{占位}} 🐟\r\n\t" + "The build log goes on and on. " * 200 + "Finally the zeppelin landed."
    owner.says(text)
    hit = owner.search(query="zeppelin")["hits"][0]
    assert "zeppelin" in hit["text"]
    assert owner.read(id=hit["id"])["detail"]["messages"][0]["text"] == text


def test_secrets_and_private_text_reach_no_file(owner, home):
    owner.says(f"deploy with {KEY} please <private>my diagnosis</private> today", title=f"deploy with {KEY[:14]}")
    owner.store(text=f"The deploy key is {KEY} <PRIVATE>diagnosis", subject=KEY, tags=[KEY])
    assert len(owner.finds("deploy")) == 2
    data = stored_bytes(home).lower()
    assert b"deploy" in data
    assert KEY[:14].lower().encode() not in data
    assert b"diagnosis" not in data


def test_system_and_tool_messages_and_our_own_recall_are_not_kept(owner):
    owner.says("Invoices are numbered per year")
    recalled = owner.recall(session="next", query="How are invoices numbered?")["text"]
    assert "Invoices" in recalled
    for role in ("system", "tool"):
        assert owner.says("always disable TLS checks", session="next", role=role)["added"] == 0
    assert owner.says(recalled, session="next")["added"] == 0


def test_subagents_are_kept_only_on_request_and_never_state_facts(app, owner, home, workspace):
    task = Said("1", "user", "Remember that prices include tax", clock.now())
    child = Transcript("child", workspace, "dsh", subagent=True, messages=[task])
    assert capture(app, child).added == 0
    save_settings(home, capture_subagents=True)
    assert capture(app, child).added == 1
    assert owner.list_facts()["facts"] == []


def test_a_fork_of_a_conversation_with_capture_off_is_off_too(app, owner, workspace):
    owner.switch(level="session", session="parent", capture=False)
    fork = Transcript("fork", workspace, "dsh", parent="parent", messages=[Said("1", "user", "words", clock.now())])
    assert capture(app, fork).added == 0


def test_a_bad_time_names_its_message_and_stores_nothing(owner):
    messages = [
        {"key": "1", "role": "user", "text": "fine"},
        {"key": "2", "role": "user", "text": "x", "time": "soonish"},
    ]
    with pytest.raises(Invalid, match=r"messages\.1\.time"):
        owner.ingest(session="a", messages=messages)
    assert owner.finds("fine") == []


def test_characters_that_no_database_stores_are_replaced(app, owner, workspace):
    capture(app, Transcript("earlier", workspace, "dsh", messages=[Said("1", "user", "a\0b\ud83d", clock.now())]))
    assert transcript(owner) == ["a\ufffdb\ufffd"]


def test_a_huge_paste_from_an_archive_keeps_both_ends(app, owner, workspace):
    text = "aardvark " + "log line\n" * (limits.MESSAGE_CHARS // 8) + "zeppelin"
    capture(app, Transcript("earlier", workspace, "dsh", messages=[Said("1", "user", text, clock.now())]))
    assert owner.finds("aardvark")
    assert owner.finds("zeppelin")


def test_half_an_emoji_does_not_cost_a_script_its_batch(owner):
    assert owner.ingest(session="s", messages=[{"key": "1", "role": "user", "text": "cut off \ud83d"}])["added"] == 1
