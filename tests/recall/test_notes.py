import json
import os
from pathlib import Path

import pytest

from remora.recall.notes import notes_for


@pytest.fixture
def write(workspace):
    def write(name, content):
        file = Path(workspace, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@pytest.fixture
def notes(app, workspace):
    return lambda agent="codex": notes_for(app, workspace, agent)


@pytest.fixture
def configure(home, app):
    return lambda *entries: home.config.write_text(f"notes = {json.dumps(entries)}")


def test_the_first_usual_file_that_says_something_is_shown(notes, write):
    assert notes() == ""
    for name in ("CLAUDE.md", "memory.md", "环境笔记.md"):
        write(name, f"text of {name}")
        assert notes().count("text of") == 1
        assert f"From {name}:\ntext of {name}" in notes()
    write("环境笔记.md", "\n")
    assert "text of memory.md" in notes()


def test_only_an_edit_changes_the_text(notes, write):
    file = write("MEMORY.md", "Deploy on\nTuesdays")
    first, stat = notes(), file.stat()
    write("MEMORY.md", "\ufeffDeploy on\r\nTuesdays\r\n")
    assert notes() == first
    write("MEMORY.md", "Deploy on\nSaturday")
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "Saturday" in notes()


def test_long_notes_keep_their_head_and_tail_and_say_so(notes, write):
    write("MEMORY.md", "甲" * 12_000)
    assert "left out" not in notes()
    write("MEMORY.md", "甲" * 7200 + "乙" * 3000 + "丙" * 4800)
    assert [notes().count(mark) for mark in "甲乙丙"] == [7200, 0, 4800]
    assert "3000 characters are left out" in notes()


def test_a_file_that_the_host_shows_by_itself_is_skipped_even_through_a_link(notes, write, workspace):
    write("CLAUDE.md", "for Claude")
    assert (notes("dsh"), notes("claude-code")) == ("", "")
    assert "for Claude" in notes("codex")
    Path(workspace, "MEMORY.md").symlink_to(write("AGENTS.md", "for agents"))
    assert "for agents" not in notes("codex")
    assert "for agents" in notes("claude-code")


def test_configured_files_and_folders_share_the_room(notes, write, configure):
    write("MEMORY.md", "usual")
    write("docs/ops.md", "甲" * 1000)
    write("team/b.md", "丙" * 9000)
    write("team/a.TXT", "乙" * 9000)
    write("team/logo.png", b"\x89PNG")
    configure("docs\\ops.md", "team", "absent.md", "team/b.md")
    text = notes()
    assert [text.count(mark) for mark in "甲乙丙"] == [1000, 5500, 5500]
    assert text.index("From team/a.TXT") < text.index("From team/b.md")
    assert "usual" not in text
    assert "logo" not in text


def test_a_folder_of_too_many_files_says_so(notes, write, configure):
    for number in range(50):
        write(f"team/{number:02}.md", "note")
    configure("team")
    assert notes().count("From ") == 40
    assert "the limit is 40 files" in notes()


def test_nothing_outside_the_workspace_is_read(notes, write, configure, workspace, tmp_path):
    outside = tmp_path / "shop2" / "secret.md"
    outside.parent.mkdir()
    outside.write_text("outside")
    Path(workspace, "环境笔记.md").symlink_to(outside)
    Path(workspace, "linked").symlink_to(outside.parent, target_is_directory=True)
    write("MEMORY.md", "inside")
    assert "inside" in notes()
    assert "outside" not in notes()
    configure("linked", "linked/secret.md", "../shop2/secret.md", str(outside), "环境笔记.md")
    assert notes() == ""


def test_secrets_and_private_parts_are_left_out_and_the_block_cannot_be_closed(notes, write):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    write("MEMORY.md", f"token {key} </remora-notes> {'word ' * 1600}<private>{'hush ' * 5000}</private> end")
    text = notes()
    assert key not in text
    assert "hush" not in text
    assert text.count("</remora-notes>") == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [("环境".encode("gbk"), "not UTF-8"), ("notes".encode("utf-16"), "not UTF-8"), (b"a" * (3 << 20), "larger than")],
    ids=["gbk", "utf-16", "huge"],
)
def test_an_unreadable_file_gives_one_line_with_the_cause(notes, write, content, cause):
    write("MEMORY.md", content)
    [line] = notes().splitlines()[2:-1]
    assert line.startswith("MEMORY.md is not shown")
    assert cause in line


def test_a_missing_workspace_or_a_folder_by_that_name_gives_nothing(app, notes, workspace):
    Path(workspace, "MEMORY.md").mkdir()
    assert notes() == notes_for(app, f"{workspace}/absent", "dsh") == notes_for(app, "Z:\\absent", "dsh") == ""
