import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from remora.client import Client, NotRunning
from remora.errors import RemoraError


def test_the_documented_example_prints_what_the_page_says(service, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")
    script, printed = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("python", "text"))
    monkeypatch.setenv("REMORA_HOME", str(service.home.root))
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == printed


def test_fields_can_be_paths_and_times(service, tmp_path):
    since = datetime(2024, 3, 9, tzinfo=UTC)
    reply = Client(service.home.root).call("store", workspace=tmp_path, text="Tests run with Jest.", valid_from=since)
    assert datetime.fromisoformat(reply["fact"]["valid_from"]) == since


def test_an_agents_client_cannot_import(service, tmp_path):
    with pytest.raises(RemoraError) as refusal:
        Client(service.home, as_agent=True).call("import_codex", path=tmp_path)
    assert refusal.value.code == "forbidden"


def test_a_client_told_not_to_start_the_service_does_not():
    with pytest.raises(NotRunning):
        Client(start=False).call("status")
