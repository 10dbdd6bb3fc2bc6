"""The peers, behind the methods of `benchmarks.service.Service`. Each stores one memory for each turn."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.client import Client
from benchmarks.peers.install import peer_environment, postgres_environment, program
from benchmarks.processes import Background

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_QUIET = {
    "MEM0_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
_HINDSIGHT = {
    "hindsight": {"EMBEDDINGS_LOCAL_MODEL": MODEL, "RERANKER_LOCAL_MODEL": "cross-encoder/ms-marco-MiniLM-L6-v2"},
    "hindsight-lean": {
        "RERANKER_PROVIDER": "rrf",
        "ENABLE_RERANKING": "false",
        "ENABLE_GRAPH_RETRIEVAL": "false",
        "ENABLE_TEMPORAL_RETRIEVAL": "false",
        "EMBEDDINGS_PROVIDER": "onnx",
        "EMBEDDINGS_ONNX_MODEL_ID": "Xenova/all-MiniLM-L6-v2",
        "EMBEDDINGS_ONNX_MAX_TOKENS": "256",
        "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
        "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
    },
}


class Peer:
    def __init__(self, name: str, environment: Path, folder: Path) -> None:
        self.name = name
        self._environment = environment
        self._folder = folder
        self._running: Background | None = None
        self._started_before = False

    def _launch(self, command: Sequence[object], variables: dict[str, str], **options) -> Background:
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        # The first start fetches the models. A timed one should not be slowed by asking the hub about them.
        offline = {"HF_HUB_OFFLINE": "1"} if self._started_before else {}
        self._started_before = True
        environment = inherited | _QUIET | offline | variables
        log = self._folder / f"{self.name}.log"
        self._running = Background(command, log, env=environment, cwd=self._folder, **options)
        self.pids = [self._running.process.pid]
        return self._running

    def settle(self) -> None:
        """A peer's writes return only when they are embedded."""

    def stop(self) -> None:
        if self._running:
            self._running.stop()
            self._running = None


class Mem0(Peer):
    def start(self) -> None:
        worker = Path(__file__).with_name("mem0_worker.py")
        command = [program(self._environment, "python"), "-P", worker, self._folder / "banks", MODEL]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._launch(command, {"MEM0_DIR": str(self._folder / "mem0")}, **pipes)

    def load(self, project: str, turns: Sequence[dict]) -> None:
        self._ask("add", project, _memories(turns))

    def search(self, project: str, query: str) -> list[str]:
        return self._ask("search", project, query)

    def _ask(self, *request):
        process = self._running.process
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        if reply := process.stdout.readline():
            return json.loads(reply)
        raise self._running.failure()


class Hindsight(Peer):
    def __init__(self, name: str, environment: Path, folder: Path, database_url: str, database_pid: int) -> None:
        super().__init__(name, environment, folder)
        self._database_url, self._database_pid = database_url, database_pid

    def start(self) -> None:
        port = _free_port()
        settings = {"LLM_PROVIDER": "none", "HOST": "127.0.0.1", "PORT": str(port), "DATABASE_URL": self._database_url}
        settings |= _HINDSIGHT[self._environment.name]
        variables = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        self._launch([program(self._environment, "hindsight-api")], variables).wait_until(lambda: _listening(port))
        self.pids.append(self._database_pid)
        self._client = Client(f"http://127.0.0.1:{port}")

    def load(self, project: str, turns: Sequence[dict]) -> None:
        for start in range(0, len(turns), 100):
            self._client.post(f"/v1/default/banks/{project}/memories", {"items": _memories(turns[start : start + 100])})

    def search(self, project: str, query: str) -> list[str]:
        results = self._client.post(f"/v1/default/banks/{project}/memories/recall", {"query": query})["results"]
        return list(dict.fromkeys(result["document_id"] for result in results))


@contextmanager
def peers(work: Path) -> Iterator[tuple[Mem0, Hindsight, Hindsight]]:
    """mem0, then Hindsight lean and default, which share one database. None of them is started yet."""
    mem0, lean, default = (peer_environment(work, name) for name in ("mem0", "hindsight-lean", "hindsight"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="remora-peers-")))
        database = stack.enter_context(_postgres(postgres_environment(work)))
        systems = (
            Mem0("mem0", mem0, folder),
            Hindsight("Hindsight lean", lean, folder, *database),
            Hindsight("Hindsight default", default, folder, *database),
        )
        for system in systems:
            stack.callback(system.stop)
        yield systems


@contextmanager
def _postgres(environment: Path) -> Iterator[tuple[str, int]]:
    with tempfile.TemporaryDirectory(prefix="remora-postgres-") as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        data, port, options = Path(folder) / "data", _free_port(), {"user": user, "cwd": folder}
        create = [program(environment, "initdb"), "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run(create, stdout=subprocess.DEVNULL, check=True, **options)
        command = [program(environment, "postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        server = Background(command, Path(folder) / "postgres.log", **options)
        try:
            server.wait_until(lambda: _listening(port))
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres", server.process.pid
        finally:
            server.stop()


def _memories(turns: Sequence[dict]) -> list[dict]:
    return [
        {"content": f"{turn['speaker']}: {turn['text']}", "timestamp": turn["time"], "document_id": turn["id"]}
        for turn in turns
    ]


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
