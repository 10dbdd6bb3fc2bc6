import pytest

from tests.repository.repos import Repo

FACT = "Invoices are numbered in billing/numbering.py."


@pytest.fixture
def origin(tmp_path):
    repo = Repo(tmp_path / "origin")
    files = {"README.md": "# Shop\n\nIt sells zebra food.", "billing/numbering.py": "def next_number(): ..."}
    repo.commit("Number invoices per calendar year", files, "2024-01-01T00:00:00Z")
    return repo


@pytest.fixture
def clone(origin, laptop):
    return Repo(laptop.folder, origin)


def prompt(laptop, session="current"):
    """What a hook tells the user at the end of a first turn."""
    laptop.agent.brief(session=session)
    event = {"host": "codex", "event": "UserPromptSubmit", "folder": str(laptop.folder), "session": session}
    return laptop.agent.hook_event(**event)["news"]


def test_a_second_clone_is_offered_the_project_once_and_linked_only_on_request(origin, clone, laptop, laptops, alice):
    laptop.store(text=FACT)
    project, other = laptop.link()["project"], laptops(alice)
    Repo(other.folder, origin)
    assert f"remora link {project}" in prompt(other)
    assert other.glance(session="current")["offer"] == project
    other.restart()
    assert (prompt(other), prompt(other, "later"), other.glance(session="later")["offer"]) == (None, None, None)
    other.agent.says("Refunds are numbered apart.")
    other.store(text="Receipts are numbered too.")
    other.work()
    assert FACT not in other.finds("numbered")
    other.link(to="shop")
    for each in (laptop, other):
        assert {FACT, "Refunds are numbered apart.", "Receipts are numbered too."} <= set(each.finds("numbered"))
    assert [each["id"] for each in other.granted_projects()["projects"]] == [project]
    other.link(remove=True)
    assert other.finds("Refunds") == []


def test_what_came_along_with_a_link_is_not_the_teams(laptop, laptops, person):
    bob, project = person(), laptop.link()["project"]
    laptop.grant(project=project, person=bob.name, level="write")
    other = laptops(bob)
    other.store(text="My own notes on the zebra.")
    other.link(to=project)
    assert (other.finds("zebra"), laptop.finds("zebra")) == (["My own notes on the zebra."], [])


def test_the_team_gets_what_was_pushed_and_nothing_else(clone, laptop, teammate, network):
    clone.commit("Try a secret giraffe plan", {"docs/plan.md": "The giraffe plan."})
    clone.write({"README.md": "# Shop\n\nIt will sell giraffe food.", "giraffe/draft.md": "A giraffe draft."})
    laptop.agent.says("Let us begin.")
    laptop.work()
    assert "giraffe" not in network.carried
    bob = teammate("read")
    assert any("calendar year" in text for text in bob.finds("calendar year"))
    clone.git("checkout", "README.md")
    clone.git("push", "origin", "main:topic")
    imported = laptop.import_git(path=str(clone.top))
    assert (imported["added"], imported["commits"], imported["docs"]) == (1, 2, 1)
    assert any("zebra food" in text for text in bob.finds("zebra food"))
    clone.git("push", "origin", ":topic")
    assert laptop.import_git(path=str(clone.top))["removed"] == 1


def test_a_checkout_that_is_behind_undoes_nothing(origin, clone, laptop, teammate):
    bob = teammate()
    Repo(bob.folder, origin)
    origin.commit("Add refunds", {"README.md": "# Shop\n\nIt sells hay now.", "billing/refunds.py": "x = 1"})
    clone.git("pull")
    laptop.store(text="Refunds are made in billing/refunds.py.")
    for each in (laptop, bob):
        each.import_git(path=str(each.folder))
    assert any("hay now" in text for text in bob.finds("sells"))
    assert bob.review()["stale"] == []


def test_memory_is_checked_against_the_local_checkout(clone, laptop):
    stored = laptop.store(text=FACT)["id"]
    laptop.import_git(path=str(clone.top))
    why = laptop.why(path=str(clone.top / "billing" / "numbering.py"))
    assert ([each["id"] for each in why["decisions"]], len(why["commits"])) == ([stored], 1)
    clone.commit("Drop the numbering", {"billing/numbering.py": None})
    assert [each["id"] for each in laptop.review()["stale"]] == [stored]


def test_an_unchanged_repository_is_not_sent_again(clone, laptop, network):
    for turn in ("Let us begin.", "Let us go on."):
        network.requests.clear()
        laptop.agent.says(turn)
        laptop.work()
        asked = {name for name, _ in network.requests} & {"repository_holdings", "keep_repository"}
        assert bool(asked) == (turn == "Let us begin.")


def test_what_a_machine_brings_is_audited_without_its_text(clone, laptop):
    laptop.agent.says("Zebra said")
    laptop.store(path="README.md")
    laptop.import_git(path=str(clone.top))
    entries = laptop.list_audit(project=str(laptop.folder))["entries"]
    assert {"capture", "store document", "read commits"} <= {each["action"] for each in entries}
    assert "zebra" not in str(entries).lower()
