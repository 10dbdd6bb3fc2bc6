"""Notes, attachments and the status tool, in the real DSH."""

import shutil

from tests.dsh.harness import eventually


def test_notes_are_there_from_the_first_turn_and_an_edit_counts_on_the_next(dsh, machine, workspace):
    notes = workspace / "环境笔记.md"
    notes.write_text("周二部署，模板用 {{model}}。", encoding="utf-8")
    chat = dsh.chat(workspace)
    assert "周二部署，模板用 {{model}}。" in chat.say("Begin.").prompt
    unchanged = chat.say("Go on.")
    assert unchanged.prompt.count("周二部署") == 1
    notes.write_text("改为周四部署。", encoding="utf-8")
    assert "改为周四部署。" in chat.say("And now?").contexts[-1]
    assert "部署" not in dsh.chat(machine.workspace()).say("Begin.").prompt


def test_what_dsh_shows_by_itself_is_shown_once(dsh, workspace):
    (workspace / "CLAUDE.md").write_text("Indent with tabs.")
    (workspace / "AGENTS.md").write_text("Squash before merging.")
    (workspace / "MEMORY.md").symlink_to(workspace / "AGENTS.md")
    prompt = dsh.chat(workspace).say("Begin.").prompt
    assert (prompt.count("Indent with tabs."), prompt.count("Squash before merging.")) == (1, 1)


def test_an_image_that_a_tool_read_can_be_exported_in_a_later_conversation(dsh, machine, workspace, shared):
    picture = next((shared / "dsh/homes/v3/attachments/v1/objects").glob("*/*"))
    shutil.copy(picture, workspace / "banner.png")
    dsh.chat(workspace).use("read_image", file_path="banner.png")
    eventually(lambda: machine.call("media", workspace=workspace)["attachments"])
    later = dsh.chat(workspace)
    assert "Exported 1 of 1" in later.use("remora_media", kind="image", export="assets")
    assert [file.read_bytes() for file in (workspace / "assets").glob("*_banner.png")] == [picture.read_bytes()]
    assert "only into its workspace" in later.use("remora_media", export="../assets")


def test_the_status_tool_shows_that_this_profile_loaded_the_bundle(dsh, workspace):
    report = dsh.chat(workspace).use("remora_status")
    [line] = [line for line in report.splitlines() if "DeepSeek Harness, sdk:" in line]
    assert "is mounted; last loaded" in line
    assert "Wrote a test message and recalled it" in report
