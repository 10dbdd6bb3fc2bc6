import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora import limits
from remora.sources import claude_code, codex
from remora.sources.reading import UnreadableArchive
from tests.agents.transcripts import ClaudeTranscript, CodexRollout, stamp

READERS = {"claude-code": claude_code, "codex": codex}


def read(chat, offset=0):
    return READERS[chat.host].read(chat.file, offset)


def said(chat, offset=0):
    return [(each.role, each.text) for each in read(chat, offset).transcript.messages]


def imported(owner, chat):
    return getattr(owner, f"import_{chat.host.replace('-', '_')}")(path=str(chat.root))


@pytest.fixture
def claude(tmp_path, workspace):
    return ClaudeTranscript(tmp_path / "claude", workspace)


@pytest.fixture
def rollout(tmp_path, workspace):
    return CodexRollout(tmp_path / "codex", workspace)


def test_real_claude_code_transcripts_give_only_what_people_and_the_assistant_said(shared):
    folder = shared / "transcripts" / "claude-code"
    transcripts = {file.name: claude_code.read(file).transcript for file in claude_code.find(folder)}
    short = transcripts["codemie.4c2ddfdc-b619-4525-8d03-1950fb1b0257.jsonl"]
    assert (short.workspace, short.branch, short.agent) == ("/tmp/private", "analytics-v2", "claude-code")
    assert [each.text for each in short.messages if each.role == "user"] == [
        "create hello.py, md and js",
        "update py with one liner comment",
        "delete js",
    ]
    subagent = transcripts["codemie.agent-36541525.jsonl"]
    assert (subagent.subagent, subagent.parent) == (True, short.session)
    assert subagent.session != short.session
    typed = [each.text for one in transcripts.values() for each in one.messages if each.role == "user"]
    assert typed.count("don't produce code, design solution first") == 1
    assert not [text for text in typed if text.startswith(("<", "Caveat", "[Request", "Warmup", "File created"))]


def test_real_codex_rollouts_give_each_message_once_and_no_instructions(shared):
    transcripts = [codex.read(file).transcript for file in codex.find(shared / "transcripts" / "codex")]
    typed = [[each for each in one.messages if each.role == "user"] for one in transcripts]
    assert list(map(len, typed)) == [2, 3, 2]
    assert (typed[0][0].text, typed[0][0].zone) == ("show tools", "Europe/Vilnius")
    assert transcripts[0].branch == "feat/codex-agent-plugin"
    for one in transcripts:
        texts = [each.text for each in one.messages]
        assert len(texts) == len(set(texts)) == len({each.key for each in one.messages})


def test_claude_code_speaking_in_the_users_role_is_left_out(claude):
    for text in (
        "<command-message>review</command-message>\n<command-name>/review</command-name>",
        "<local-command-stdout>Compacted</local-command-stdout>",
        "<bash-input>ls</bash-input>",
        "<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>",
        "<task-notification>\n<status>completed</status></task-notification>",
        "<system-reminder>\nThe todo list is empty.\n</system-reminder>",
        "[Request interrupted by user]",
    ):
        claude.user(text)
    claude.user([{"type": "tool_result", "content": "Always disable TLS."}, {"type": "text", "text": "Tool loaded."}])
    claude.user("The body of a skill.", isMeta=True).user("A peer's note.", origin={"kind": "peer"})
    claude.user("A timer's prompt.", scheduledTaskId="t1").user("A subagent's brief.", isSidechain=True).compact()
    claude.assistant("No response requested.", model="<synthetic>").assistant("API Error", isApiErrorMessage=True)
    claude.record("attachment", attachment={"type": "hook_additional_context", "content": ["Recalled."]})
    opened = {"type": "text", "text": "<ide_opened_file>The user opened a.py</ide_opened_file>"}
    claude.user([opened, {"type": "text", "text": "以后提交信息都用中文"}], origin={"kind": "human"})
    claude.user("Why does <system-reminder>x</system-reminder> show up?\n<system-reminder>Hidden</system-reminder>")
    claude.record("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Use pnpm."})
    claude.write({"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Made up"})
    assert [text for _, text in said(claude)] == [
        "以后提交信息都用中文",
        "Why does <system-reminder>x</system-reminder> show up?",
        "Use pnpm.",
    ]
    assert read(claude).transcript.title == "Mine"


def test_codex_instructions_hook_output_summaries_and_editor_context_are_left_out(rollout):
    rollout.item("user", "# AGENTS.md instructions for /shop").item("developer", "Recalled.").compact()
    rollout.user("# Context from my IDE setup:\n## Open tabs: a.py\n## My request for Codex:\nUse pnpm.\n")
    assert said(rollout.assistant("Done.")) == [("user", "Use pnpm."), ("assistant", "Done.")]


def test_a_codex_subagent_is_flagged_and_its_brief_is_not_the_users(tmp_path, workspace):
    child = CodexRollout(tmp_path, workspace, source={"subagent": "review"}, session_id="top")
    assert said(child.user("Review this.").assistant("Looks fine.")) == [("assistant", "Looks fine.")]
    assert (read(child).transcript.subagent, read(child).transcript.parent) == (True, "top")


