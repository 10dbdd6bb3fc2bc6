"""What every command has: help, `--json`, errors with a next step, and completion."""

import json
import os
import re
import shutil
import subprocess
import sys
from argparse import SUPPRESS
from pathlib import Path

import pytest

from remora.home import own_command
from remora.interfaces.catalog import write_catalog
from remora.interfaces.cli.commands import Commands
from remora.interfaces.cli.local import LOCAL, STREAMING
from remora.interfaces.cli.main import main
from remora.interfaces.cli.overview import grouped


@pytest.fixture
def typed(home, monkeypatch, capsys):
    """Runs a command line in this process, and gives its status, output and errors."""
    home.create()
    write_catalog(home)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["remora", *words])
        return main(), *capsys.readouterr()

    return run


def test_every_command_is_in_the_overview_and_explains_itself_and_each_option(typed):
    commands = Commands()
    assert {word for words in grouped(commands).values() for word in words} == {
        name.split()[0] for name in commands.summaries
    }
    overview = re.findall(r"\w+", typed("--help")[1])
    for name, summary in commands.summaries.items():
        status, text, _ = typed(*name.split(), "--help")
        assert (status, name.split()[0] in overview, "--json" in text) == (0, True, True), name
        assert summary.split()[0] in text, name
        unexplained = [each.dest for each in commands.parser(name)._actions if not (each.help or " ")[0].strip()]
        assert unexplained == [], name
        assert SUPPRESS not in text


def test_help_is_found_however_it_is_asked_for(typed):
    assert typed("help", "fact", "edit") == typed("fact", "edit", "-h")
    assert "fact edit" in typed("fact")[1]
    assert "lock set" in typed("lock", "--help")[1]
    assert "fact edit" in json.loads(typed("--json")[1])["commands"]


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("serach x", "`remora search`"),
        ("correct", "`remora store TEXT --supersedes ID`"),
        ("frobnicate", "`remora --help`"),
        ("fact lst", "`remora fact list`"),
        ("lock stats", "`remora lock status`"),
        ("search x --lmit 3", "Did you mean --limit?"),
        ("forget x --pur", "Did you mean --purge?"),
        ("search", "QUERY: A question or keywords."),
        ("config set", "NAME: A setting's name."),
        ("forget two ids", "`remora forget --help`"),
    ],
)
def test_a_mistake_gets_a_next_step(typed, line, hint):
    status, output, errors = typed(*line.split(), "--json")
    assert (status, json.loads(output)["error"]["code"]) == (2, "usage")
    assert hint in errors


def test_a_secret_after_an_unknown_option_is_not_repeated(typed):
    assert "swordfish" not in str([typed("lock", "set", "--pass", "swordfish"), typed("lock", "set", "--p=swordfish")])


def test_each_local_command_prints_json_alone_and_a_refusal_speaks_of_options(cli, monkeypatch):
    Path(os.environ["DSH_HOME"]).mkdir()
    monkeypatch.setenv("VISUAL", f'"{sys.executable}" -c pass')
    # The importers' reports and `move` are checked with their servers.
    runs = {
        "setup": (["--yes"], "hosts"),
        "demo": ([], "conversations"),
        "start": ([], "url"),
        "ui": (["--no-open"], "url"),
        "quiz": ([], "due"),
        "config": ([], "settings"),
        "config set": (["recall_chars", "900"], "changed"),
        "config get": (["recall_chars"], "value"),
        "config unset": (["recall_chars"], "changed"),
        "config edit": ([], "saved"),
        "completion": (["bash"], "script"),
        "move": (["sqlite://x"], "error"),
        **{name: (["no such place"], "error") for name in LOCAL if name.startswith("import ")},
    }
    for name, (words, key) in runs.items():
        assert key in json.loads(cli(*name.split(), *words, "--json", check=False).stdout), name

    assert "remora: --limit: " in cli("search", "x", "--limit", "0", check=False).stderr
    assert "`remora search`" in cli("forget", "f-none", check=False).stderr
    assert "--all-projects" in cli("search", "nothing").stderr

    assert json.loads(cli("--json", "stop").stdout) == {"stopped": True}
    assert cli.json("uninstall")["still_connected"] == []
    assert set(LOCAL) == {*runs, "stop", "uninstall", "hook", *STREAMING}


def completed(line, tmp_path):
    answer = tmp_path / "completions"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    asking |= {"_ARGCOMPLETE_STDOUT_FILENAME": str(answer), "_ARGCOMPLETE_IFS": "\n"}
    subprocess.run(own_command(), env=os.environ | asking, check=True, timeout=120)
    return answer.read_text().split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("remora job r", ["retry"]),
        ("remora setup --y", ["--yes"]),
        ("remora search 备份 --mode b", ["belief"]),
    ],
)
def test_tab_completes_commands_options_and_choices(typed, home, tmp_path, line, expected):
    assert completed(line, tmp_path) == expected
    assert not home.owner_address.exists()


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_takes_the_script(typed):
    script = typed("completion", "bash")[1]
    tab = (
        'remora() { "${command[@]}"; }; command=("$@"); eval "$SCRIPT"; '
        "COMP_LINE='remora doc'; COMP_POINT=10; COMP_TYPE=9; "
        '$(complete -p remora | sed "s/.*-F //"); echo "${COMPREPLY[*]}"'
    )
    env = os.environ | {"SCRIPT": script}
    done = subprocess.run(
        ["bash", "-c", tab, "bash", *own_command()], env=env, capture_output=True, text=True, check=True, timeout=120
    )
    assert sorted(done.stdout.split()) == ["doctor", "documents"]
