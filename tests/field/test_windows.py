"""What Windows does differently, as far as any platform can show it."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import remora
from remora import files
from remora.client import Client

TEXT = "灰度发布前要先备份数据库"
# An editor belongs in the user's console.
IN_THE_CONSOLE = {"interfaces/cli/config.py"}


@pytest.fixture
def held_open(monkeypatch):
    """Holds a file open until the first attempt to change it has failed, as that attempt does on Windows."""

    def hold(path, call):
        stream, real = path.open("rb"), getattr(Path, call)

        def attempt(*arguments, **options):
            was_open = not stream.closed
            try:
                if was_open and os.name != "nt":
                    error = PermissionError(13, "The file is in use")
                    error.winerror = 32
                    raise error
                return real(*arguments, **options)
            finally:
                stream.close()

        monkeypatch.setattr(Path, call, attempt)

    return hold


def test_a_file_that_a_reader_has_open_is_replaced_once_it_is_free(tmp_path, held_open):
    file = tmp_path / "catalog.json"
    file.write_text("old")
    held_open(file, "replace")
    files.write_atomic(file, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]


def test_an_address_that_a_host_is_reading_is_withdrawn(home, held_open):
    home.create()
    home.owner_address.write_text("{}")
    held_open(home.owner_address, "unlink")
    home.withdraw_addresses()
    assert not home.owner_address.exists()


def test_no_child_process_opens_a_console_window():
    source, started = Path(remora.__file__).parent, {}
    for file in source.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(call, ast.Call) and ast.unparse(call.func) in ("subprocess.run", "subprocess.Popen"):
                started[file.relative_to(source).as_posix(), call.lineno] = {each.arg for each in call.keywords}
    assert {file for (file, _), options in started.items() if "creationflags" not in options} == IN_THE_CONSOLE
    assert not any("shell" in options for options in started.values())


@pytest.fixture
def gbk(tmp_path):
    """A real locale, in which a file that is opened without naming its encoding is read as GBK."""
    command = ["localedef", "-f", "GBK", "-i", "zh_CN", str(tmp_path / "zh_CN.GBK")]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs localedef and its sources")
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "zh_CN.GBK", "PYTHONUTF8": "0"}
    script = "import locale; print(locale.getencoding())"
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ | env).strip() == b"GBK"
    return env


def test_a_service_in_a_gbk_locale_keeps_notes_settings_documents_and_exports_whole(
    gbk, cli, home, workspace, tmp_path
):
    text = f"{TEXT} 🙂"
    home.create()
    home.config.write_text(f"# {text}\nrecall_chars = 1500\n", encoding="utf-8")
    Path(workspace, "MEMORY.md").write_text(f"笔记：{text}", encoding="utf-8")
    Path(workspace, "guide.md").write_text(f"# 手册 🙂\n\n回滚：{text}", encoding="utf-8")
    cli("start", env=gbk)
    client = Client(home)
    client.call("store", workspace=workspace, text=text)
    cli("import", "files", Path(workspace, "guide.md"), env=gbk)
    cli("config", "set", "recall_chars", "1600", env=gbk)
    for form in ("json", "markdown"):
        cli("export", form, tmp_path / form, env=gbk)

    assert f"笔记：{text}" in client.call("brief", workspace=workspace, session="s")["text"]
    assert f"回滚：{text}" in cli("search", "回滚".encode("gbk").decode(errors="surrogateescape"), env=gbk).stdout
    for file in (home.config, tmp_path / "json", tmp_path / "markdown"):
        assert text in file.read_text(encoding="utf-8")
