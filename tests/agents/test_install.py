import json
import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora.home import Home
from remora.hosts import codex, hooked, json_text
from remora.hosts.claude_code import ClaudeCode
from remora.hosts.codex import Codex

HOOKS = """{
\t"description": "我的设置 \\u00e9", "ratio": 1.50,
\t"hooks": {
\t\t"Stop": [{"hooks": [{"type": "command", "command": "say 'done"}]}],
\t\t"PreToolUse": [
\t\t\t{ "matcher": "Bash", "hooks": [ { "type": "command", "command": "echo remora hook" } ] }
\t\t]
\t}
}"""
SERVERS = {
    "claude-code": '{\n  "mcpServers": {"docs": {"command": "docs", "args": ["--stdio"]}},\n  "numStartups": 7\n}\n',
    "codex": '# Mine\nmodel = "x"  # fast\n\n[mcp_servers.docs]\ncommand = "docs"\n\n# Safe\n[tui]\nb = 1\n',
}


@pytest.fixture(params=[ClaudeCode, Codex])
def host(request):
    host = request.param()
    host.root.mkdir()
    return host


def files(host):
    return {file.name: file.read_bytes() for file in host.root.iterdir()}


def ours(host):
    hooks = host.hooks_file.load()["hooks"]
    return [hooks[event][group]["hooks"][n] for event in hooks for group, n in host.our_places(hooks[event])]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "notepad"])
def test_installing_twice_and_uninstalling_leaves_every_byte_as_it_was(host, home, saved):
    host.hooks_file.path.write_bytes(saved(HOOKS).encode())
    host.mcp_file.path.write_bytes(saved(SERVERS[host.name]).encode())
    before = files(host)
    host.install(home)
    once = files(host)
    host.install(home)
    assert files(host) == once
    assert len(ours(host)) == len(host.events)
    assert list(host.mcp_file.load()[host.servers_key]) == ["docs", "remora"]
    assert host.hooks_file.load()["hooks"]["Stop"][0] == json.loads(HOOKS)["hooks"]["Stop"][0]
    assert [mount.mounted for mount in host.inspect()] == [True, True]
    assert len(host.uninstall()) == 2
    assert files(host) == before
    assert (host.uninstall(), [mount.mounted for mount in host.inspect()]) == ([], [False, False])


def test_files_that_setup_created_go_again(host, home):
    host.install(home)
    assert len(files(host)) == 2
    host.uninstall()
    assert not files(host)


@pytest.mark.parametrize(
    "broken", [b'{"hooks": {,}', b"[]", b"\xff\xfe{\0}\0", b'{"hooks": [], "mcpServers": 1}', b"[" * 100_000]
)
def test_a_config_that_does_not_parse_is_reported_and_left_alone(host, home, broken):
    for file in (host.hooks_file, host.mcp_file):
        file.path.write_bytes(broken)
    for lines in (host.install(home), host.uninstall()):
        assert [line.partition(" as it was: ")[0] for line in lines] == [
            f"Left {host.mcp_file.path}",
            f"Left {host.hooks_file.path}",
        ]
    assert set(files(host).values()) == {broken}
    assert not any(mount.mounted for mount in host.inspect())


