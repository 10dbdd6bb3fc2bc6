import pytest

from remora.errors import Forbidden


def test_sessions_speakers_and_messages_are_listed_without_what_was_forgotten(owner, agent):
    for session, speaker, day in (("b", "ann", 1), ("a", None, 2), ("c", "ann", 3)):
        said = [{"key": k, "role": "user", "text": f"{k} in {session}", "speaker": speaker} for k in ("one", "two")]
        owner.ingest(session=session, messages=[each | {"time": f"2026-01-0{day}T10:00:00Z"} for each in said])
    owner.forget(id="c")
    assert [each["id"] for each in agent.list_sessions()["sessions"]] == ["b", "a"]
    assert agent.list_sessions(speaker="ann")["total"] == 1
    assert list(owner.list_speakers()["speakers"]) == ["ann", "user"]
    page = agent.list_messages(session="b", newest_first=True, limit=1)
    assert ([each["text"] for each in page["messages"]], page["total"]) == (["two in b"], 2)
    assert agent.list_messages(session="c") == {"messages": [], "total": 0}


def test_a_host_lists_no_forgotten_fact_and_none_of_another_conversation(owner, agent):
    owner.store(text="The scratch port is 1234", scope="session", session="another")
    assert (owner.list_facts()["total"], agent.list_facts()["total"]) == (1, 0)
    with pytest.raises(Forbidden):
        agent.list_facts(status="forgotten")


def test_looking_up_keeps_to_tags_and_peers(owner, agent):
    owner.store(title="Kilns", text="The kiln is gas fired", tags=["pottery"])
    owner.store(text="Owns a kiln", about="ann")
    owner.store(text="Owns a kiln", about="bob", tags=["glass"])
    [found] = agent.look_up(query="kiln", tags=["Pottery"])["results"]
    assert (found["holder"]["title"], found["holder"]["tags"]) == ("Kilns", ["pottery"])
    assert [each["fact"]["tags"] for each in agent.look_up(query="kiln", kinds=["fact"], about="ann")["results"]] == [
        []
    ]
