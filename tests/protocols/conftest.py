import json
import os
import subprocess
from contextlib import contextmanager
from uuid import uuid4

import httpx
import pytest

from remora.home import Home, own_command
from remora.launcher import stop_service
from remora.projects.banks import bank_workspace
from remora.settings import save_settings
from tests.llm.fake import FakeModel


class Served:
    def __init__(self, home):
        self.home = home
        address = json.loads(home.owner_address.read_bytes())
        self.url, self.owner_token = address["url"], address["token"]
        self.agent_token = json.loads(home.agent_address.read_bytes())["token"]
        self._http = httpx.Client(base_url=self.url, trust_env=False, timeout=120)

    def send(self, route, body=None, /, token=None, headers=None, content=None, **query):
        """With the agent token, unless another is given."""
        method, _, path = route.partition(" ")
        headers = {"authorization": f"Bearer {token or self.agent_token}", **(headers or {})}
        content = content if body is None else json.dumps(body)
        return self._http.request(method, path, content=content, params=query or None, headers=headers)

    def ok(self, route, body=None, /, **more):
        response = self.send(route, body, **more)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refusal(self, status, route, body=None, /, **more):
        response = self.send(route, body, **more)
        assert (response.status_code, list(response.json())) == (status, ["detail"]), response.text
        return response.json()["detail"]

    def native(self, name, bank=None, /, **body):
        where = {"workspace": bank_workspace(bank)} if bank else {}
        return self.ok(f"POST /v1/{name}", where | body, token=self.owner_token)


@contextmanager
def serving(folder, protocols, **variables):
    """Plain `remora serve`."""
    home = Home(folder)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REMORA_")}
    environment |= {"REMORA_HOME": str(home.root), "REMORA_EMBEDDING_MODEL": "off"}
    environment |= {"REMORA_PROTOCOLS": json.dumps(protocols), **variables}
    with subprocess.Popen([*own_command(), "serve"], env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert "answers at" in process.stderr.readline()
        try:
            yield Served(home)
        finally:
            stop_service(home)


@pytest.fixture(scope="session")
def served(tmp_path_factory, service_database):
    with serving(
        tmp_path_factory.mktemp("protocols"), ["honcho", "hindsight", "exomind"], **service_database()
    ) as service:
        yield service


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """The official clients follow the environment."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")


@pytest.fixture
def bank():
    return f"bank-{uuid4().hex[:8]}"


@pytest.fixture
def served_model(served):
    fake = FakeModel()
    fake.answers("extract", {"facts": []})
    save_settings(served.home, llm="endpoint", llm_url=fake.url, llm_model="scripted")
    yield fake
    save_settings(served.home, llm=None, llm_url=None, llm_model=None)
    fake.close()
