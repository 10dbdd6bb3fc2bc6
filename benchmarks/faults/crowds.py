"""Ten hosts that start at once, and many clients for a long time."""

import statistics
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from random import Random

import psutil

from benchmarks.client import Client
from benchmarks.faults.ledger import Ledger, fact_of
from benchmarks.faults.rig import Plan, Rig, eventually, require
from benchmarks.measuring import resident_mib

HOSTS, CLIENTS = 10, 32
# A shorter run is still filling its caches.
_LEAST_JUDGED_SECONDS = 120
_GROWTH_ALLOWED = 0.1


def hosts(_: Plan) -> str:
    with Rig() as rig, ThreadPoolExecutor(HOSTS) as pool:
        ledger = Ledger(rig)
        words = [ledger.new_word() for _ in range(HOSTS)]

        def host(word: str) -> None:
            rig.turn()
            rig.succeeds("store", fact_of(word))
            ledger.expected[word] = [fact_of(word)]

        list(pool.map(host, words))
        rig.connect()
        ledger.verify()
        eventually(lambda: _leaves(rig) == [rig.address()["pid"]], "One service must be left, and nothing else.")
        starts = (rig.home / "logs" / "remora.log").read_text(encoding="utf-8").count(" answers at ")
        require(starts == 1, "The service must have started once.", starts)
    return "One service, no process left over, and every host's write stored"


def _leaves(rig: Rig) -> list[int]:
    """On Windows a virtual environment's python.exe starts the real one as its child."""
    with suppress(psutil.Error):
        return [process.pid for process in rig.processes() if not process.children()]
    return []


def require_flat(mib: Sequence[float]) -> str:
    """Compares the last fifth of the samples with the second."""
    fifth = len(mib) // 5
    early, late = statistics.median(mib[fifth : 2 * fifth]), statistics.median(mib[-fifth:])
    seen = f"memory went from {early:.0f} to {late:.0f} MiB"
    require(late <= early * (1 + _GROWTH_ALLOWED), "Memory must stay flat:", seen)
    return seen


def load(plan: Plan) -> str:
    with Rig(embedding_model=plan.embedding) as rig, ThreadPoolExecutor(CLIENTS) as pool:
        rig.start()
        ledger, over = Ledger(rig), threading.Event()
        words = [write() for write in (ledger.ingest, ledger.store) * (3 if plan.quick else 30)]
        rig.settle()
        work = partial(_keep_busy, rig, ledger, words, over)
        clients = [pool.submit(work, rig.connect(), Random(plan.seed + number)) for number in range(CLIENTS)]
        began, mib = time.monotonic(), []
        try:
            while time.monotonic() - began < plan.load_seconds and not any(client.done() for client in clients):
                time.sleep(1)
                mib.append(resident_mib(rig.pids[0]))
                if len(mib) % 60 == 1:
                    rig.call("take_snapshot")
        finally:
            over.set()
        requests = sum(client.result() for client in clients)
        ledger.verify(words[:6] + list(ledger.expected)[-6:])
        require(not (status := rig.call("status"))["last_error"], "No job may have failed.", status)
        memory = require_flat(mib) if plan.load_seconds >= _LEAST_JUDGED_SECONDS else "too short to judge memory"
    return f"{requests:,} requests in {plan.load_seconds:.0f} s with embedding {plan.embedding}, no error; {memory}"


def _keep_busy(
    rig: Rig, ledger: Ledger, words: list[str], over: threading.Event, client: Client, chance: Random
) -> int:
    """Takes turns as a host does. One in ten says something new, so that the memory itself grows little."""
    requests = 0

    def call(operation: str, **body) -> dict:
        nonlocal requests
        requests += 1
        return client.post(f"/v1/{operation}", {"workspace": str(rig.workspace), **body})

    while not (requests and over.is_set()):
        session, word = f"talk {chance.randrange(200)}", chance.choice(words)
        call("brief", session=session)
        call("recall", session=session, query=f"What do we know of {word}?")
        hits = call("search", query=word)["hits"]
        require(any(word in hit["text"] for hit in hits), "A search under load must find its word.", word)
        if requests == 3 or chance.random() < 0.1:
            new = ledger.new_word()
            text = fact_of(new)
            if chance.random() < 0.2:
                call("store", text=text)
            else:
                call("ingest", session=session, messages=[{"key": new, "role": "user", "text": text}])
            ledger.expected[new] = [text]
    return requests
