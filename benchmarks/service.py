"""Runs `remora serve` on a throwaway home, and talks to it as any client would."""

import compileall
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from functools import cache
from itertools import groupby, islice
from pathlib import Path

import remora
from benchmarks.client import Client
from benchmarks.processes import Background

MESSAGES_PER_CALL = 1000


class Service:
    """Use with `with`. Keyword arguments are settings; the rest keep their defaults, whatever the caller's are."""

    name = "Remora"

    def __init__(self, **settings: str) -> None:
        _compile_as_installed()
        self.settings = settings
        self._scratch = tempfile.TemporaryDirectory(prefix="remora-benchmark-")
        self.folder = Path(self._scratch.name)
        self.home = self.folder / "home"
        self._running: Background | None = None

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_) -> None:
        self.stop()
        self._scratch.cleanup()

    def environment(self) -> dict[str, str]:
        """Also for running the command line against this home."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith("REMORA_")}
        # The service must not find the real hosts' histories.
        variables |= {name: str(self.folder / name) for name in ("DSH_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")}
        settings = {"home": str(self.home), **self.settings}
        return variables | {f"REMORA_{name.upper()}": value for name, value in settings.items()}

    def start(self) -> None:
        """Returns when the service answers, which is before its model has loaded."""
        address = self.home / "service.json"
        address.unlink(missing_ok=True)
        command = [sys.executable, "-P", "-m", "remora", "serve"]
        self._running = Background(command, self.folder / "output.log", env=self.environment())
        self._running.wait_until(address.exists)
        found = json.loads(address.read_bytes())
        self.pids = [found["pid"]]
        self._client = Client(found["url"], found["token"])

    def stop(self) -> None:
        if self._running:
            self._running.stop()
            self._running = None

    def call(self, operation: str, project: str | None = None, **body) -> dict:
        workspace = {"workspace": str(self.folder / "projects" / project)} if project else {}
        return self._client.post(f"/v1/{operation}", workspace | body)

    def settle(self) -> None:
        """Wait until the model is ready and no job is pending."""
        pause = 0.02
        while True:
            status = self.call("status")
            if status["embedding"] == "failed":
                raise RuntimeError(f"The embedding model failed: {status}")
            if status["embedding"] != "loading" and not status["pending"]:
                return
            time.sleep(pause)
            pause = min(pause * 1.1, 0.2)

    def load(self, project: str, turns: Iterable[dict]) -> None:
        """Turns have the form of the retrieval sets': id, session, speaker, time and text."""
        for session, group in groupby(turns, lambda turn: turn["session"]):
            remaining = map(_message, group)
            while messages := list(islice(remaining, MESSAGES_PER_CALL)):
                self.call("ingest", project, session=session, messages=messages)

    def search(self, project: str, query: str, limit: int = 10, now: str | None = None) -> list[str]:
        """The ids of the turns found, best first."""
        hits = self.call("search", project, query=query, limit=limit, **({"now": now} if now else {}))["hits"]
        return list(dict.fromkeys(hit.get("key") or hit["id"] for hit in hits))


@cache
def _compile_as_installed() -> None:
    """pip compiles what it installs, the peers included. With PYTHONDONTWRITEBYTECODE, a checkout never would be."""
    compileall.compile_dir(Path(remora.__file__).parent, quiet=1)


def _message(turn: dict) -> dict:
    role = "assistant" if turn["speaker"] == "assistant" else "user"
    message = {"key": turn["id"], "role": role, "text": turn["text"], "speaker": turn["speaker"]}
    return message | ({"time": turn["time"]} if turn["time"] else {})
