"""A real service with a filled home, which no generated request can lead out of its folder."""

import json
import os
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from remora.assembly import open_app
from remora.home import Home, own_command
from remora.launcher import stop_service
from tests.panel.sample import fill

BY_HAND = {
    *("log_in", "use_model", "set_config", "write_config", "set_lock", "restore_snapshot", "dsh_model_wait"),
}
"""Made-up values could make these connect somewhere, lock the service, or wait. test_settings.py has cases."""

PATHS = {"workspace", "path", "folder", "file", "export", "transcript", "dsh_home", "cwd", "first_path", "ca"}
# These are names as a rule, and a folder if they look like one.
_MAYBE_PATHS = {"project", "into", "alias", "to", "repository", "remote"}
_STEERING = re.compile(r"[/\\:~]|\.\.")


class Served:
    def __init__(self, folder, home, things):
        self.folder, self.home, self.things = folder, home, things
        self.workspace = str(folder / "shop")
        address = json.loads(home.owner_address.read_bytes())
        self.url = address["url"]
        self.tokens = {"owner": address["token"], "agent": json.loads(home.agent_address.read_bytes())["token"]}
        self.connection = HTTPConnection(urlsplit(self.url).netloc, timeout=300)
        self.carried_out = set()

    def confined(self, value, name=""):
        if isinstance(value, dict):
            return {key: self.confined(part, key) for key, part in value.items()}
        if isinstance(value, list):
            return [self.confined(part, name) for part in value]
        if not isinstance(value, str) or not value or value == self.workspace:
            return value
        if name in PATHS or (name in _MAYBE_PATHS and _STEERING.search(value)):
            return os.path.join(self.folder, "files", _STEERING.sub("_", value))  # noqa: PTH118  (keeps it as it is)
        return value

    def post(self, operation, body, caller="owner"):
        """The status and the reply, which is also rendered."""
        assert operation not in BY_HAND
        content = json.dumps(self.confined(body)).encode()
        headers = {"authorization": f"Bearer {self.tokens[caller]}"}
        self.connection.request("POST", f"/v1/{operation}?rendered", content, headers)
        response = self.connection.getresponse()
        self.carried_out |= {operation} if response.status == 200 else set()
        return response.status, json.loads(response.read())

    def call(self, operation, caller="owner", **body):
        status, reply = self.post(operation, body, caller)
        assert status == 200, reply
        return reply["data"]


@contextmanager
def serving(folder, variables):
    home = Home(folder / "home")
    for name in ("shop", "files"):
        (folder / name).mkdir()
    own = ("HOME", "USERPROFILE", "DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
    environment = {name: str(folder / name.lower()) for name in own} | variables
    environment |= {"REMORA_HOME": str(home.root), "REMORA_EMBEDDING_MODEL": "off"}
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("REMORA_")]:
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)
        with closing(open_app(home)) as app:
            things = fill(app, str(folder / "shop"), folder / "files")
        process = subprocess.Popen([*own_command(), "serve"], cwd=folder / "files", stderr=subprocess.PIPE, text=True)
    with process:
        try:
            assert "answers at" in process.stderr.readline()
            with closing((served := Served(folder, home, things)).connection):
                yield served
        finally:
            stop_service(home)
