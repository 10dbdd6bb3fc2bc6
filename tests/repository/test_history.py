import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora import clock, limits
from remora.errors import Invalid, RemoraError
from remora.jobs.worker import Worker
from remora.repository.git import Git
from remora.repository.log import issues_in
from remora.settings import save_settings
from tests.repository.repos import Repo

KEY = "sk-" + "a1B2c3D4" * 5


def found(owner, words, **body):
    return owner.search(query=words, kinds=["commit"], **body)["hits"]


def test_a_commit_has_its_message_date_files_and_issues(owner, repo, sync):
    message = "改用 pnpm 管理依赖\n\nnpm 安装太慢。Fixes #12 and SHOP-7."
    hash_ = repo.commit(message, {"前端/配置 文件.json": "{}", "a.py": ""}, date="2024-03-05T10:00:00+08:00")
    assert sync()["added"] == 1
    [hit] = found(owner, "为什么用 pnpm", zone="+08:00")
    assert (hit["title"], hit["time"]) == (f"commit {hash_[:7]}", "2024-03-05T10:00:00+08:00")
    commit = owner.read(id=hit["id"])["detail"]["commit"]
    assert (commit["files"], commit["issues"]) == (["a.py", "前端/配置 文件.json"], ["#12", "SHOP-7"])
    assert found(owner, hash_[:7])[0]["id"] == hit["id"]


def test_later_syncs_add_only_what_is_new(owner, repo, sync):
    assert sync()["commits"] == 0
    repo.commit("Add the walrus")
    assert [sync()["added"], sync()["added"]] == [1, 0]
    repo.commit("")
    repo.commit("Add the penguin", {"odd\nname" if os.name != "nt" else "odd": "x"})
    assert (sync()["added"], len(found(owner, "walrus penguin"))) == (2, 2)


def test_rewritten_commits_leave_and_other_branches_stay(owner, repo, sync):
    repo.commit("Begin")
    repo.git("switch", "-c", "side")
    repo.commit("Try the narwhal", {"n": "1"})
    repo.git("switch", "main")
    repo.commit("Add the walrus", {"w": "1"})
    sync()
    repo.git("commit", "--amend", "-m", "Add the penguin")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    assert sync()["removed"] == 1
    assert [len(found(owner, word)) for word in ("walrus", "penguin", "narwhal")] == [0, 1, 1]


@pytest.mark.parametrize("purge", [False, True])
def test_what_was_forgotten_does_not_return_with_a_rebase(owner, repo, sync, purge):
    repo.commit("Begin")
    repo.git("switch", "-c", "side")
    repo.commit("Deal with the narwhal", {"n": "1"})
    sync()
    owner.forget(id=found(owner, "narwhal")[0]["id"], purge=purge)
    repo.git("switch", "main")
    repo.commit("Move on", {"m": "1"})
    repo.git("rebase", "main", "side")
    assert (sync()["commits"], found(owner, "narwhal")) == (2, [])


def test_words_that_a_purge_cut_out_do_not_return_with_a_rebase(owner, repo, sync, on_disk):
    secret = "The narwhal contract is worth nine million"
    repo.commit(
        f"Add billing for the large accounts\n\n{secret}. Invoices go out monthly.", date="2024-01-01T00:00:00Z"
    )
    sync()
    owner.forget(id=owner.store(text=secret)["id"], purge=True)
    repo.git("commit", "--amend", "--no-edit", "--allow-empty")
    sync()
    assert repo.git("rev-parse", "--short=7", "HEAD") in found(owner, "billing")[0]["text"]
    assert on_disk("narwhal") == []


def test_a_purged_project_takes_in_only_later_work(owner, repo, sync, on_disk, fake_clock):
    repo.commit("Add the walrus", {"README.md": "All about the narwhal"})
    fake_clock.advance(seconds=5)
    sync()
    owner.purge_project(project=str(repo.top), confirm=True)
    assert (sync()["commits"], owner.documents()["documents"]) == (0, [])
    fake_clock.advance(seconds=60)
    repo.commit("Add the penguin", date=clock.to_datetime(fake_clock.now).isoformat(timespec="seconds"))
    assert sync()["commits"] == 1
    assert on_disk("walrus", "narwhal") == []


