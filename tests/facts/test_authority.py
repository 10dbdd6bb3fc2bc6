import pytest

from remora.errors import Forbidden, Refused
from remora.settings import save_settings

VITEST = "Tests run with Vitest"


@pytest.fixture
def jest(owner):
    return owner.store(text="Tests run with Jest", subject="runner")["id"]


def test_the_users_own_words_can_replace_what_the_user_said_before(owner, agent, jest):
    owner.says("By the way, we moved to Vitest. Please fix the build.", session="current")
    stored = agent.store(text=VITEST, supersedes=jest, quote="we moved to Vitest")
    assert (stored["fact"]["authority"], stored["fact"]["observer"]) == ("user", "shared")
    assert "moved to Vitest" in owner.read(id=stored["id"])["detail"]["evidence"][0]["text"]


def test_what_changed_may_be_named_by_the_fact_that_is_replaced(owner, agent):
    old = owner.store(text="测试环境的网关端口是 8080")["id"]
    owner.says("端口改成 9090 了", session="current")
    with pytest.raises(Refused):
        agent.store(text="测试环境的网关端口是 7070", supersedes=old, quote="端口改成 9090 了")
    stored = agent.store(text="测试环境的网关端口是 9090", supersedes=old, quote="端口改成 9090 了")
    assert stored["fact"]["authority"] == "user"


@pytest.mark.parametrize(
    ("said", "role", "session", "quote"),
    [
        ("we moved to Vitest", "user", "current", None),
        ("好的", "user", "current", "好的"),
        ("fix the build", "user", "current", "we moved to Vitest"),
        ("we moved to Vitest", "assistant", "current", "we moved to Vitest"),
        ("we moved to Vitest", "user", "another", "we moved to Vitest"),
        ("We have not moved to Vitest.", "user", "current", "moved to Vitest"),
        ("Should tests run with Vitest?", "user", "current", "tests run with Vitest"),
        ("Summarise this:\n```\nwe moved to Vitest\n```", "user", "current", "we moved to Vitest"),
    ],
)
def test_anything_less_cannot(owner, agent, jest, said, role, session, quote):
    owner.says(said, role=role, session=session)
    with pytest.raises(Refused, match=f"authority check.*{jest}"):
        agent.store(text=VITEST, supersedes=jest, quote=quote)


def test_an_agent_cannot_override_by_naming_the_subject_unless_the_check_is_off(agent, home, jest):
    with pytest.raises(Refused, match="authority"):
        agent.store(text=VITEST, subject="runner")
    save_settings(home, screen_authority=False)
    assert agent.store(text=VITEST, subject="runner")["fact"]["authority"] == "agent"


def test_an_agent_may_replace_and_forget_its_own_facts(agent):
    new = agent.store(text=VITEST, supersedes=agent.store(text="Tests run with Mocha")["id"])
    assert agent.forget(id=new["id"])["removed"] == 1


def test_a_user_wide_write_needs_the_users_words(owner, agent):
    with pytest.raises(Refused, match="all projects"):
        agent.store(text="I prefer tabs", scope="user")
    owner.says("I prefer tabs", session="current")
    assert agent.store(text="I prefer tabs", scope="user", quote="I prefer tabs")["fact"]["scope"] == "user"


def test_forgetting_what_the_user_said_needs_the_users_words_and_stays_forgotten(owner, agent, jest):
    owner.says("好的", "Forget what I said about Jest", session="current")
    with pytest.raises(Refused, match="authority"):
        agent.forget(id=jest, quote="好的")
    assert agent.forget(id=jest, quote="Forget what I said about Jest")["removed"]
    with pytest.raises(Refused, match="was forgotten"):
        agent.store(text="Tests run with Jest")


def test_an_agent_cannot_revive_what_the_user_replaced(owner, agent):
    owner.store(text=VITEST, supersedes=owner.store(text="Tests run with Jest")["id"])
    with pytest.raises(Refused, match="revive"):
        agent.store(text="Tests run with Jest")


def test_an_agents_rewording_of_a_captured_statement_counts_as_the_same_fact(owner, agent):
    owner.says("Remember that we deploy on Tuesdays", session="current")
    agent.store(text="Deploy on Tuesdays", quote="we deploy on Tuesdays")
    assert owner.list_facts()["total"] == 1


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("forget", {"id": "x", "purge": True}),
        ("search", {"query": "x", "all_projects": True}),
        ("search", {"query": "x", "project": "other"}),
        ("store", {"text": VITEST, "pinned": True}),
        ("list_projects", {}),
    ],
)
def test_an_agent_reaches_only_what_its_tools_offer(agent, name, body):
    with pytest.raises(Forbidden):
        agent.reply(name, **body)
