from pathlib import Path

import pytest

from remora.errors import Conflict, NotFound
from remora.jobs.worker import Worker
from remora.pages.page import Page, seed_page
from remora.projects.finding import project_for

SAID = "Invoices are numbered per calendar year"


def test_a_project_is_found_by_new_name_alias_id_and_folder(owner, workspace):
    owner.says(SAID)
    project = owner.rename_project(project="shop", name="商店")["projects"][0]["id"]
    owner.alias_project(project="商店", alias="Store")
    for name in ("商店", "store", project, workspace):
        assert owner.finds("invoices", workspace="/elsewhere", project=name) == [SAID]
    owner.alias_project(project="商店", alias="store", remove=True)
    with pytest.raises(NotFound, match="no project 'store'"):
        owner.finds("invoices", project="store")


def test_a_name_cannot_be_taken_twice_and_an_ambiguous_one_lists_the_ids(owner):
    for folder in ("/a/api", "/b/api", "/c/web"):
        owner.says(SAID, workspace=folder)
    with pytest.raises(Conflict, match="taken"):
        owner.alias_project(project="web", alias="API")
    with pytest.raises(Conflict, match=r"Use an id: p-\w+, p-"):
        owner.rename_project(project="api", name="x")


def test_relinking_after_the_new_folder_was_used_keeps_both_memories(owner, workspace):
    owner.says(SAID, workspace="/old/place")
    owner.says("Refunds take five days", session="later")
    owner.relink_project(project="/old/place", folder=workspace)
    assert len(owner.finds("invoices refunds")) == 2
    assert len(owner.list_projects()["projects"]) == 1


def test_relinking_before_the_folder_is_there(owner, tmp_path):
    owner.says(SAID)
    owner.relink_project(project="shop", folder=str(tmp_path / "next"))
    (tmp_path / "next").mkdir()
    assert owner.finds("invoices", workspace=str(tmp_path / "next")) == [SAID]


def test_a_read_alone_notices_a_rename(owner, workspace, tmp_path):
    owner.says(SAID)
    assert owner.finds("invoices", workspace=str(Path(workspace).rename(tmp_path / "store"))) == [SAID]


def test_a_merge_keeps_each_message_once_and_obeys_both_projects_markers(owner):
    for folder in ("/one", "/two"):
        owner.says(SAID, "Refunds take five days", "Coupons never stack", workspace=folder)
    owner.says("Shipping is free above 99", workspace="/one")
    for word, purge in (("refunds", True), ("coupons", False)):
        hit = owner.search(workspace="/one", query=word)["hits"][0]
        owner.forget(workspace="/one", id=hit["id"], purge=purge)
    owner.merge_projects(project="one", into="two")
    for folder in ("/one", "/two"):
        found = owner.finds("invoices refunds coupons shipping", workspace=folder)
        assert sorted(found) == [SAID, "Shipping is free above 99"]
    assert len(owner.read(workspace="/two", id="earlier")["detail"]["messages"]) == 2


def test_a_merge_keeps_the_targets_setting_where_each_project_has_one(owner):
    for folder in ("/one", "/two"):
        owner.says(SAID, workspace=folder)
        owner.extraction_mission(workspace=folder, text=f"Decisions in {folder}")
    owner.merge_projects(project="one", into="two")
    assert "Decisions in /two" in str(owner.extraction_mission(workspace="/one"))


def test_a_merge_keeps_what_was_written_by_hand_on_both_projects_built_in_pages(app, owner):
    for folder, note in (("/one", "Marigold signs off releases"), ("/two", "Larkspur owns billing")):
        project = project_for(app, folder)
        with app.db.write() as connection:
            seed_page(
                connection,
                Page(project_id=project, id="", key="decisions", name="Decisions", question="Why?", created_at=1),
            )
        owner.edit_page(workspace=folder, page="Decisions", text=note)
    owner.merge_projects(project="one", into="two")
    text = owner.read(workspace="/two", id="Decisions")["detail"]["page"]["text"]
    assert "Marigold" in text and "Larkspur" in text
    assert owner.finds("Marigold", workspace="/two") == ["Marigold signs off releases"]


def test_a_merge_keeps_two_different_documents_of_one_title(app, owner):
    for folder, text in (("/one", "Marigold signs off releases"), ("/two", "Larkspur owns billing")):
        owner.store(workspace=folder, title="Notes", text=text)
    Worker(app).drain()
    owner.merge_projects(project="one", into="two")
    for name in ("Marigold", "Larkspur"):
        [hit] = owner.search(workspace="/two", query=name)["hits"]
        assert name in owner.reply("read", workspace="/two", id=hit["id"]).render()


def test_only_the_user_wide_scope_crosses_projects(owner):
    owner.says(SAID)
    owner.store(text="Answer invoices questions in Chinese", scope="user")
    assert owner.finds("invoices", workspace="/elsewhere") == ["Answer invoices questions in Chinese"]
    assert len(owner.finds("invoices", workspace="/elsewhere", all_projects=True)) == 2


def test_a_fact_counts_once_however_often_it_was_corrected(owner):
    owner.store(text="Tests run with Vitest", supersedes=owner.store(text="Tests run with Jest")["id"])
    assert [project["facts"] for project in owner.list_projects()["projects"]] == [1]
