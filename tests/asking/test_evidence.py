"""Asking with no language model, and what a question may draw on."""

import pytest

from remora.errors import Forbidden, Invalid, NotFound, Refused
from tests.conftest import Caller


def texts(reply):
    return [hit["text"] for hit in reply["evidence"]]


def test_without_a_provider_it_gives_the_hits_of_search_and_says_so(owner):
    owner.store(text="The API listens on port 8080")
    owner.says("The admin port is closed to the outside.", "灰度发布前要先备份数据库")
    reply = owner.ask(query="Which port does the API listen on?")
    assert reply["outcome"] == "evidence"
    assert "ranked evidence, not an answer" in reply["answer"]
    assert "No language model" in reply["answer"]
    assert reply["evidence"] == owner.search(query="Which port does the API listen on?")["hits"]
    assert texts(owner.ask(query="备份"))[0] == "灰度发布前要先备份数据库"


def test_an_empty_memory_says_that_it_holds_nothing(owner):
    reply = owner.ask(query="Which port?")
    assert reply["evidence"] == []
    assert "holds nothing" in reply["answer"]


@pytest.mark.parametrize("query", ["", "  ", "<private>the salary</private>"])
def test_no_question_is_an_error(owner, query):
    with pytest.raises(Invalid, match="no question"):
        owner.ask(query=query)


def test_a_superseded_fact_is_left_out_and_its_message_is_marked(owner):
    owner.says("Our tests run with Jest")
    old = owner.store(text="Tests run with Jest")["id"]
    owner.store(text="Tests run with Vitest", supersedes=old)
    first, *others = owner.ask(query="What do tests run with?")["evidence"]
    assert first["text"] == "Tests run with Vitest"
    assert [hit["status"] for hit in others] == ["outdated"]


def test_topics_and_tags_narrow_it(owner):
    for name in ("db", "web"):
        owner.add_topic(name=name)
    owner.store(text="The database port is 5432", topics=["db"], tags=["prod"])
    owner.store(text="The replica port is 5433", topics=["db"])
    owner.store(text="The web port is 443", topics=["web"], tags=["prod"])
    owner.says("The debug port is 9229")
    assert len(texts(owner.ask(query="port", topics=["db"]))) == 2
    assert len(texts(owner.ask(query="port", topics=["db", "web"]))) == 3
    assert len(texts(owner.ask(query="port", tags=["PROD"]))) == 2
    assert texts(owner.ask(query="port", topics=["db"], tags=["prod"])) == ["The database port is 5432"]
    assert texts(owner.ask(query="port", tags=["unused"])) == []
    with pytest.raises(NotFound, match="no topic 'cache'"):
        owner.ask(query="port", topics=["cache"])


def test_each_peer_has_its_own_view(owner, agent, plant):
    owner.store(text="Reviews are due on Monday")
    owner.says("Reviews could be automated", role="assistant")
    plant("Reviews bore the user", observer="dsh")
    plant("Reviews please the user", observer="codex")
    shared = {"Reviews are due on Monday", "Reviews could be automated"}
    assert set(texts(agent.ask(query="reviews"))) == shared | {"Reviews bore the user"}
    assert set(texts(agent.ask(query="reviews", peer="shared"))) == shared
    assert texts(agent.ask(query="reviews", peer="user")) == ["Reviews are due on Monday"]
    assert set(texts(owner.ask(query="reviews", peer="codex"))) == shared | {"Reviews please the user"}
    assert len(texts(owner.ask(query="reviews"))) == 4
    with pytest.raises(Forbidden, match="its own"):
        agent.ask(query="reviews", peer="codex")


def test_an_agent_stays_in_its_project_and_obeys_the_switches(app, owner, agent, tmp_path):
    Caller(app, workspace=str(tmp_path / "other")).store(text="The other client's port is 9999")
    owner.store(text="Our port is 8080")
    owner.store(text="The scratch port is 1234", scope="session", session="another")
    assert texts(agent.ask(query="port")) == ["Our port is 8080"]
    with pytest.raises(Forbidden):
        agent.ask(query="port", project="other")
    owner.switch(level="project", recall=False)
    with pytest.raises(Refused, match="recall off"):
        agent.ask(query="port")


def test_the_question_is_no_evidence_for_itself(owner, agent):
    owner.store(text="Our port is 8080")
    owner.says("Which port is ours?", session="current")
    assert texts(agent.ask(query="Which port is ours?")) == ["Our port is 8080"]