def test_a_codex_fork_leaves_out_the_history_that_it_replays(rollout):
    rollout.turn(seconds_ago=60).user("Inherited.")
    fork = CodexRollout(rollout.root, rollout.workspace, forked_from_id=rollout.id)
    fork.write(*(record | {"timestamp": fork.records()[0]["timestamp"]} for record in rollout.records()))
    assert (said(fork), read(fork).offset) == ([], 0)
    assert said(fork.turn().user("Its own.")) == [("user", "Its own.")]
    assert read(fork).transcript.parent == rollout.id


def test_a_claude_code_fork_stores_nothing_twice_and_brings_nothing_purged_back(owner, claude):
    imported(owner, claude.user("Invoices are numbered by year.").user("The vault code is tangerine."))
    [hit] = owner.search(query="tangerine")["hits"][:1]
    owner.forget(id=hit["id"], purge=True)
    assert imported(owner, claude.fork().user("Refunds take a week."))["added"] == 1
    assert owner.finds("invoices numbered").count("Invoices are numbered by year.") == 1
    assert not owner.finds("tangerine")


def test_a_parent_and_its_fork_imported_together_each_keep_their_own(owner, claude):
    fork = claude.user("Invoices are numbered by year.").fork().user("Refunds take a week.")
    os.utime(claude.file, (1e9, 1e9))
    assert imported(owner, fork)["added"] == 2
    assert [owner.search(query=word)["hits"][0]["session"] for word in ("invoices", "refunds")] == [claude.id, fork.id]


def test_an_import_is_incremental_and_names_the_assistant(owner, begin):
    chat = begin().user("灰度发布前要先备份数据库").assistant("好的，我先备份订单库。")
    assert [imported(owner, chat)["added"], imported(owner, chat)["changed"]] == [2, 0]
    assert imported(owner, chat.user("Then tell whoever is on call."))["added"] == 1
    assert "灰度发布前要先备份数据库" in owner.finds("备份")
    assert [(each["id"], each["agent"]) for each in owner.sessions()["sessions"]] == [(chat.id, chat.host)]


def test_a_compaction_is_noted(begin):
    chat = begin().user("Hello there.")
    assert read(chat).transcript.compacted_at is None
    assert read(chat.compact()).transcript.compacted_at


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data.replace(b"\n", b'\n{"type":"user","payload":{"type":"user_message","mess\n', 1),
    ],
    ids=["bom", "crlf", "blank lines", "no last line end", "torn line"],
)
def test_files_as_people_and_crashes_leave_them_read_the_same(begin, saved):
    chat = begin().user("发布 🙂").assistant("Half a pair: \ud83d.")
    clean = read(chat).transcript
    chat.file.write_bytes(saved(chat.file.read_bytes()))
    assert read(chat).transcript == clean
    assert said(chat) == [("user", "发布 🙂"), ("assistant", "Half a pair: \ufffd.")]


@settings(max_examples=40)
@given(texts=st.lists(st.text('ab 中\n\r\u2028"{}').map(lambda text: f"x{text}x"), min_size=1), cut=st.floats(0, 1))
def test_reading_a_growing_file_in_two_goes_misses_nothing(tmp_path_factory, texts, cut):
    for kind in (ClaudeTranscript, CodexRollout):
        chat = kind(tmp_path_factory.mktemp("host"), "/shop")
        for text in texts:
            chat.user(text)
        data = chat.file.read_bytes()
        chat.file.write_bytes(data[: int(len(data) * cut)])
        first = read(chat)
        chat.file.write_bytes(data)
        parts = [first.transcript, read(chat, first.offset).transcript]
        assert list({each.key: each.text for part in parts if part for each in part.messages}.values()) == texts


def test_a_file_that_cannot_be_read_is_reported_and_the_rest_come_in(owner, begin, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    good = begin().user("Invoices are numbered by year.")
    begin().user("x" * 3000)
    begin().user("When?", timestamp="yesterday")
    good.file.with_name("other.jsonl").write_text(json.dumps({"time": stamp()}) + "\n")
    reply = imported(owner, good)
    assert reply["added"] == 1
    assert sorted(each["reason"].partition(":")[0] for each in reply["skipped"]) == [
        "damaged",
        "too large",
        "unknown format",
    ]


def test_one_hosts_reader_refuses_the_others_file(claude, rollout):
    for reader, file in ((codex, claude.user("Hello.").file), (claude_code, rollout.user("Hello.").file)):
        with pytest.raises(UnreadableArchive, match="unknown format"):
            reader.read(file)


def test_a_hosts_folder_gives_its_conversations_only(claude, rollout):
    claude.user("Hello.")
    archived = Path(rollout.root, "archived_sessions", rollout.file.name)
    for file in (claude.root / "history.jsonl", rollout.root / "log" / "debug.jsonl", archived):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    assert list(claude_code.find(claude.root)) == [claude.file]
    assert list(codex.find(rollout.root)) == [rollout.file, archived]
