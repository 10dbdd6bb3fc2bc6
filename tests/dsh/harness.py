"""Drives the real DSH and the real service as a user would."""

import json
import os
import subprocess
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from deepseek_harness import DeepSeekHarness
from deepseek_harness_runtime import resolve_bundled_launch_args

import remora
from remora.home import Home, own_command
from remora.hosts.dsh.install import Dsh
from tests.dsh.scripted_model import ScriptedModel, texts

API_KEY = "key-for-the-scripted-model"
MODEL = "deepseek-flash"


def eventually(check, seconds=30):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def run_dsh(host, *arguments, env=None, cwd=None):
    """What the `dsh` command prints."""
    env = {"DSH_HOME": str(host.root), "DSH_TELEMETRY_DISABLED": "1", **(env or {})}
    return _run([*resolve_bundled_launch_args(), *arguments], env, cwd)


def _run(command, env, cwd=None):
    done = subprocess.run(
        command,
        env=os.environ | env,
        cwd=cwd,
        input="",
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Machine:
    """A DSH home with the bundle installed, a Remora home, and a scripted model."""

    def __init__(self, root):
        self.root, self.model = root, ScriptedModel()
        self.home, self.host = Home(root / "记忆 home"), Dsh(root / "dsh")
        self.home.create()
        self.home.config.write_text('embedding_model = "off"\nrecall_deadline_ms = 3000\n')
        self.host.install(self.home)
        self.env = {
            "PYTHONPATH": str(Path(remora.__file__).parents[1]),
            # Blank, so that the bundle has only the installer's record to go by.
            "REMORA_HOME": "",
            "DSH_HOME": str(self.host.root),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": self.model.url,
            "DEEPSEEK_API_KEY": API_KEY,
            "LC_ALL": "C.UTF-8",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_service()
        self.model.__exit__()

    def workspace(self, name="project"):
        folder = self.root / "work" / uuid.uuid4().hex[:8] / name
        folder.mkdir(parents=True)
        return folder.resolve()

    def remora(self, *arguments):
        return _run([*own_command(), *arguments], self.env | {"REMORA_HOME": str(self.home.root)})

    def run_dsh(self, *arguments, cwd=None):
        return run_dsh(self.host, *arguments, env=self.env, cwd=cwd)

    def call(self, operation, **body):
        """An operation, with the owner's token."""
        address = json.loads(self.home.owner_address.read_bytes())
        response = httpx.post(
            f"{address['url']}/v1/{operation}",
            content=json.dumps(body, default=str),
            headers={"authorization": f"Bearer {address['token']}", "content-type": "application/json"},
            trust_env=False,
            timeout=30,
        )
        assert response.is_success, response.text
        return response.json()

    def found(self, workspace, words):
        """The texts that search finds with these very words in them."""
        hits = self.call("search", workspace=workspace, query=words, limit=50)["hits"]
        return [hit["text"] for hit in hits if words in hit["text"]]

    def service(self):
        """This machine's service process, if it runs."""
        try:
            process = psutil.Process(json.loads(self.home.owner_address.read_bytes())["pid"])
            return process if process.environ().get("REMORA_HOME") == str(self.home.root) else None
        except (FileNotFoundError, psutil.Error):
            return None

    def kill_service(self):
        if process := self.service():
            process.kill()
            eventually(lambda: not self.service())


class RunningDsh:
    """One DSH process. `rows` are entries for a patch file."""

    def __init__(self, machine, *rows, env=None, profile="sdk"):
        self.machine, self.launch_folder = machine, machine.workspace("launch")
        self._port_file, patch = self.launch_folder.parent / "port", self.launch_folder.parent / "patch.json"
        plugin = str(Path(__file__).with_name("slash_commands.mjs"))
        commands = {"id": "slash-commands", "name": plugin, "config": {"portFile": str(self._port_file)}}
        patch.write_text(json.dumps([{"insert": [commands]}, *rows]))
        self.sdk = DeepSeekHarness(
            dsh_home=str(machine.host.root),
            cwd=str(self.launch_folder),
            profile=profile,
            model=MODEL,
            patches=(str(patch),),
            env={**machine.env, **(env or {})},
            initialize_timeout_seconds=120,
            shutdown_timeout_seconds=10,
        )

    def __enter__(self):
        self.sdk.start()
        return self

    def __exit__(self, *_):
        self.sdk.close()

    def chat(self, workspace):
        """A new conversation in `workspace`."""
        chat = Chat(self, f"chat-{uuid.uuid4().hex}", workspace)
        # The SDK opens a session, on its first mention, in the folder of the latest `initialize`.
        self.sdk.client.initialize(cwd=str(workspace), provider=self.sdk.config.provider, model=MODEL)
        self.sdk.client.get_working_directory(chat.id)
        return chat

    def resume(self, chat):
        self.sdk.resume_session(chat.id)
        return Chat(self, chat.id, chat.workspace)

    def notices(self):
        return [line for line in self.sdk.client._stderr_lines if line.startswith("remora:")]

    def command(self, session, line):
        url = f"http://127.0.0.1:{self._port_file.read_text()}"
        return httpx.post(url, json={"session": session, "line": line}, trust_env=False, timeout=30).json()


@dataclass
class Chat:
    dsh: RunningDsh
    id: str
    workspace: Path

    def say(self, text, *steps):
        """One turn, which must complete. `steps` are the model's, as in `ScriptedModel`."""
        model = self.dsh.machine.model
        model.script[text] = steps
        first = len(model.requests)
        result = self.dsh.sdk.run(text, session_id=self.id)
        assert result.finish_reason == "completed", result.events[-1]
        return Turn(model.requests[first:], result.events)

    def use(self, tool, saying=None, **arguments):
        """Has the model call a tool, and returns what it reads back."""
        [result] = self.say(saying or f"Go ahead, step {uuid.uuid4().hex}.", {"call": (tool, arguments)}).tool_results
        return result

    def command(self, line):
        return self.dsh.command(self.id, line)


@dataclass
class Turn:
    requests: list
    events: list

    @property
    def prompt(self):
        """All the text in the messages of the turn's first request."""
        return "\n".join(text for message in self.requests[0]["messages"] for text in texts(message))

    def _added(self, kind):
        messages = [event["data"] for event in self.events if event["type"] == "user/message"]
        return [text for message in messages if message["source"]["kind"] == kind for text in texts(message)]

    @property
    def recalled(self):
        return self._added("plugin:dsh-remora")

    @property
    def contexts(self):
        """The snapshots of standing context that this turn added. The brief is part of them."""
        return self._added("runtime-context")

    @property
    def tool_results(self):
        return ["".join(texts(e["data"]["message"])) for e in self.events if e["type"] == "tool/result"]
