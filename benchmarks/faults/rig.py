"""A throwaway home with a real service, and the ways in which users and hosts reach it."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import remora
from benchmarks.client import Client
from benchmarks.service import Service
from remora.home import own_command

PROJECT = "shop"
PATIENCE_SECONDS = 180


class Violation(AssertionError):
    """The product broke a promise."""


class CannotRun(Exception):
    """This machine cannot stage the fault."""


@dataclass(frozen=True)
class Plan:
    kills: int = 200
    seed: int = 0
    load_seconds: float = 600
    embedding: str = "off"
    quick: bool = False
    """Leaves out variations, and shortens the product's waits for a provider."""


def require(held: object, promise: str, seen: object = "") -> None:
    if not held:
        raise Violation(f"{promise} {str(seen)[:1500]}".strip())


def eventually(condition: Callable[[], object], promise: str, seconds: float = PATIENCE_SECONDS):
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (held := condition()):
        require(time.monotonic() < deadline, promise)
        time.sleep(pause := min(pause * 1.3, 0.5))
    return held


class Rig(Service):
    def __init__(self, **settings: str) -> None:
        super().__init__(**{"embedding_model": "off"} | settings)
        self.workspace = self.folder / "projects" / PROJECT
        self.workspace.mkdir(parents=True)
        self.site = self.folder / "site"
        """Comes first on the service's import path."""
        self.site.mkdir()

    def __exit__(self, *details) -> None:
        self.kill()
        super().__exit__(*details)

    def environment(self) -> dict[str, str]:
        variables = super().environment()
        variables.pop("CLAUDE_PROJECT_DIR", None)
        return variables | {"PYTHONPATH": os.pathsep.join([str(self.site), str(Path(remora.__file__).parents[1])])}

    def processes(self) -> list[psutil.Process]:
        """All that run on this home, including those that a hook or a command has started."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "remora" in process.cmdline() and process.environ().get("REMORA_HOME") == str(self.home):
                    found.append(process)
        return found

    def kill(self) -> None:
        if self._running:
            self._running.process.kill()
            self._running.process.wait()
            self._running = None
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.02)

    def settle(self) -> None:
        eventually(lambda: not self.call("status")["pending"], "The jobs must get done.")

    def restart(self) -> None:
        self.stop()
        self.start()

    def address(self) -> dict:
        return json.loads((self.home / "service.json").read_bytes())

    def connect(self) -> Client:
        """Also turns `call` to the service that is running now, whoever started it."""
        address = self.address()
        self._client = Client(address["url"], address["token"])
        return Client(address["url"], address["token"])

    def ask(self, operation: str, **body) -> dict:
        return self.call(operation, PROJECT, **body)

    def finds(self, query: str) -> list[str]:
        return [hit["text"] for hit in self.ask("search", query=query, limit=200)["hits"]]

    def refusal(self, action: Callable[[], object]) -> str:
        """The service's error, or nothing if there was none."""
        try:
            action()
        except RuntimeError as error:
            return str(error)
        return ""

    def command(self, *words: str, stdin: str = "") -> subprocess.CompletedProcess:
        options = {"cwd": self.workspace, "env": self.environment(), "timeout": PATIENCE_SECONDS}
        return subprocess.run(
            [*own_command(), *words], input=stdin, capture_output=True, encoding="utf-8", check=False, **options
        )

    def succeeds(self, *words: str) -> str:
        done = self.command(*words)
        require(done.returncode == 0, f"`remora {' '.join(words)}` must succeed.", done.stdout + done.stderr)
        return done.stdout

    def fails_saying(self, words: list[str], *phrases: str) -> None:
        done = self.command(*words)
        said = done.stdout + done.stderr
        told = done.returncode and all(phrase in said for phrase in phrases) and "Traceback" not in said
        require(told, f"`remora {' '.join(words)}` must fail, saying {phrases}.", said)

    def turn(self, prompt: str = "Where do we keep the invoices?", session: str = "") -> str:
        """A Claude Code conversation begins and gets a prompt. Returns all that its hooks printed."""
        event = {"session_id": session or uuid.uuid4().hex, "cwd": str(self.workspace), "prompt": prompt}
        printed = ""
        for name in ("SessionStart", "UserPromptSubmit"):
            done = self.command("hook", "claude-code", stdin=json.dumps(event | {"hook_event_name": name}))
            blocks = json.loads(done.stdout or "{}").keys() & {"decision", "continue"}
            require(done.returncode == 0 and not blocks, "The host's turn must go through.", done)
            printed += done.stdout
        return printed

    def rows(self, query: str) -> list[tuple]:
        with closing(sqlite3.connect(self.home / "remora.db", timeout=PATIENCE_SECONDS)) as database:
            return database.execute(query).fetchall()

    def install(self) -> Path:
        """Gives the rig a copy of the package, which a scenario can make into another release."""
        return shutil.copytree(Path(remora.__file__).parent, self.site / "remora", dirs_exist_ok=True)

    def edit(self, module: str, old: str, new: str) -> None:
        file = self.site / "remora" / module
        source = file.read_text(encoding="utf-8")
        if old not in source:
            raise LookupError(f"{module} no longer has {old!r}")
        file.write_text(source.replace(old, new), encoding="utf-8")
