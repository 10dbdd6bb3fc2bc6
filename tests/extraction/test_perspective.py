import pytest

from remora.errors import NotFound


def test_an_assistant_reads_its_own_and_the_shared_facts(talk, agent):
    talk.finds("I fixed the flaky upload test by pinning the clock", kind="experience")
    talk.finds("explain the upload test slowly", "The user is new to upload tests", kind="inference")
    talk.finds("The upload test needs MinIO")
    talk.say(
        "The upload test needs MinIO. Could you explain the upload test slowly?",
        "I fixed the flaky upload test by pinning the clock.",
    )
    assert {(fact["observer"], fact["about"], fact["kind"], fact["authority"]) for fact in talk.facts()} == {
        ("dsh", "dsh", "experience", "agent"),
        ("dsh", "user", "world", "agent"),
        ("shared", None, "world", "user"),
    }
    for name, seen in (("dsh", 3), ("codex", 1)):
        hits = agent.search(query="upload test", agent=name)["hits"]
        assert sum(hit["kind"] == "fact" for hit in hits) == seen
        recalled = agent.recall(query="is the user new to upload tests?", agent=name, session=name)["text"]
        assert ("is new to" in recalled) == (name == "dsh")
    with pytest.raises(NotFound):
        agent.read(id=next(fact["id"] for fact in talk.facts() if fact["observer"] == "dsh"), agent="codex")


def test_what_an_agent_stores_on_purpose_is_shared(agent):
    agent.store(text="The upload test needs MinIO", agent="claude-code", session="elsewhere")
    assert "MinIO" in agent.recall(query="what does the upload test need?")["text"]


@pytest.mark.parametrize(
    ("said", "scope"),
    [
        ("I prefer short answers", "user"),
        ("我习惯用 vim 写代码", "user"),
        ("Use pnpm in all my projects", "user"),
        ("I prefer tabs in this repo", "project"),
        ("I prefer keeping billing code in src/billing", "project"),
        ("I like how shop handles refunds", "project"),
        ("I prefer short answers until Friday", "project"),
        ("我们习惯用 pnpm", "project"),
        ("The staging database is Postgres", "project"),
    ],
)
def test_only_lasting_personal_preferences_become_user_wide(talk, tmp_path, said, scope):
    talk.finds(said, kind="preference")
    talk.say(said)
    assert [fact["scope"] for fact in talk.facts()] == [scope]
    assert len(talk.facts(workspace=str(tmp_path / "other"))) == (scope == "user")


def test_no_other_projects_facts_are_compared_or_superseded(talk, model, tmp_path):
    for runner, place in (("Jest", {"workspace": str(tmp_path / "other")}), ("Vitest", {})):
        talk.finds(f"Tests run with {runner}", subject="test runner")
        talk.say(f"Tests run with {runner}", **place)
    assert model.asked("reconcile") == []
