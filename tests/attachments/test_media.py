import json
import ntpath
import re
from datetime import date
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora import clock
from remora.attachments.exporting import file_name
from remora.errors import Forbidden, Invalid
from remora.interfaces.catalog import build_catalog

PNG, JPEG = b"\x89PNG\r\n\x1a\n....", b"\xff\xd8\xff\xe0...."
DAY = date(2025, 3, 5)


def names(reply):
    return [each["name"] for each in reply["attachments"]]


def test_attachments_are_listed_by_session_kind_name_and_age(owner, attach):
    attach("old.png", PNG, kind="image", session="first-one", time=clock.now() - 10 * clock.DAY)
    attach("Plan.md", "the plan", session="second-one").unlink()
    assert names(owner.media()) == ["Plan.md", "old.png"]
    assert names(owner.media(session="first")) == names(owner.media(kind="image")) == ["old.png"]
    assert names(owner.media(since="3 days ago")) == names(owner.media(name="plan")) == ["Plan.md"]
    assert (names(owner.media(limit=1)), owner.media(limit=1)["total"]) == (["Plan.md"], 2)
    assert [(each["exists"], each["size"]) for each in owner.media()["attachments"]] == [(False, 8), (True, len(PNG))]
    assert "Nothing here has the id" in owner.reply("media", session="third-one").render()


@pytest.mark.parametrize("sample", ["v4-web", "v4-sdk", "v3", "v0", "damaged"])
def test_exported_files_are_byte_identical_to_the_stored_ones(owner, shared, tmp_path, sample):
    homes = shared / "dsh/homes"
    expected = json.loads((homes / "expected.json").read_bytes())[sample]
    stored = [each for session in expected.values() for each in session.get("attachments", [])]
    owner.import_dsh(path=str(homes / sample))
    listed = owner.media(all_projects=True, export=str(tmp_path / "out"))["attachments"]
    assert listed
    assert {(Path(each["path"]), each["exists"]) for each in listed} == {
        ((homes / sample / each["path"]).resolve(), each["present"]) for each in stored
    }
    for each in listed:
        if each["exists"]:
            assert Path(each["exported"]).read_bytes() == Path(each["path"]).read_bytes()
            assert Path(each["exported"]).suffix == {"image": ".png", "file": ".md"}[each["kind"]]
        else:
            assert each["not_exported"] == "the stored file is gone"


@pytest.mark.parametrize(
    ("name", "kind", "head", "expected"),
    [
        ("商店 logo.png", "image", PNG, "商店 logo.png"),
        ("photo.png", "image", JPEG, "photo.jpg"),
        ("photo.JPEG", "image", JPEG, "photo.JPEG"),
        ("scan", "file", b"%PDF-1.7", "scan.pdf"),
        ("art.ai", "file", b"%PDF-1.7", "art.ai"),
        ("../../etc/passwd", "file", b"", "_.._etc_passwd"),
        ("CON.txt", "file", b"", "CON.txt"),
        ("a:b?.txt. ", "file", b"", "a_b_.txt"),
        ("bill\u202efdp.exe", "file", b"", "billfdp.exe"),
        ("..", "file", b"", "file"),
    ],
)
def test_exported_names_are_readable_and_have_the_right_extension(name, kind, head, expected):
    assert "".join(file_name(name, kind, DAY, head)) == f"2025-03-05_{expected}"


@given(st.text(max_size=300) | st.sampled_from(["NUL", "com1.txt", "aux .md", "退" * 300 + ".md"]))
def test_any_name_is_valid_on_every_system(name):
    safe = "".join(file_name(name, "file", DAY, b""))
    assert not re.search(r'[\0-\x1f<>:"/\\|?*]|[. ]$', safe)
    assert len(safe.encode()) < 240
    assert not (ntpath.isreserved(safe) if hasattr(ntpath, "isreserved") else PureWindowsPath(safe).is_reserved())


def test_export_overwrites_nothing_and_repeats_nothing(owner, attach, tmp_path):
    out = tmp_path / "out"
    attach("plan.md", "first")
    mine = Path(owner.media(export=str(out))["attachments"][0]["exported"])
    mine.write_text("my edits")
    attach("plan.md", "second")
    for _ in range(2):
        owner.media(export=str(out))
        assert sorted(file.read_text() for file in out.iterdir()) == ["first", "my edits", "second"]


def test_export_does_not_write_through_a_link_in_the_folder(owner, attach, tmp_path):
    attach("plan.md", "text")
    copy = Path(owner.media(export=str(tmp_path / "out"))["attachments"][0]["exported"])
    copy.unlink()
    copy.symlink_to(tmp_path / "outside")
    assert owner.media(export=str(tmp_path / "out"))["attachments"][0]["exported"].endswith("plan (2).md")
    assert not (tmp_path / "outside").exists()


def test_a_folder_that_cannot_be_made_is_named(owner, attach):
    stored = attach("plan.md", "text")
    with pytest.raises(Invalid, match="Cannot export to"):
        owner.media(export=str(stored))


def test_an_agent_sees_its_whole_project_and_no_other(agent, attach, workspace):
    attach("ours.md", "a")
    attach("also.md", "b", session="another")
    attach("theirs.md", "c", at="/elsewhere")
    assert sorted(names(agent.agent_media())) == ["also.md", "ours.md"]
    [one] = agent.agent_media(id="anot")["attachments"]
    agent.agent_media(id=one["id"], export="docs\\in")
    assert [file.read_text() for file in Path(workspace, "docs", "in").iterdir()] == ["b"]
    for forbidden in (lambda: agent.agent_media(all_projects=True), agent.media):
        with pytest.raises(Forbidden):
            forbidden()


@pytest.mark.parametrize("folder", ["../out", "link", "link/deeper", "new/../../out", "{root}/out", "../shop2", "~/x"])
def test_an_agent_exports_only_into_its_workspace(agent, attach, workspace, tmp_path, folder):
    attach("plan.md", "text")
    (tmp_path / "out").mkdir()
    Path(workspace, "link").symlink_to(tmp_path / "out", target_is_directory=True)
    with pytest.raises(Forbidden, match="only into its workspace"):
        agent.agent_media(export=folder.format(root=tmp_path))
    assert list(tmp_path.rglob("*_plan.md")) == []


def test_the_tools_are_small():
    tools = {each["tool"]["name"]: each["tool"] for each in build_catalog()["operations"] if each["tool"]}
    assert len(json.dumps(tools["remora_media"])) < 550
    assert len(json.dumps(tools["remora_status"])) < 160
