import json
import os
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from remora import clock
from remora.assembly import open_app
from remora.home import Home, own_command
from remora.operation import OPERATIONS, Call
from remora.store.ids import derived_id
from tests.llm.fake import model  # noqa: F401
from tests.store.on_postgresql import (  # noqa: F401
    chosen_database,
    pytest_addoption,
    pytest_collection_modifyitems,
    pytest_configure,
    reused_database,
    service_database,
)
from tests.store.postgres import postgres, postgres_server, postgres_url  # noqa: F401
from tests.store.quicker import (  # noqa: F401
    empty_database,
    garbage_collected_as_in_the_service,
    statements_compiled_once,
)

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    """No test sees the developer's own memory or hosts. The model is off unless a test removes that variable."""
    for name in list(os.environ):
        if name.startswith("REMORA_") or name == "LC_ALL":
            monkeypatch.delenv(name)
    monkeypatch.setenv("LC_MESSAGES", "C")
    monkeypatch.setenv("REMORA_HOME", str(tmp_path / "remora home"))
    monkeypatch.setenv("REMORA_EMBEDDING_MODEL", "off")
    for name in ("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the outside data in ../shared")
    return folder


@pytest.fixture
def home():
    return Home()


@pytest.fixture
def app(home, empty_database):  # noqa: F811
    if not (home.database.exists() or "REMORA_DATABASE_URL" in os.environ):
        home.create()
        home.database.touch(mode=0o600)
        home.database.write_bytes(empty_database)
    app = open_app(home)
    yield app
    app.close()


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    return str(folder)


class Caller:
    """Runs operations in this process: `owner.search(query="x")` gives the reply as JSON data."""

    def __init__(self, app, by_agent=False, **context):
        self.call, self.context = Call(app, by_agent), context

    def reply(self, name, /, **body):
        operation = OPERATIONS[name]
        context = {key: value for key, value in self.context.items() if key in operation.request.model_fields}
        return operation.run(self.call, context | body)

    def __getattr__(self, name):
        return lambda **body: self.reply(name, **body).model_dump(mode="json")

    def says(self, *texts, session="earlier", role="user", **body):
        messages = [{"key": derived_id("key", role, text), "role": role, "text": text} for text in texts]
        return self.ingest(session=session, messages=messages, **body)

    def finds(self, query, **body):
        return [hit["text"] for hit in self.search(query=query, **body)["hits"]]


@pytest.fixture
def owner(app, workspace):
    return Caller(app, workspace=workspace)


@pytest.fixture
def agent(app, workspace):
    return Caller(app, by_agent=True, workspace=workspace, session="current", agent="dsh")


class FakeClock:
    def __init__(self, now):
        self.now = now

    def set(self, iso):
        self.now = clock.to_millis(datetime.fromisoformat(iso))

    def advance(self, *, days=0, hours=0, seconds=0):
        self.now += int(days * clock.DAY + hours * clock.HOUR + seconds * clock.SECOND)


@pytest.fixture
def fake_clock(monkeypatch):
    fake = FakeClock(clock.now())
    monkeypatch.setattr(clock, "now", lambda: fake.now)
    return fake


@pytest.fixture
def cli(home, workspace):
    """Runs the real command in the workspace, and stops the service that it started."""

    def run(*arguments, check=True, stdin="", cwd=workspace, env=None):
        done = subprocess.run(
            [*own_command(), *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=cwd,
            env=os.environ | (env or {}),
            timeout=600,
            check=False,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    run.json = lambda *arguments: json.loads(run(*arguments, "--json").stdout)
    yield run
    if home.owner_address.exists():
        run("stop")
