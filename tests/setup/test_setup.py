import os
from pathlib import Path

import pytest

from remora.hosts.dsh.install import Dsh
from remora.settings import load_settings
from tests.sources.test_importing import Archive

SAID = "Invoices are numbered per year"


@pytest.fixture
def dsh(workspace):
    host = Dsh()
    Archive(host.root, workspace).say(SAID, time=1_700_000_000_000)
    return host


def test_setup_connects_dsh_indexes_its_history_and_uninstall_keeps_the_data(cli, dsh, home, workspace):
    output = cli("setup", "--yes").stdout
    assert "Added 1 messages" in output
    assert "recalled it" in output
    assert all(mount.mounted for mount in dsh.inspect())
    assert [project["name"] for project in cli.json("project", "list")["projects"]] == ["shop"]
    assert "Added 0 messages" in cli("setup", "--yes").stdout
    cli("uninstall")
    assert not any(mount.mounted for mount in dsh.inspect())
    assert not home.owner_address.exists()
    assert SAID in cli("search", "invoices").stdout
    assert list(Path(workspace).iterdir()) == []


@pytest.mark.parametrize("answers", ["n\nn\n", ""])
def test_without_consent_nothing_is_downloaded_or_indexed(cli, dsh, home, monkeypatch, tmp_path, answers):
    monkeypatch.delenv("REMORA_EMBEDDING_MODEL")
    empty_cache = {name: str(tmp_path / "hub") for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE")}
    output = cli("setup", stdin=answers, env=empty_cache).stdout
    assert "Download the model" in output
    assert "Only keywords will match" in output
    assert load_settings(home).embedding_download is False
    assert not [file for file in (tmp_path / "hub").rglob("*") if file.is_file()]
    assert cli.json("search", "invoices")["hits"] == []


def test_with_no_host_setup_shows_the_demo_and_leaves_none_of_it_behind(cli, tmp_path):
    nowhere = dict.fromkeys(("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"), "") | {"PATH": os.defpath}
    nowhere |= dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path))
    _, chinese, english, secret, greeting, elsewhere = cli("setup", "--yes", env=nowhere).stdout.split(
        "A new conversation"
    )
    assert "备份数据库" in chinese
    assert "four minutes" in english
    assert "[redacted]" in secret
    assert "adds nothing" in greeting
    assert "adds nothing" in elsewhere
    assert cli.json("project", "list")["projects"] == []
