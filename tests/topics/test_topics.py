import pytest

from remora.errors import Conflict, Forbidden, Invalid, NotFound

STAGING, CANARY = "Staging listens on port 6543", "Canary traffic starts at five percent"


@pytest.fixture
def deploy(owner):
    return owner.add_topic(name="部署", aliases=["Deploy"], description="release, rollback and canary traffic")["id"]


def store(caller, text, *topics, **more):
    return caller.store(text=text, topics=list(topics), **more)["id"]


def held(caller, name, part="facts", **more):
    return sorted(each["text"] for each in caller.read(id=name, **more)["detail"][part])


def test_a_topic_is_read_by_id_name_or_alias_with_all_that_it_holds(owner, agent, deploy):
    owner.add_topic(name="network")
    store(agent, STAGING, "deploy", "network")
    owner.add_rule(text="Never release on Fridays", topics=["部署"])
    agent.task(action="create", text="Automate the rollback", topics=[deploy])
    for name in (deploy, "部署", " ＤＥＰＬＯＹ"):
        parts = [held(agent, name, part) for part in ("facts", "rules", "tasks")]
        assert parts == [[STAGING], ["Never release on Fridays"], ["Automate the rollback"]]
    assert held(agent, "network") == [STAGING]
    counts = [(each["facts"], each["rules"], each["tasks"]) for each in owner.list_topics()["topics"]]
    assert counts == [(1, 0, 0), (1, 1, 1)]


def test_only_people_name_topics(owner, agent, deploy):
    with pytest.raises(Forbidden):
        agent.add_topic(name="billing")
    with pytest.raises(NotFound, match="Topics: 部署"):
        store(agent, STAGING, "billing")
    assert owner.finds("staging") == []
    with pytest.raises(Forbidden):
        agent.forget(id=deploy)


def test_a_name_or_alias_means_one_topic(owner, deploy):
    with pytest.raises(Conflict, match="already names"):
        owner.add_topic(name="shipping", aliases=["deploy"])
    store(owner, STAGING, "deploy")
    assert owner.edit_topic(topic="deploy", name="test", aliases=[""])["aliases"] == []
    assert held(owner, "test") == [STAGING]
    with pytest.raises(NotFound):
        owner.read(id="deploy")


def test_a_topic_holds_what_its_subtopics_hold(owner, deploy):
    owner.add_topic(name="canary", parent="deploy")
    store(owner, CANARY, "canary")
    store(owner, STAGING, "deploy")
    assert (held(owner, "deploy"), held(owner, "canary")) == ([CANARY, STAGING], [CANARY])
    with pytest.raises(Invalid, match="two levels"):
        owner.add_topic(name="weights", parent="canary")
    with pytest.raises(Invalid, match="two levels"):
        owner.edit_topic(topic="deploy", parent="deploy")


def test_a_new_version_of_a_fact_inherits_its_topics(owner, deploy):
    new = owner.store(text="Staging listens on port 7000", supersedes=store(owner, STAGING, "deploy"))
    assert new["topics"] == ["部署"]
    assert held(owner, "deploy") == ["Staging listens on port 7000"]


def test_filing_takes_all_of_the_ids_or_none(owner, deploy):
    ids = [store(owner, STAGING), store(owner, CANARY)]
    with pytest.raises(Invalid, match="is a topic"):
        owner.file_in_topic(topic="deploy", ids=[*ids, deploy])
    assert owner.file_in_topic(topic="deploy", ids=ids)["changed"] == 2
    assert owner.unfile_from_topic(topic="deploy", ids=ids[:1])["changed"] == 1
    assert (held(owner, "deploy"), owner.finds("staging")) == ([CANARY], [STAGING])


def test_suggestions_rank_name_over_alias_over_description_and_file_nothing(owner, deploy):
    owner.add_topic(name="CI")
    for text in ("先部署再通知值班同学", "CI deploys from the main branch", CANARY, "We decided on tabs"):
        store(owner, text)
    assert {each["text"]: list(each["topics"].items()) for each in owner.suggest_topics()["suggestions"]} == {
        "先部署再通知值班同学": [("部署", "name")],
        "CI deploys from the main branch": [("CI", "name"), ("部署", "alias")],
        CANARY: [("部署", "description")],
    }
    assert owner.list_topics()["unfiled"] == 4


