"""Real nodes and workers on a real PostgreSQL, and what happens when they die."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import pytest

from remora.home import Home
from remora.jobs.queue import enqueue
from remora.store.sharing import signal as tell
from tests.conftest import Caller
from tests.dsh.harness import eventually

soon = partial(eventually, seconds=240)
SETTINGS = {"REMORA_JSON_LOGS": "true", "REMORA_METRICS_TOKEN": "for-prometheus"}


class Node:
    def __init__(self, root, command):
        self.home, self.command, self.output = Home(root), command, root.with_suffix(".log")
        self.name = root.name
        self.home.create()
        self.start()

    def start(self):
        self.home.withdraw_addresses()
        self._http = None
        url = f"{os.environ['REMORA_DATABASE_URL']}&application_name={self.name}"
        with self.output.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("ledger_node.py"), self.command],
                env=os.environ | SETTINGS | {"REMORA_HOME": str(self.home.root), "REMORA_DATABASE_URL": url},
                stderr=output,
            )

    @property
    def http(self):
        if self._http is None:
            soon(lambda: self.home.owner_address.exists() or self.process.poll() is not None)
            assert self.process.poll() is None, self.output.read_text("utf-8")
            address = json.loads(self.home.owner_address.read_bytes())
            owner = {"authorization": f"Bearer {address['token']}"}
            self._http = httpx.Client(
                base_url=address["url"], headers=owner, timeout=240, trust_env=False, verify=False
            )
        return self._http

    def call(self, operation, **body):
        return self.http.post(f"/v1/{operation}", json=body).raise_for_status().json()

    def metrics(self):
        reply = self.http.get("/metrics", headers={"authorization": "Bearer for-prometheus"})
        return reply.raise_for_status().text

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def run(postgres_url, tmp_path):
    nodes = []

    def started(name, command):
        nodes.append(Node(tmp_path / name, command))
        return nodes[-1]

    yield started
    for node in nodes:
        node.kill()


class Writers:
    """Each thread writes through one node, and remembers what was acknowledged."""

    def __init__(self, workspace):
        self.acknowledged, self.done = [], threading.Event()
        self._workspace, self._numbers = workspace, itertools.count()

    def keep_writing(self, http):
        while not self.done.wait(0.1):
            word = f"parcel{next(self._numbers)}x"
            message = {"key": word, "role": "user", "text": f"The shipment {word} left the harbour"}
            try:
                reply = http.post(
                    "/v1/ingest", json={"workspace": self._workspace, "session": word, "messages": [message]}
                )
            except httpx.TransportError:
                return
            assert reply.status_code in (200, 503), reply.text
            if reply.status_code == 200:
                self.acknowledged.append(word)

    def await_more(self):
        wanted = len(self.acknowledged) + 10
        soon(lambda: len(self.acknowledged) >= wanted)


def test_kills_and_a_database_crash_lose_no_write_and_repeat_no_effect(postgres, postgres_url, one, run, workspace):
    def sql(statement):
        return postgres.run(statement, postgres_url)

    def request(*keys):
        with one.db.write() as connection:
            for key in keys:
                enqueue(connection, "ledger", key)
            tell(connection, "work")

    def stalled_with(key):
        """The worker that has this job and is about to write, and the other one."""
        for worker in workers:
            (worker.home.root / "stalled").unlink(missing_ok=True)
            (worker.home.root / "stall").touch()
        request(key)
        [holder, *_] = soon(lambda: [each for each in workers if (each.home.root / "stalled").exists()])
        return holder, next(each for each in workers if each is not holder)

    def booked_by(key):
        return [name for (name,) in sql(f"SELECT worker FROM ledger WHERE key = '{key}'")]

    sql("CREATE TABLE ledger (key text, worker text); GRANT ALL ON ledger TO PUBLIC")
    nodes, workers = [run(name, "serve") for name in "ab"], [run(name, "worker") for name in "cd"]
    assert [each.http.post("/v1/status").status_code for each in (*nodes, *workers)] == [200, 200, 404, 404]
    writers = Writers(workspace)
    with ThreadPoolExecutor(4) as pool:
        threads = [pool.submit(writers.keep_writing, node.http) for node in nodes * 2]
        try:
            writers.await_more()
            # A worker that hangs loses its job, and cannot write when it goes on.
            hung, healthy = stalled_with("hung")
            (healthy.home.root / "stall").unlink()
            hung.process.send_signal(signal.SIGSTOP)
            os.waitpid(hung.process.pid, os.WUNTRACED)
            # As the server does in the end, since it may have the writer's lock.
            sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{hung.name}'")
            assert soon(lambda: booked_by("hung")) == [healthy.name]
            (hung.home.root / "stall").unlink()
            hung.process.send_signal(signal.SIGCONT)
            soon(lambda: 'kind="ledger",outcome="lost"' in hung.metrics())

            doomed, survivor = stalled_with("killed")
            doomed.kill()
            nodes[0].kill()
            (survivor.home.root / "stall").unlink()
            writers.await_more()
            request(*map(str, range(40)))
            postgres.stop(crash=True)
            soon(lambda: nodes[1].http.get("/readyz").status_code == 503)
            assert nodes[1].http.get("/healthz").status_code == 200 and "remora_database_up 0" in nodes[1].metrics()
            postgres.start()
            nodes[0].start()
            writers.await_more()
        finally:
            writers.done.set()
        for thread in threads:
            thread.result()

    soon(lambda: not sql("SELECT 1 FROM jobs WHERE kind = 'ledger'"))
    assert sorted(key for (key,) in sql("SELECT key FROM ledger")) == sorted(["hung", "killed", *map(str, range(40))])
    stored = "".join(text for (text,) in sql("SELECT text FROM passages WHERE kind = 'message'"))
    assert [word for word in writers.acknowledged if stored.count(word) != 1] == []

    def same_hits(query):
        body = {"workspace": workspace, "query": query, "now": "2030-01-01T00:00:00Z"}
        first, second = (node.call("search", **body)["hits"] for node in nodes)
        return first == second and first

    # A page may be written between the two searches, so they are repeated.
    soon(partial(same_hits, "shipment harbour"))
    for word in writers.acknowledged[:: max(len(writers.acknowledged) // 30, 1)]:
        assert word in soon(partial(same_hits, word))[0]["text"]


def test_a_node_shows_metrics_follows_a_purge_and_finishes_its_requests_when_told_to_stop(one, run, workspace):
    node, elsewhere = run("a", "serve"), Caller(one, workspace=workspace)
    elsewhere.says(*(f"The narwhal contract has clause {number}" for number in range(300)))
    hit = node.call("search", workspace=workspace, query="narwhal")["hits"][0]
    before = soon(lambda: list(node.home.index.glob("*/*/checksums.json")))
    elsewhere.forget(id=hit["id"], purge=True)
    soon(lambda: not any(file.exists() for file in before))

    assert node.http.get("/metrics").status_code == 401
    assert node.http.post("/v1/status", headers={"authorization": "Bearer for-prometheus"}).status_code == 401
    metrics = node.metrics()
    assert 'remora_operation_seconds_count{operation="search",outcome="ok"} 1' in metrics
    assert "shop" not in metrics and "narwhal" not in metrics

    with ThreadPoolExecutor(1) as pool:
        with one.db.writers_held():
            late = pool.submit(node.call, "store", workspace=workspace, text="Invoices are numbered per year")
            soon(lambda: "remora_operations_running 1" in node.metrics())
            node.process.terminate()
            soon(lambda: not node.home.owner_address.exists())
        assert late.result()["id"]
    assert node.process.wait(240) == 0
    assert elsewhere.finds("invoices")[0] == "Invoices are numbered per year"
    lines = [json.loads(line) for line in node.output.read_text("utf-8").splitlines()]
    assert "Stopped" in [line["message"] for line in lines]