@pytest.mark.parametrize("option", ["--depth=2", "--filter=blob:none", "--filter=tree:0"])
def test_shallow_and_partial_clones_are_read_without_fetching(owner, tmp_path, sync, option):
    origin = Repo(tmp_path / "origin")
    origin.git("config", "uploadpack.allowFilter", "true")
    for animal in ("walrus", "penguin", "narwhal"):
        origin.commit(f"Add the {animal}", {"zoo/a.py": animal})
    clone = Repo(tmp_path / "克隆 one", origin, option)
    objects = clone.git("count-objects", "-v")
    assert sync(clone.top)["added"] == (2 if "depth" in option else 3)
    assert owner.why(workspace=str(clone.top), path="zoo/a.py")["path"] == "zoo/a.py"
    assert clone.git("count-objects", "-v") == objects
    if "depth" in option:
        clone.git("fetch", "--unshallow")
        assert sync(clone.top)["commits"] == 3


def test_commits_and_docs_travel_in_an_export_and_are_not_doubled(owner, elsewhere, repo, sync, tmp_path):
    repo.commit("Add the walrus", {"README.md": "The narwhal"})
    sync()
    owner.export_json(path=str(tmp_path / "memory.json"))
    elsewhere.import_json(path=str(tmp_path / "memory.json"))
    assert len(elsewhere.finds("walrus narwhal")) == 2
    again = elsewhere.import_git(path=str(repo.top))
    assert (again["added"], again["commits"], again["docs"], again["docs_changed"]) == (0, 1, 1, 0)


def test_a_worktree_shares_the_history(owner, repo, sync, tmp_path):
    repo.commit("Begin")
    repo.git("worktree", "add", "--detach", tmp_path / "tree")
    Repo(tmp_path / "tree").commit("Add the walrus", {"w": "1"})
    assert [sync(tmp_path / "tree")["commits"], sync()["commits"]] == [2, 2]
    assert len(found(owner, "walrus")) == 1


def test_only_merges_with_words_of_their_own_are_kept(owner, repo, sync):
    repo.commit("Begin")
    for branch, message in (("a", "Merge branch 'a'"), ("b", "Merge pull request #4\n\nSpeed up the walrus")):
        repo.git("switch", "-c", branch)
        repo.commit(f"Work on {branch}", {branch: "1"})
        repo.git("switch", "main")
        repo.git("merge", "--no-ff", branch, "-m", message)
    assert (sync()["commits"], len(found(owner, "walrus"))) == (4, 1)


def test_commits_beyond_the_limit_have_not_left(repo, sync, monkeypatch):
    monkeypatch.setattr(limits, "COMMITS", 2)
    repo.commit_many((f"Step {number}", {}) for number in range(3))
    assert sync()["commits"] == 2
    repo.commit("One more")
    assert sync()["commits"] == 3


