import os
import shutil
import subprocess

import pytest

from remora.errors import Invalid
from remora.projects.finding import project_for
from remora.projects.folders import Folder

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *map(str, arguments)], check=True, capture_output=True)


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


@pytest.fixture
def find(app):
    return lambda folder: project_for(app, str(folder))


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "work" / "shop"
    folder.mkdir(parents=True)
    if not Folder.at(str(folder)).identity():
        pytest.skip("this file system keeps no birth times")
    return folder


@pytest.mark.parametrize(("one", "other"), [("client-a/api", "client-b/api"), ("a-b/c", "a/b-c")])
def test_folders_with_similar_names_are_different_projects(find, tmp_path, one, other):
    assert find(tmp_path / one) != find(tmp_path / other)


def test_every_spelling_of_a_windows_path_is_one_project(find):
    assert (
        len({find(path) for path in ("d:\\Shop", "D:\\shop\\", "D:/SHOP", "\\\\?\\D:\\shop", "D:\\shop\\x\\..")}) == 1
    )


def test_a_relative_workspace_is_refused(find):
    with pytest.raises(Invalid, match="absolute"):
        find("shop")


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_link_leads_to_the_same_project(find, shop, tmp_path):
    (tmp_path / "link").symlink_to(shop)
    assert find(tmp_path / "link") == find(shop)


@needs_git
def test_subfolders_and_worktrees_share_the_main_checkout_even_once_deleted(find, tmp_path):
    main = repository(tmp_path / "main")
    (main / "src").mkdir()
    git(main, "worktree", "add", tmp_path / "feature", "-b", "feature")
    project = find(tmp_path / "feature")
    assert find(main) == find(main / "src") == project
    assert Folder.at(str(tmp_path / "feature")).branch() == "feature"
    git(main, "worktree", "remove", tmp_path / "feature")
    assert find(tmp_path / "feature") == project


@needs_git
def test_a_worktree_path_reused_by_another_repository_follows_that_one(find, tmp_path):
    one, other = repository(tmp_path / "one"), repository(tmp_path / "other")
    git(one, "worktree", "add", tmp_path / "tree")
    assert find(tmp_path / "tree") == find(one)
    git(one, "worktree", "remove", tmp_path / "tree")
    git(other, "worktree", "add", tmp_path / "tree")
    assert find(tmp_path / "tree") == find(other) != find(one)


@needs_git
def test_a_clone_of_another_repository_at_a_known_path_is_another_project(find, tmp_path):
    first = find(repository(tmp_path / "work" / "api", "git@example.com:client-a/api.git"))
    (tmp_path / "work").rename(tmp_path / "done")
    assert find(repository(tmp_path / "work" / "api", "git@example.com:client-b/api.git")) != first
    assert find(tmp_path / "done" / "api") == first


@needs_git
def test_the_same_remote_is_only_an_offer_to_merge(find, owner, tmp_path):
    one = find(repository(tmp_path / "one", "git@example.com:acme/template.git"))
    other = find(repository(tmp_path / "other", "https://example.com/acme/template"))
    offers = {each["id"]: each["same_remote"] for each in owner.list_projects()["projects"]}
    assert offers == {one: [other], other: [one]}


@needs_git
def test_a_dotfiles_repository_does_not_swallow_the_folders_under_it(find, tmp_path, monkeypatch):
    user = repository(tmp_path / "user").resolve()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    assert find(user / "one") != find(user / "other")


def test_a_moved_folder_keeps_its_project_under_both_paths(find, shop, tmp_path):
    project = find(shop)
    moved = shop.rename(tmp_path / "商店")
    assert find(moved) == find(shop) == project


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("newcomer_first", [False, True])
def test_a_new_folder_at_the_old_path_does_not_keep_the_memory(find, shop, tmp_path, elsewhere, newcomer_first):
    project = find(shop)
    moved = shop.rename((tmp_path if elsewhere else shop.parent) / "store")
    shop.mkdir()
    if newcomer_first:
        find(shop)
    assert find(moved) == project
    assert find(shop) != project


def test_a_folder_made_anew_at_the_same_path_keeps_the_project(find, shop):
    project = find(shop)
    shop.rmdir()
    shop.mkdir()
    assert find(shop) == project


@needs_git
def test_a_fresh_clone_beside_a_backup_keeps_the_project(find, tmp_path):
    shop = repository(tmp_path / "clone", "https://example.com/shop")
    project = find(shop)
    shop.rename(tmp_path / "clone.bak")
    assert find(repository(shop, "https://example.com/shop")) == project


def test_a_folder_that_gets_a_deleted_ones_inode_is_another_project(find, shop):
    project = find(shop)
    shop.rmdir()
    (shop.parent / "unrelated").mkdir()
    assert find(shop.parent / "unrelated") != project


@needs_git
def test_making_a_repository_of_a_folder_keeps_its_project(find, shop):
    project = find(shop)
    git(shop, "init")
    assert find(shop) == project
