"""Cards and profiles."""

import pytest

from remora.errors import NotFound
from remora.facts.fact import Authority, Fact
from remora.facts.versions import add_fact
from remora.projects.finding import project_for
from remora.store.ids import new_id
from tests.pages.conftest import writes


def observe(desk, text, observer="shared", about="user"):
    now, project = desk.time.now, project_for(desk.app, desk.workspace)
    times = {"valid_from": now, "recorded_at": now, "used_at": now}
    who = {"observer": observer, "about": about, "authority": Authority.AGENT, "source": "extracted"}
    with desk.app.db.write() as connection:
        add_fact(
            connection, Fact(project_id=project, id=new_id("f"), text=text, fingerprint=text, **times, **who), "test"
        )


def test_the_users_card_reaches_every_project_and_project_details_do_not(desk, agent, tmp_path):
    desk.store("I prefer short answers", scope="user")
    observe(desk, "The user owns the billing service")
    desk.work()
    here, there = agent.brief()["text"], agent.brief(workspace=str(tmp_path / "other"))["text"]
    assert here.index("About the user:") < min(here.index("billing"), here.index("short answers"))
    assert here.count("short answers") == there.count("short answers") == 1
    assert "billing" not in there
    profile = agent.reply("read", id="profile").render()
    assert "billing" in profile
    assert "short answers" in profile


def test_each_assistant_has_its_own_view(desk, owner, agent):
    observe(desk, "The user skims long replies", observer="codex")
    observe(desk, "The user likes diagrams", observer="dsh")
    observe(desk, "I am slow at regular expressions", observer="dsh", about="dsh")
    desk.work()
    seen = agent.brief()["text"] + agent.reply("read", id="profile").render() + str(agent.finds("user skims replies"))
    assert "diagrams" in seen
    assert "skims" not in seen
    assert "regular expressions" in agent.reply("read", id="card:dsh").render()
    theirs = next(page["id"] for page in owner.list_pages()["pages"] if "codex" in page["name"])
    with pytest.raises(NotFound):
        agent.read(id=theirs)
    assert all(words in owner.reply("read", id="profile").render() for words in ("skims", "diagrams"))


def test_the_card_in_a_brief_changes_only_when_a_fact_on_it_ends(desk, owner, agent):
    fact = desk.store("I prefer tabs", scope="user")
    desk.work()
    owner.edit_page(page="card", add="Call me Lin.")
    text = agent.brief()["text"]
    assert "About the user:\n- Call me Lin." in text
    desk.store("I write commit messages in Chinese", scope="user")
    owner.add_page(name="Commit messages")
    desk.work()
    assert agent.brief()["text"] == text
    successor = desk.store("I prefer spaces", supersedes=fact)
    assert "tabs" not in agent.brief()["text"] + desk.text("card")
    assert "spaces" in agent.brief()["text"]
    desk.work()
    owner.forget(id=successor)
    assert "spaces" not in agent.brief()["text"] + agent.brief(session="new")["text"] + desk.history("profile")


def test_a_model_writes_the_profile_once_there_is_enough_and_never_the_card(model, desk):
    model.answers("page", writes(("Works on many tools.", "tool0")))
    for number in range(8):
        assert model.asked("page") == []
        observe(desk, f"The user maintains tool{number}")
        desk.consolidate()
    assert len(model.asked("page")) == 1
    assert "many tools" in desk.text("profile")
    assert "maintains tool7" in desk.text("card")


def test_a_deleted_card_is_not_made_again(desk, owner, agent):
    desk.store("I prefer tabs", scope="user")
    desk.work()
    owner.delete_page(page="card")
    desk.store("I prefer dark themes", scope="user")
    desk.work()
    assert "About the user" not in agent.brief()["text"]
