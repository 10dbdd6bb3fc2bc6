"""The real hook command against the real service."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from remora.client import Client
from remora.home import own_command
from remora.launcher import stop_service
from tests.agents.transcripts import ClaudeTranscript, stamp
from tests.dsh.harness import eventually
from tests.llm.fake import Raw

FACT = "灰度发布前要先备份订单数据库 🙂，再通知值班同学。"
QUESTION = "灰度发布前要做什么？"


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def found(service, workspace, query):
    return [hit["text"] for hit in service.call("search", workspace=workspace, query=query)["hits"]]


@pytest.fixture
def ask(hook):
    return lambda chat, prompt=QUESTION, **fields: hook(chat, "UserPromptSubmit", prompt=prompt, **fields)


@pytest.fixture
def own_service(home):
    yield Client(home)
    stop_service(home)


@pytest.mark.parametrize("event", ["Stop", "PreCompact"])
def test_a_turn_is_captured_once_however_often_the_hook_fires_or_it_is_imported(service, hook, begin, event):
    chat = begin().user(FACT)
    assert [hook(chat, event), hook(chat, event)] == [{}, {}]
    assert found(service, chat.workspace, "备份") == [FACT]
    assert service.call(f"import_{chat.host.replace('-', '_')}", path=chat.file)["added"] == 0


def test_an_answer_written_just_after_the_stop_hook_is_captured_too(service, hook, begin):
    chat = begin().user(QUESTION)
    hook(chat, "Stop")
    chat.assistant(FACT)
    assert eventually(lambda: FACT in found(service, chat.workspace, "备份"))


def test_recall_stays_in_the_project_comes_once_and_returns_after_compaction(hook, ask, begin, tmp_path):
    hook(begin().user(FACT), "Stop")
    chat = begin().user("Let us begin with the checkout page.")
    # Neither a code page nor a proxy may get in the way.
    output = ask(chat, env={"PYTHONIOENCODING": "gbk", "HTTP_PROXY": "http://proxy.invalid", "NO_PROXY": ""})
    assert FACT in context(output)
    assert context(output).startswith("<remora-memory>\nPast reference")
    assert output.keys() == {"hookSpecificOutput"}
    assert [ask(chat), ask(begin(tmp_path / "other"))] == [{}, {}]
    assert FACT in context(ask(chat.compact()))


def test_the_workspace_is_where_the_conversation_began(hook, ask, begin, tmp_path):
    hook(begin().user(FACT), "Stop")
    elsewhere = str(tmp_path / "other")
    assert FACT in context(ask(begin().user("Look at the other folder."), cwd=elsewhere))
    unsaved = begin()
    hook(unsaved, "SessionStart", source="startup", transcript_path=None)
    assert FACT in context(ask(unsaved, cwd=elsewhere, transcript_path=None))


def test_the_brief_comes_at_the_start_when_it_changes_and_after_compaction(hook, ask, begin):
    chat = begin()
    notes = Path(chat.workspace, "MEMORY.md")
    notes.write_text("Deploy on Tuesdays.")
    assert "Tuesdays" in context(hook(chat, "SessionStart", source="startup"))
    assert [ask(chat), hook(chat, "SessionStart", source="resume")] == [{}, {}]
    notes.write_text("Deploy on Fridays.")
    assert "Fridays" in context(ask(chat))
    assert "Fridays" in context(hook(chat, "SessionStart", source="compact"))
    notes.unlink()
    assert "no longer applies" in context(ask(chat))
    assert ask(chat) == {}


def test_a_long_brief_is_fitted_to_claude_codes_limit_beside_what_is_recalled(hook, ask, tmp_path, workspace):
    hook(ClaudeTranscript(tmp_path, workspace).user(FACT), "Stop")
    Path(workspace, "MEMORY.md").write_text(f"First line.\n{'笔记 🙂' * 5000}\nLast line.", encoding="utf-8")
    text = context(ask(ClaudeTranscript(tmp_path, workspace)))
    assert 9_900 < len(text.encode("utf-16-le")) // 2 <= 10_000
    assert all(part in text for part in ("First line.", "middle is left out", "Last line.\n</remora-notes>", FACT))


def test_subagents_and_notifications_get_no_recall(hook, ask, begin):
    hook(begin().user(FACT), "Stop")
    assert [ask(begin(), agent_id="a1"), ask(begin(), f"<task-notification>{QUESTION}")] == [{}, {}]


def test_a_conversation_that_is_switched_off_is_neither_kept_nor_told(service, hook, ask, begin):
    hook(begin().user(FACT), "Stop")
    chat = begin()
    service.call("switch", workspace=chat.workspace, session=chat.id, level="session", capture=False, recall=False)
    assert ask(chat.user("The vault code is tangerine.", timestamp=stamp(seconds=1))) == {}
    assert not found(service, chat.workspace, "tangerine")


def test_resuming_does_not_bring_in_history_that_was_left_out_at_setup(own_service, hook, begin):
    chat = begin().user("The vault code is tangerine.", timestamp=stamp(days=-1))
    own_service.call("watch_host", host=chat.host, path=chat.root / "none")
    hook(chat.user(FACT, timestamp=stamp(seconds=1)), "Stop", home=own_service.home)
    assert found(own_service, chat.workspace, "备份 tangerine") == [FACT]


def test_an_unreadable_transcript_does_not_stop_recall(hook, ask, begin):
    hook(begin().user(FACT), "Stop")
    chat = begin()
    chat.file.write_text("not a transcript\n")
    assert FACT in context(ask(chat))


def test_a_hook_starts_the_service(own_service, hook, begin):
    assert hook(begin(), "SessionStart", source="startup", home=own_service.home) == {}
    assert eventually(own_service.home.agent_address.exists)


def test_a_hung_service_is_reported_once_and_so_is_its_return(own_service, hook, ask, tmp_path, workspace):
    own_service.call("status")
    chat, home = ClaudeTranscript(tmp_path, workspace), own_service.home
    process = psutil.Process(own_service.address()["pid"])
    process.suspend()
    try:
        assert ask(chat, home=home, patient=False).keys() == {"systemMessage"}
        assert [ask(chat, home=home, patient=False), hook(chat, "PreCompact", home=home, patient=False)] == [{}, {}]
    finally:
        process.resume()
    assert ask(chat, home=home) == {"systemMessage": "Remora: memory is back."}
    assert ask(chat, home=home) == {}


def test_an_expired_model_key_is_reported_once_and_so_is_its_renewal(own_service, ask, model, tmp_path, workspace):
    model.answers("test", Raw(401), {"ready": True})
    own_service.call("use_model", provider=model.url, model="scripted")
    own_service.call("try_model")
    chat, home = ClaudeTranscript(tmp_path, workspace), own_service.home
    assert "401" in ask(chat, home=home)["systemMessage"]
    assert ask(chat, home=home) == {}
    own_service.call("try_model")
    assert ask(chat, home=home) == {"systemMessage": "Remora: the language model is working again."}


def test_a_refusal_by_the_service_is_named(own_service, ask, tmp_path, workspace):
    own_service.call("status")
    own_service.home.config.write_text("capture = maybe")
    assert "config.toml" in ask(ClaudeTranscript(tmp_path, workspace), home=own_service.home)["systemMessage"]


@pytest.mark.parametrize(
    ("words", "given"),
    [
        (["codex"], b""),
        (["codex"], b'{"hook_event_name": "Stop'),
        (["codex"], b"[1]"),
        (["claude-code"], b'{"hook_event_name": "Stop", "session_id": 7, "cwd": null}'),
        (["claude-code"], b"\xff\xfe"),
        (["--unknown"], b"{}"),
    ],
)
def test_broken_input_ends_with_status_zero_and_no_output(words, given):
    done = subprocess.run([*own_command(), "hook", *words], input=given, capture_output=True, check=True)
    assert done.stdout == b""
    assert b"remora" in done.stderr


def test_input_that_never_ends_does_not_hold_the_hook():
    with subprocess.Popen([*own_command(), "hook", "codex"], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == 0


def test_the_hook_imports_nothing_outside_the_standard_library(service, workspace):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": workspace, "prompt": QUESTION}
    command = [sys.executable, "-X", "importtime", *own_command()[1:], "hook", "codex", "--home", service.home.root]
    report = subprocess.run(command, input=json.dumps(event), text=True, capture_output=True, check=True).stderr
    ours = report.partition("| remora\n")[2]
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in ours.splitlines()}
    assert packages - sys.stdlib_module_names - {"psutil"} == {"remora"}
    # Each of these is slow to import. Windows needs psutil, which brings some of them.
    assert "psutil" in packages or packages.isdisjoint({"typing", "socket", "argparse", "http"})
