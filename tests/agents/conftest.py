import json
import os
import subprocess
import sys

import pytest

from remora.client import Client
from remora.home import Home, own_command
from remora.launcher import stop_service
from tests.agents.transcripts import ClaudeTranscript, CodexRollout

# The command with a later deadline, so that a busy machine is not taken for an outage.
PATIENT = "import remora.interfaces.hooks.command as hook, remora.__main__ as entry; hook._SECONDS = 40; entry.main()"


@pytest.fixture(params=[ClaudeTranscript, CodexRollout], ids=lambda kind: kind.host)
def begin(request, tmp_path, workspace):
    """Begins a conversation in each host."""
    return lambda folder=workspace: request.param(tmp_path / "host", folder)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The owner's client of a shared service. Tests keep apart by using their own workspaces."""
    home = Home(tmp_path_factory.mktemp("agents") / "记忆 home")
    home.create()
    home.config.write_text('embedding_model = "off"\n')
    client = Client(home)
    client.call("status")
    yield client
    stop_service(home)


@pytest.fixture
def hook(service):
    """Runs the real hook command, which must succeed, and gives its output."""

    def run(chat, event, home=service.home, env=None, patient=True, **fields):
        common = {"session_id": chat.id, "transcript_path": str(chat.file), "cwd": chat.workspace}
        command = [sys.executable, "-c", PATIENT] if patient else own_command()
        done = subprocess.run(
            [*command, "hook", chat.host, "--home", str(home.root)],
            input=json.dumps({"hook_event_name": event} | common | fields, ensure_ascii=False).encode(),
            env=os.environ | {"CLAUDE_PROJECT_DIR": ""} | (env or {}),
            capture_output=True,
            check=True,
            timeout=60,
        )
        assert not done.stderr
        return json.loads(done.stdout.decode("ascii") or "{}")

    return run
