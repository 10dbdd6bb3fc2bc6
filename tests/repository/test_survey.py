import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora import limits
from remora.jobs.worker import Worker
from remora.projects.finding import project_for
from remora.repository.findings import findings
from remora.repository.manifests import read_manifest
from remora.settings import save_settings

SHOP = {
    "README.md": "# Shop\n\nWe use Redis because carts must outlive a deploy.",
    "docs/发布.md": "\ufeff# 发布流程\r\n\r\n灰度发布前要先备份数据库。\r\n",
    "package.json": "\ufeff" + json.dumps({"scripts": {"test": "vitest"}, "dependencies": {"vue": "3"}}),
    "pnpm-lock.yaml": "",
    "Makefile": "CC := gcc\nbuild: x\n\tgcc x\n",
    ".github/workflows/ci.yml": "jobs:\n  a:\n    steps:\n      - run: go vet ./...\n",
    "api/cart/__init__.py": '"""Carts and their totals."""',
    "api/cart/total.py": "",
    "web/main.ts": "",
}


@pytest.fixture
def surveyed(app, workspace):
    def surveyed():
        with app.db.read() as connection:
            return {part: each.text for part, each in findings(connection, project_for(app, workspace)).items()}

    return surveyed


def docs(owner):
    return {each["path"]: each for each in owner.documents()["documents"] if each["path"]}


def test_the_survey_needs_no_model(owner, repo, sync, surveyed):
    repo.commit("Begin", SHOP)
    repo.commit("Round totals", {"api/cart/total.py": "round"})
    sync()
    found = surveyed()
    assert "- `api/cart/`: 2 files, Python. Carts and their totals." in found["layout"]
    assert found["languages"] == "- Python: 2 files, 67%\n- TypeScript: 1 file, 33%"
    assert "`package.json`: needs vue" in found["manifests"]
    assert [line.split("`")[1] for line in found["commands"].splitlines()] == [
        "make build",
        "pnpm run test",
        "go vet ./...",
    ]
    assert found["changed"].startswith("- `api/cart/total.py`: 2 commits")
    assert found["docs"] == "- `README.md`\n- `docs/发布.md`"
    assert owner.search(query="备份")["hits"][0]["title"] == 'document "发布流程" docs/发布.md'


def test_what_is_ignored_secret_binary_or_outside_is_not_read(owner, repo, sync, tmp_path, on_disk):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/package.json").write_text('{"description": "okapi"}')
    if os.name != "nt":
        for name in ("linked.md", "package.json"):
            (repo.top / name).symlink_to(tmp_path / "outside/package.json")
    hidden = ("docs/secrets.txt", "node_modules/x/README.md", "CLAUDE.md", "tracked.md")
    repo.commit("Begin", dict.fromkeys(hidden, "okapi") | {"README.md": "Shop", "image.md": b"okapi\0"})
    repo.write({".gitignore": "tracked.md\nnotes/", "notes/a.md": "okapi"})
    sync()
    assert (list(docs(owner)), on_disk("okapi")) == (["README.md"], [])


def test_docs_follow_the_checkout(owner, repo, turn):
    repo.commit("Begin", {"README.md": "Deploy on Tuesday", "old.md": "The narwhal"})
    turn()
    first = docs(owner)["README.md"]["id"]
    repo.write({"README.md": "Deploy on Thursday"})
    turn()
    assert (owner.finds("Tuesday", mode="associative"), owner.finds("Thursday")) == (
        [],
        ["README.md\n\nDeploy on Thursday"],
    )
    repo.write({"new.md": "The penguin"})
    turn()
    assert owner.finds("penguin")
    repo.commit("Tidy", {"old.md": None, "new.md": None})
    turn()
    assert (owner.finds("narwhal"), [each["id"] for each in docs(owner).values()]) == ([], [first])


@pytest.mark.parametrize("purge", [False, True])
def test_a_forgotten_doc_stays_out_when_it_is_edited_or_moved(owner, repo, sync, purge):
    repo.commit("Begin", {"a.md": "The narwhal plan"})
    sync()
    owner.forget(id=docs(owner)["a.md"]["id"], purge=purge)
    repo.commit("Edit and copy", {"a.md": "The narwhal plan, again", "b.md": "The narwhal plan"})
    sync()
    assert (owner.finds("narwhal"), docs(owner)) == ([], {})


def test_the_survey_repeats_after_enough_commits(home, repo, turn, surveyed):
    repo.commit_many((f"Step {number}", {"a.py": str(number)}) for number in range(30))
    save_settings(home, survey=False)
    turn()
    assert surveyed() == {}
    save_settings(home, survey=True)
    turn()
    repo.commit("Add Go", {"a.go": ""})
    turn()
    assert "Go" not in surveyed()["languages"]
    for number in range(19):
        repo.git("commit", "--allow-empty", "-m", f"More {number}")
    turn()
    assert "Go" in surveyed()["languages"]


def test_a_model_studies_a_bounded_sample_once(app, owner, repo, turn, surveyed, model):
    def reply(asked):
        points = [{"text": "Redis holds the carts.", "sources": [asked.number("outlive")]}]
        return {"components": points, "concepts": [{"text": "Made up.", "sources": [999]}]}

    model.answers("survey", reply)
    big = {f"part{number}/a.py": "x = 1\n" * 2000 for number in range(60)}
    repo.commit("Begin", SHOP | big | {"api/.env": "okapi=1"})
    turn()
    turn()
    [asked] = model.asked("survey")
    assert len(asked.text) < limits.SAMPLE_CHARS * 1.2 and "okapi" not in asked.text
    assert (surveyed()["components"], surveyed().get("concepts")) == ("- Redis holds the carts. (README.md)", None)
    owner.forget(id=docs(owner)["README.md"]["id"])
    assert "components" not in surveyed()


def test_an_unusable_reply_is_not_paid_for_on_every_turn(repo, turn, model):
    repo.commit("Begin", SHOP)
    turn()
    calls = len(model.asked("survey"))
    turn()
    assert len(model.asked("survey")) == calls > 0


def test_commits_and_docs_answer_questions_and_leave_routine_requests_alone(app, owner, repo, sync):
    routine = [(f"Fix the checkout test {number}", {"checkout.py": str(number)}) for number in range(60)]
    repo.commit_many([*routine, ("Switch to Vitest\n\nJest cannot load our ES modules.", SHOP)])
    sync()
    owner.says("The checkout test needs the staging database to be running")
    Worker(app).drain()

    def recalled(prompt):
        return owner.recall(session=prompt, query=prompt)["text"]

    assert "Jest cannot load" in recalled("Why do we use Vitest?")
    assert 'document "Shop" README.md' in recalled("why do we use Redis")
    assert "先备份" in recalled("灰度发布前要做什么？")
    assert "pnpm run test" in recalled("How do I run the tests?")
    assert recalled("Upgrade Vitest") == recalled("Update the README") == ""
    assert "[c-" not in recalled("Fix the checkout test")
    assert "to be running" in recalled("Which database did the checkout test need? Was it staging?")


@settings(max_examples=40)
@given(
    st.sampled_from(["package.json", "pyproject.toml", "Cargo.toml", "pom.xml", "Makefile", ".github/workflows/a.yml"]),
    st.text() | st.sampled_from(['{"scripts": 3}', "[]", "project = 1", "jobs: [1]", "[project]\nname = 1"]),
)
def test_any_manifest_can_be_read(name, text):
    manifest = read_manifest(name, text, set())
    assert all(isinstance(each, str) for each in manifest.needs + manifest.commands)