def test_setup_replaces_a_vanished_installation_and_keeps_what_the_user_added(host, home, monkeypatch, tmp_path):
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", str(tmp_path / "old env" / "python"))
        host.install(home)
    assert all("is gone" in mount.problem for mount in host.inspect())
    with host.mcp_file.editing() as config:
        config[host.servers_key]["remora"]["env"] = {"TZ": "Asia/Shanghai"}
    with host.hooks_file.editing() as config:
        config["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "beep"})
    host.install(home)
    assert {host.command_of(handler)[0] for handler in ours(host)} == {sys.executable}
    entry = host.mcp_file.load()[host.servers_key]["remora"]
    assert (entry["command"], entry["env"]) == (sys.executable, {"TZ": "Asia/Shanghai"})
    host.uninstall()
    assert host.hooks_file.load() == {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep"}]}]}}
    assert host.mcp_file.load() == {}


def test_the_users_own_server_of_the_same_name_stays(host, home):
    with host.mcp_file.editing() as config:
        config[host.servers_key] = {"remora": {"url": "http://127.0.0.1:8765/mcp"}}
    before = files(host)
    assert "did not write" in host.install(home)[0]
    host.uninstall()
    assert files(host) == before


@pytest.mark.parametrize(
    "text",
    [
        'model = "x"',
        "# Only a comment\n",
        'mcp_servers = { docs = { command = "docs" } }  # inline\n',
        'mcp_servers.docs.command = "docs"\nmodel = "x"\n',
        '[mcp_servers]\ndocs = { command = "docs" }\n\n[tui]\nx = 1\n\n\n',
        'note = """\n[mcp_servers.remora]\n"""\n',
    ],
)
def test_any_layout_of_codexs_config_is_merged_and_restored(home, text):
    host = Codex()
    host.root.mkdir()
    host.mcp_file.path.write_text(text)
    host.install(home)
    assert host.inspect()[0].mounted
    host.uninstall()
    assert tomllib.loads(host.mcp_file.path.read_text()) == tomllib.loads(text)
    assert host.mcp_file.path.read_text().split() == text.split()


def test_what_is_written_below_our_table_later_stays(home):
    host, later = Codex(), "\n# Trusted\n[projects.shop]\nx = 1\n"
    host.root.mkdir()
    host.mcp_file.path.write_text('model = "x"\n')
    host.install(home)
    host.mcp_file.path.write_text(host.mcp_file.path.read_text(encoding="utf-8") + later, encoding="utf-8")
    host.uninstall()
    assert host.mcp_file.path.read_text() == 'model = "x"\n' + later


def test_doctor_learns_why_a_host_would_not_run_the_hooks(home):
    claude, host = ClaudeCode(), Codex()
    claude.install(home)
    assert claude.inspect()[1].problem is None
    with claude.hooks_file.editing() as config:
        config["disableAllHooks"] = True
    assert "disableAllHooks" in claude.inspect()[1].problem
    assert "/hooks" in host.install(home)[-1]
    assert "trust" in host.inspect()[1].problem
    with host.mcp_file.editing() as config:
        events = ("session_start", "user_prompt_submit", "stop", "pre_compact")
        config["hooks"] = {"state": {f"{host.hooks_file.path}:{each}:0:0": {"trusted_hash": "x"} for each in events}}
    assert host.inspect()[1].problem is None


def test_when_the_variable_is_set_only_that_folder_counts(host, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / f".{host.program}").mkdir()
    assert host.found()
    host.root.rmdir()
    assert not host.found()
    monkeypatch.delenv(host.variable)
    usual = type(host)()
    assert usual.found()
    assert usual.mcp_file.path in (tmp_path / ".claude.json", tmp_path / ".codex" / "config.toml")


def test_the_hook_that_is_written_runs_with_awkward_characters_in_its_path(host, tmp_path):
    home = Home(tmp_path / "张三's $HOME & co")
    host.install(home)
    handler = ours(host)[0]
    shell = ["powershell", "-NoProfile", "-Command"] if os.name == "nt" else ["sh", "-c"]
    command = hooked.words_of(handler) if "args" in handler else [*shell, handler["command"]]
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(tmp_path), "tool_use_id": "t"}
    subprocess.run(command, input=json.dumps(event).encode(), check=True)
    assert (home.root / "hooks").is_dir()


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ([r"C:\Users\张三\python.exe", "-P"], r"C:\Users\张三\python.exe -P"),
        ([r"C:\O'Neil & $on\python.exe", "-P"], r"& 'C:\O''Neil & $on\python.exe' '-P'"),
    ],
)
def test_on_windows_codex_gets_a_line_for_powershell(monkeypatch, command, line):
    monkeypatch.setattr(codex, "_WINDOWS", True)
    handler = Codex().handler("Stop", command)
    assert (handler["command"], Codex().command_of(handler)) == (line, command)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | st.text('a,]}"\n中', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab:"), inner),
    max_leaves=8,
)


@given(old=VALUES, new=VALUES, indent=st.sampled_from([None, 0, 2, "\t"]))
def test_a_rewritten_json_text_holds_exactly_the_new_value(old, new, indent):
    text = f" {json.dumps(old, indent=indent)}\n"
    assert json.dumps(json.loads(json_text.rewritten(text, new))) == json.dumps(new)
    assert json_text.rewritten(text, old) == text


def test_setup_wires_and_imports_a_host_and_uninstall_unwires_it(cli, begin, monkeypatch):
    chat = begin().user("Invoices are numbered by year.")
    monkeypatch.setenv({"codex": "CODEX_HOME", "claude-code": "CLAUDE_CONFIG_DIR"}[chat.host], str(chat.root))
    assert "Added hooks to" in cli("setup", "--yes").stdout
    assert "Invoices are numbered" in cli("search", "invoices").stdout
    cli("uninstall")
    assert [file for file in chat.root.rglob("*") if file.is_file()] == [chat.file]