def test_forgetting_a_topic_keeps_what_it_held_and_can_be_undone(owner, deploy):
    store(owner, STAGING, "deploy")
    owner.forget(id=deploy)
    assert (owner.list_topics()["topics"], owner.finds("staging")) == ([], [STAGING])
    owner.unforget(id=deploy)
    assert held(owner, "deploy") == [STAGING]


def test_a_user_wide_topic_carries_nothing_between_projects(owner, agent, tmp_path):
    other = str(tmp_path / "other")
    owner.add_topic(name="servers", scope="user")
    store(owner, STAGING, "servers")
    store(owner, "My laptop runs Fedora", "servers", scope="user")
    store(owner, CANARY, "servers", workspace=other)
    assert held(agent, "servers", workspace=other) == [CANARY, "My laptop runs Fedora"]
    assert agent.finds("fedora", expand=True, workspace=other) == ["My laptop runs Fedora", CANARY]


def test_conflicts_and_tensions_are_listed_by_topic(owner, deploy):
    store(owner, "Releases go out on Tuesday", "deploy", subject="release day")
    store(owner, "Releases go out on Thursday", subject="release day")
    store(owner, "We squash commits before merging", "deploy")
    owner.add_rule(text="Never squash commits before merging", topics=["deploy"])
    for reply in (owner.review(), owner.read(id="deploy")["detail"]):
        [conflict], [tension] = reply["conflicts"], reply["tensions"]
        assert (conflict["subject"], conflict["topics"], tension["topics"]) == ("release day", ["部署"], ["部署"])
        assert {side["kind"] for side in tension["sides"]} == {"fact", "rule"}


def test_expand_brings_in_the_current_things_of_the_same_topic(owner, agent, deploy, fake_clock):
    store(owner, STAGING, "deploy")
    old = store(owner, "Canary traffic starts at one percent", "deploy")
    fake_clock.advance(days=2)
    store(owner, CANARY, supersedes=old)
    store(owner, "Invoices are numbered per year")
    store(owner, "A scratch build is pinned", "deploy", scope="session", session="another")
    owner.forget(id=store(owner, "Rollbacks need two approvals", "deploy"))
    assert agent.finds("staging") == [STAGING]
    hits = agent.search(query="staging", expand=True)["hits"]
    assert [(hit["text"], hit.get("via")) for hit in hits] == [(STAGING, None), (CANARY, "topic 部署")]
    for mode in ("historical", "belief"):
        then = agent.finds("staging", expand=True, mode=mode, at="24 hours ago")
        assert then == [STAGING, "Canary traffic starts at one percent"]
    assert sorted(agent.finds("what about deploy?", expand=True)) == [CANARY, STAGING]
    assert owner.finds("staging invoices", topic="deploy") == [STAGING]


def test_associative_search_widens_by_subject_at_any_time(owner, fake_clock):
    old = store(owner, "Jest runs the suite", subject="test runner")
    fake_clock.advance(days=1)
    store(owner, "We moved to Vitest", supersedes=old)
    assert owner.finds("vitest", expand=True) == ["We moved to Vitest"]
    related = owner.search(query="vitest", mode="associative")["hits"][1]
    assert (related["id"], related["status"], related["via"]) == (old, "superseded", "subject test runner")


def test_related_things_take_at_most_half_of_a_full_list(owner, deploy):
    for number in range(6):
        store(owner, f"Staging host {number} is in Oslo")
        store(owner, f"Canary step {number} waits an hour", "deploy")
    hits = owner.search(query="deploy staging", expand=True, limit=4)["hits"]
    assert ["via" in hit for hit in hits] == [False, False, True, True]
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)


def test_the_search_tool_finds_sessions(owner, agent):
    owner.says(STAGING)
    reply = agent.reply("search", query="staging 6543", mode="sessions")
    assert [session.id for session in reply.conversations.sessions] == ["earlier"]
    assert STAGING in reply.render()
