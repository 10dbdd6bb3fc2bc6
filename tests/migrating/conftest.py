import json
import os
from pathlib import Path

import pytest

from remora.migrating import server
from remora.migrating.configs import config_for
from remora.migrating.moving import Move, Order
from remora.operation import OPERATIONS
from tests.migrating.stand_ins import ExoMind, Hindsight, Honcho


@pytest.fixture(autouse=True)
def user_folder(monkeypatch, tmp_path):
    """No test sees the developer's own addresses or keys."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in [name for name in os.environ if name.startswith(("HONCHO_", "HINDSIGHT_", "EXOMIND_"))]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(server, "sleep", waited.append)
    return waited


@pytest.fixture
def hindsight():
    with Hindsight() as peer:
        yield peer


@pytest.fixture
def honcho():
    with Honcho() as peer:
        yield peer


@pytest.fixture
def exomind():
    with ExoMind() as peer:
        yield peer


@pytest.fixture
def move(owner, home, workspace):
    """Imports from a stand-in or a path, into the workspace's project unless `chosen` is false."""

    def call(name, **body):
        return OPERATIONS[name].run(owner.call, json.loads(json.dumps(body))).model_dump(mode="json")

    def run(origin, key=None, **options):
        source = "cognition" if isinstance(origin, Path) else type(origin).__name__.lower()
        moving = Move(
            call, home, Order(source, **{"workspace": workspace, "chosen": True} | options), lambda *_, **__: None
        )
        if source == "cognition":
            return moving.from_files(origin)
        return moving.from_server(config_for(source, origin.url, key))

    return run


def counts(report):
    (bank,) = report.banks
    return bank.outcome.counts


def reasons(report):
    return {note.key: note.reason for bank in report.banks for note in bank.outcome.notes}


def facts(caller, **body):
    lists = (caller.list_facts(status=status, limit=1000, **body) for status in ("current", "expired", "superseded"))
    return {fact["text"]: fact for listed in lists for fact in listed["facts"]}


def save(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=2), "utf-8")
    return file
