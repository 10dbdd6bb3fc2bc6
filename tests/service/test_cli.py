import json
import subprocess
import sys

from remora.interfaces.catalog import build_catalog
from tests.field import punctuation

TEXT = "发布前先备份 🐟 {{x}}"


def test_chinese_and_emoji_round_trip_under_a_gbk_code_page(cli):
    gbk = {"PYTHONIOENCODING": "gbk"}
    cli("store", TEXT, "--tags", "a", "--tags", "b", "--importance", "0.9", env=gbk)
    assert TEXT in cli("search", "备份", env=gbk).stdout
    [fact] = cli.json("fact", "list")["facts"]
    assert (fact["text"], fact["tags"], fact["importance"]) == (TEXT, ["a", "b"], 0.9)
    assert TEXT in cli("search", "发布", "备份", "--limit", "1").stdout


def test_errors_go_to_stderr_and_remembered_text_cannot_drive_the_terminal(cli):
    failed = cli("forget", "f-none", "--json", check=False)
    assert (failed.returncode, json.loads(failed.stdout)["error"]["code"]) == (1, "not_found")
    assert "f-none" in failed.stderr
    cli("store", "The banner is \x1b[31mred")
    assert "\x1b" not in cli("search", "banner").stdout


def test_help_is_short_and_starts_no_service(cli, home):
    lines = cli("--help").stdout.splitlines()
    assert (len(lines) <= 32, max(map(len, lines)) < 80) == (True, True)
    assert not home.root.exists()


def test_the_tools_fit_their_budget():
    tools = [operation["tool"] for operation in build_catalog()["operations"] if operation["tool"]]
    assert len(json.dumps(tools, ensure_ascii=False, separators=(",", ":"))) <= 6000


def test_a_client_imports_nothing_heavy():
    code = "import sys, remora.__main__, remora.interfaces.cli.running; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "sqlalchemy", "numpy", "rich", "asyncio", "argcomplete"} & set(modules)


def test_punctuation_on_the_command_line_is_plain_text(cli):
    punctuation.check(lambda text: cli("store", text), lambda query: cli("search", query).stdout)
