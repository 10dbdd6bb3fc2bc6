"""A file as people and Windows save it gives the same as a clean one, or a message that names the cause."""

import json
import re
from pathlib import Path

import pytest

from remora.errors import Invalid
from remora.migrating import cognition
from remora.recall.notes import read_notes
from remora.safekeeping.export_file import read_export
from remora.settings import load_settings
from tests.input.test_readers import HOSTS, SAID, take
from tests.repository.repos import Repo
from tests.sources.test_dsh import lines

TEXT = "# 部署说明\n\n灰度发布前要先备份数据库。\n"
READABLE = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "all of it": lambda text: f"\n{text}\n\n".replace("\n", "\r\n").encode("utf-8-sig"),
}
FOREIGN = {
    "PowerShell": lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    # English in UTF-16 is also valid UTF-8.
    "no BOM": lambda text: text.encode("ascii", "ignore").decode().encode("utf-16-le"),
}


def test_notes(app, workspace):
    def read(content):
        Path(workspace, "memory.MD").write_bytes(content)
        [note] = read_notes(app.settings, workspace, "dsh")
        return note

    assert {read(save(TEXT)).text for save in READABLE.values()} == {TEXT.strip()}
    assert all("save it as UTF-8" in read(save(TEXT)).problem for save in FOREIGN.values())


def test_config(home):
    home.create()
    text = 'Capture = false\nnotes = ["笔记.md"]\n'
    for save in READABLE.values():
        home.config.write_bytes(save(text))
        assert (load_settings(home).capture, load_settings(home).notes) == (False, ["笔记.md"])
    for save in FOREIGN.values():
        home.config.write_bytes(save(text))
        with pytest.raises(Invalid, match="save it as UTF-8"):
            load_settings(home)


@pytest.mark.parametrize("path", [r"docs\notes.md", r"C:\Users\notes.md", r"docs\setup.md"])
def test_a_windows_path_between_double_quotes_is_explained(home, path):
    home.create()
    home.config.write_text(f'notes = ["{path}"]')
    with pytest.raises(Invalid, match="single quotes"):
        load_settings(home)
    home.config.write_text(f"notes = ['{path}']")
    assert load_settings(home).notes == [path]


def test_documents(owner, workspace):
    file = Path(workspace, "DEPLOY.MD")
    file.write_bytes(TEXT.encode())
    assert owner.import_files(path=workspace)["added"] == 1
    for save in READABLE.values():
        file.write_bytes(save(TEXT))
        assert owner.import_files(path=workspace)["unchanged"] == 1
    for save in FOREIGN.values():
        file.write_bytes(save(TEXT))
        assert "save it as UTF-8" in owner.import_files(path=workspace)["skipped"][0]["reason"]


def test_a_page_from_a_file(owner, tmp_path):
    file, page = tmp_path / "page.md", owner.add_page(name="Deploying", question="How?")["page"]["id"]

    def read(content):
        file.write_bytes(content)
        owner.edit_page(page=page, file=str(file))
        return owner.page_source(page=page)["text"].partition("\n")[2]

    assert "备份数据库" in (clean := read(TEXT.encode()))
    assert {read(save(TEXT)) for save in READABLE.values()} == {clean}
    for save in FOREIGN.values():
        with pytest.raises(Invalid, match="Save it as UTF-8"):
            read(save(TEXT))
    with pytest.raises(Invalid, match="is not a file"):
        owner.edit_page(page=page, file=str(tmp_path))


@HOSTS
def test_archives(owner, workspace, tmp_path, host):
    text = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in host(workspace, tmp_path))
    for number, (name, save) in enumerate((READABLE | FOREIGN).items()):
        reply = take(owner, host, tmp_path / f"{number}.JSONL", save(text.replace("<id>", f"s{number}")))
        if name in READABLE:
            assert (reply.added, reply.skipped) == (2, []), name
        else:
            assert "UTF-8" in reply.skipped[0].reason, name
    assert {text for text in owner.finds("Monday", kinds=["message"], limit=50) if "Monday" in text} == {SAID}


@HOSTS
def test_an_archive_whose_last_line_end_an_editor_dropped(owner, workspace, tmp_path, host):
    records = [each for each in host(workspace, tmp_path) if not re.search("compact|title", each["type"])]
    assert take(owner, host, tmp_path / "a.jsonl", lines(*records).rstrip()).added == 2


def test_an_export(owner, tmp_path):
    owner.says(SAID)
    owner.export_json(path=str(file := tmp_path / "all.json"))
    text, clean = file.read_text(encoding="utf-8"), list(read_export(file))
    for save in READABLE.values():
        file.write_bytes(save(text))
        assert list(read_export(file)) == clean
    for save in FOREIGN.values():
        file.write_bytes(save(text))
        with pytest.raises(Invalid, match="UTF-8"):
            list(read_export(file))


def test_cognition_files(tmp_path):
    def read(content):
        (file := tmp_path / "Cognition-State.json").write_bytes(content)
        return list(cognition.read(file))

    text = json.dumps({"facts": [{"id": "1", "content": SAID}]}, ensure_ascii=False, indent=1)
    for save in (*READABLE.values(), FOREIGN["PowerShell"], FOREIGN["big-endian"]):
        assert [each.text for each in read(save(text))] == [SAID]
    [note] = read(FOREIGN["Notepad"](text))
    assert "UTF-8" in note.reason


def test_a_repository_in_gbk(owner, workspace):
    owner.set_config(values={"git": "diffs"})
    Repo(workspace).commit(
        "Add the kiln", {"README.md": TEXT.encode("gbk"), "kiln.c": "// 点火\nint kiln;\n".encode("gbk")}
    )
    assert "README.md gives no text: it is neither UTF-8" in owner.reply("import_git", path=workspace).render()
    [hit] = owner.search(query="kiln", kinds=["commit"])["hits"]
    assert "+[not UTF-8]\n+int kiln;" in owner.reply("read", id=hit["id"]).render()