def test_diffs_are_an_option_and_hold_no_secrets(home, owner, repo, sync, on_disk):
    repo.commit(f"Set up {KEY} <private>okapi</private>", {"a.py": f"walrus = 1\nkey = '{KEY}'\n", ".env": "ibex=1\n"})
    save_settings(home, git="off")
    assert sync()["commits"] == 0
    for setting, hits in (("messages", 0), ("diffs", 1), ("messages", 0)):
        save_settings(home, git=setting)
        assert (sync()["commits"], len(found(owner, "walrus"))) == (1, hits)
        assert on_disk(KEY, "ibex", "okapi") == []


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script")
def test_the_repository_cannot_run_anything_and_is_left_as_it_was(home, owner, repo, sync, tmp_path, monkeypatch):
    program, ran = tmp_path / "program", tmp_path / "ran"
    program.write_text(f"#!/bin/sh\ntouch '{ran}'\n")
    program.chmod(0o755)
    repo.commit("Begin", {".gitattributes": "* diff=x filter=x", "a.py": "def load_cart():\n    pass\n"})
    owner.store(text="Carts come from load_cart() in a.py")
    sync()
    repo.commit("Rename", {"a.py": "def read_cart():\n    pass\n"})
    signed = repo.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=signed.encode()))
    for name in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"):
        repo.git("config", name, program)
    repo.git("config", "log.showSignature", "true")
    save_settings(home, git="diffs")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    before = {file: file.stat().st_mtime_ns for file in repo.top.rglob("*")}
    assert sync()["commits"] == 2
    assert "read_cart" in owner.why(path="a.py")["decisions"][0]["code_note"]
    assert not ran.exists()
    assert {file: file.stat().st_mtime_ns for file in repo.top.rglob("*")} == before


def test_a_missing_git_or_repository_is_named(owner, repo, sync, turn, tmp_path, monkeypatch):
    with pytest.raises(Invalid, match="not in a git checkout"):
        sync(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        with pytest.raises(RemoraError, match="git is not installed"):
            sync()
        turn()
        assert "git is not installed" in owner.status()["repository"]
    turn()
    assert "in sync" in owner.status()["repository"]


def test_a_conversation_sets_off_the_sync_but_does_not_wait_for_it(app, owner, agent, repo, turn):
    hash_ = repo.commit("Add the walrus", {"README.md": "# Zoo"})
    agent.brief()
    assert (found(owner, "walrus"), owner.status()["repository"]) == ([], None)
    Worker(app).drain()
    assert owner.status()["repository"].startswith(f"1 commits and 1 docs, in sync at {hash_[:7]}")
    repo.commit("Add the penguin")
    turn()
    assert len(found(owner, "walrus penguin")) == 2


def test_a_turn_with_nothing_new_asks_git_only_where_its_branches_are(repo, turn, monkeypatch):
    repo.commit("Begin", {"README.md": "# Zoo"})
    turn()
    asked, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda git, *words, **more: asked.append(words[0]) or run(git, *words, **more))
    turn()
    assert set(asked) == {"for-each-ref", "worktree", "rev-parse"}


@pytest.mark.parametrize("how", ["project off", "opt-in", "home folder", "old conversation"])
def test_a_repository_is_not_read_unasked(home, app, owner, repo, turn, monkeypatch, how):
    repo.commit("Add the walrus", {"README.md": "The walrus"})
    if how == "old conversation":
        owner.ingest(session="s", messages=[{"key": "k", "role": "user", "text": "Go on", "time": "2020-01-01"}])
    else:
        if how == "home folder":
            monkeypatch.setattr(Path, "home", lambda: repo.top)
        elif how == "opt-in":
            save_settings(home, opt_in_only=True)
            owner.switch(level="session", session="earlier", capture=True)
        owner.says("Let us begin")
        if how == "project off":
            owner.switch(level="project", capture=False)
    Worker(app).drain()
    assert owner.finds("walrus") == []


@given(st.integers(1, 99_999), st.sampled_from(["Fix {}", "修复{}的问题", "({})", "{}: UTF-8 and SHA-256, a/#3"]))
def test_issue_numbers_are_found_among_any_words(number, message):
    for issue in (f"#{number}", f"SHOP-{number}"):
        assert issues_in(message.format(issue)) == [issue]


def test_words_that_a_purge_cut_out_do_not_return_when_diffs_are_switched_on(home, owner, repo, sync, on_disk):
    repo.commit("Open the vault\n\nThe vault code is zq81narwhal, says Ann.", {"vault.py": "okapi = 1"})
    sync()
    owner.forget(id=owner.store(text="The vault code is zq81narwhal")["id"], purge=True)
    save_settings(home, git="diffs")
    sync()
    assert on_disk("okapi")
    assert on_disk("zq81narwhal") == []
