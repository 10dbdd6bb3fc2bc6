"""PostgreSQL beside SQLite, a node with many projects and clients, and what 10,000 users would need."""

import json
import math
import random
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from pathlib import Path

import httpx
import numpy as np
import psutil
import psycopg
from sqlalchemy import select

from benchmarks import report, synthetic
from benchmarks.client import Client
from benchmarks.measuring import MIB, latencies, percentile, resident_mib, seconds
from benchmarks.service import Service
from remora.assembly import load_declarations
from remora.home import Home
from remora.projects.revisions import raise_revision
from remora.search.embedding import DEFAULT_MODEL, load_model, quantize
from remora.search.tables import passages, vectors
from remora.settings import save_settings
from remora.store.database import Database
from tests.store.postgres import Server, running_server

TARGET_RATIO = 1.5
WRITERS = 8
SMALL_MEMORY_MIB = 16

# What the sizing assumes.
USERS, ACTIVE_SHARE, SECONDS_A_TURN, TURNS_A_DAY = 10_000, 0.2, 120, 40
HISTORY, WORKING_DAYS, BUSY_SHARE = 5_000, 250, 0.5


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=6000, help="in the one project that both databases hold")
    parser.add_argument("--queries", type=int, default=150)
    parser.add_argument("--projects", type=int, default=1000)
    parser.add_argument("--each", type=int, default=30, help="messages in each of those projects")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=6, help="the length of each run under load")
    parser.add_argument("--page", type=Path, default=report.PAGE)
    options = parser.parse_args()
    load_declarations()
    real = load_model(DEFAULT_MODEL).encode([turn["text"] for turn in synthetic.turns(0, 256)][::4])
    with running_server(durable=True) as server:
        comparison, ratio, passage_bytes = _compare(server, options, real)
        crowd, cost = _crowd(server, options, real)
        version = server.run("SHOW server_version")[0][0].split()[0]
    method = (
        f"One run on {report.machine()}, which the nodes, the clients and PostgreSQL {version} share. PostgreSQL has "
        "its default settings and is reached through a Unix socket, so a network would add its round trips."
    )
    report.write_section("teams", f"{comparison}\n\n{crowd}\n\n{method}", options.page)
    sizing_page = options.page.with_name("teams.md") if options.page == report.PAGE else options.page
    report.write_section("sizing", _sizing(cost, passage_bytes), sizing_page)
    return int(ratio > TARGET_RATIO)


def _compare(server: Server, options: Namespace, real: np.ndarray) -> tuple[str, float, float]:
    """The table, the ratio of the searches, and the index's bytes for each passage."""
    queries, shared = synthetic.questions(options.queries), {"database_url": server.create_database()}
    with ExitStack() as stack:
        lite, node, second = (stack.enter_context(_service(**each)) for each in ({}, shared, shared))
        both = [lite, node]
        for service in both:
            service.start()
            service.load("one", synthetic.turns(0, options.messages))
            service.settle()
        rows = [["Search by keyword alone, p50 ms", *_in_turns(both, _search, queries)]]
        rows.append(["One durable message, p50 ms", *_in_turns(both, _write, queries)])
        for service in both:
            _with_model(service, real)
        rows.insert(0, ["Search, p50 ms", *_in_turns(both, _search, queries)])
        rows.insert(2, ["Recall, p50 ms", *_in_turns(both, _recall, queries)])
        passage_bytes = _gauge(node, "remora_index_bytes") / options.messages
        for service in (*both, second):
            service.stop()
            service.settings["embedding_model"] = "off"
            service.start()
        rates = [_write_rate(nodes, options.seconds) for nodes in ([lite], [node], [node, second])]
    rows += [[f"Writes a second from {WRITERS} clients", *rates[:2]]]
    rows = [[*row, f"{row[2] / row[1]:.2f}×"] for row in rows]
    rows.append(["The same through two nodes", None, rates[2], None])
    note = (
        f"One project of {options.messages:,} messages with synthesised vectors, and {options.queries} calls a figure, "
        "which go to the two services in turn. The model is off for the writes."
    )
    table = report.table(["", "SQLite", "PostgreSQL", "Ratio"], rows)
    return f"{table}\n\n{note}", rows[0][2] / rows[0][1], passage_bytes


def _service(**settings: str) -> Service:
    return Service(embedding_model="off", metrics_token="benchmark", **settings)


def _search(service: Service, text: str) -> None:
    service.call("search", "one", query=text)


def _recall(service: Service, text: str) -> None:
    service.call("recall", "one", session=text[:100], query=text)


def _write(service: Service, text: str) -> None:
    service.call(
        "ingest", "written", session="now", messages=[{"key": str(time.time_ns()), "role": "user", "text": text}]
    )


def _in_turns(services: Sequence[Service], action: Callable, texts: Sequence[str]) -> list[float]:
    """In blocks of ten, so that a slow spell of the machine falls on both."""
    taken: list[list[float]] = [[] for _ in services]
    for start in range(0, len(texts), 10):
        for service, own in zip(services, taken, strict=True):
            own.extend(latencies(partial(action, service), texts[start : start + 10]))
    return [percentile(own, 50) for own in taken]


def _with_model(service: Service, real: np.ndarray) -> None:
    """Starts it again with the model. Embedding its history would take minutes, so those vectors are blends."""
    service.stop()
    chance = np.random.default_rng(0)
    with closing(Database(Home(service.home), service.settings.get("database_url"))) as db, db.write() as connection:
        held = connection.execute(select(passages.c.project_id, passages.c.id).order_by(passages.c.project_id)).all()
        for project, group in groupby(held, lambda row: row.project_id):
            ids = [row.id for row in group]
            blends = quantize(real[chance.integers(len(real), size=(3, len(ids)))].sum(axis=0))
            stamp = {"project_id": project, "model": DEFAULT_MODEL, "revision": raise_revision(connection, project)}
            rows = [{"passage_id": id_, "data": each.tobytes(), **stamp} for id_, each in zip(ids, blends, strict=True)]
            connection.execute(vectors.insert(), rows)
    del service.settings["embedding_model"]
    service.start()
    service.settle()


def _address(service: Service) -> dict:
    return json.loads((service.home / "service.json").read_bytes())


def _gauge(service: Service, name: str) -> float:
    token = {"authorization": f"Bearer {service.settings['metrics_token']}"}
    text = httpx.get(f"{_address(service)['url']}/metrics", headers=token, trust_env=False).raise_for_status().text
    return next(float(line.split()[1]) for line in text.splitlines() if line.startswith(f"{name} "))


def _together(clients: Sequence[Callable[[], object]], duration: float) -> tuple[list[float], float]:
    """Each client calls again as soon as it has its answer. Gives the milliseconds of every call, and their rate."""
    began = time.monotonic()

    def keep_calling(call: Callable[[], object]) -> Iterator[float]:
        while time.monotonic() < began + duration:
            yield seconds(call) * 1000

    with ThreadPoolExecutor(len(clients)) as pool:
        taken = [each for own in pool.map(list, map(keep_calling, clients)) for each in own]
    return taken, len(taken) / (time.monotonic() - began)


def _write_rate(nodes: Sequence[Service], duration: float) -> float:
    texts = [turn["text"] for turn in synthetic.turns(0, 500)]

    def write(client: Client, workspace: str) -> None:
        message = {"key": str(time.time_ns()), "role": "user", "text": random.choice(texts)}
        client.post("/v1/ingest", {"workspace": workspace, "session": "now", "messages": [message]})

    for node in nodes:
        node.settle()
    places = [(_address(nodes[number % len(nodes)]), nodes[0].folder / f"w{number}") for number in range(WRITERS)]
    rate = _together([partial(write, Client(at["url"], at["token"]), str(folder)) for at, folder in places], duration)[
        1
    ]
    nodes[0].settle()
    return rate


class _Person:
    """With a token and projects of their own."""

    def __init__(self, node: Service, number: int, options: Namespace) -> None:
        self._token = node.call("add_person", name=f"person{number}")["token"]
        self._chance, self._keys = random.Random(number), count()
        self._questions = synthetic.questions(500)
        self._answers = [turn["text"] for turn in synthetic.turns(number, number + 100)]
        self.projects = [f"p-{each:014x}" for each in range(number, options.projects, options.clients)]
        self.connect(node)

    def connect(self, node: Service) -> None:
        self._client = Client(_address(node)["url"], self._token)

    def fill(self, messages: int) -> None:
        for project in self.projects:
            self._client.post("/v1/open_project", {"id": project, "name": project})
            first = self._chance.randrange(10**6)
            self._ingest(project, "earlier", [turn["text"] for turn in synthetic.turns(first, first + messages)])

    def search(self, project: str | None = None) -> None:
        body = {"project": project or self._chance.choice(self.projects), "query": self._chance.choice(self._questions)}
        self._client.post("/v1/search", body)

    def turn(self) -> None:
        project, prompt = self._chance.choice(self.projects), self._chance.choice(self._questions)
        self._client.post("/v1/brief", {"project": project, "session": "now"})
        self._client.post("/v1/recall", {"project": project, "session": "now", "query": prompt})
        self._ingest(project, "now", [prompt, self._chance.choice(self._answers)])

    def _ingest(self, project: str, session: str, texts: Sequence[str]) -> None:
        said = [
            {"key": str(next(self._keys)), "role": ("user", "assistant")[place % 2], "text": text}
            for place, text in enumerate(texts)
        ]
        self._client.post("/v1/ingest", {"project": project, "session": session, "messages": said})


@dataclass
class _Cost:
    node_seconds: float
    database_seconds: float
    lock_seconds: float
    """All three for one turn, with the background work that it causes."""
    message_bytes: float
    idle_mib: float


def _crowd(server: Server, options: Namespace, real: np.ndarray) -> tuple[str, _Cost]:
    url, rows = server.create_database(), []

    def note(name: str, taken: list[float], rate: float | None) -> None:
        memory = [int(_gauge(node, "remora_indexes_open")), resident_mib(node.pids[0])]
        rows.append([name, percentile(taken, 50), percentile(taken, 95), rate, *memory])

    def spent() -> np.ndarray:
        return np.array([_processor_seconds(node.pids[0]), _processor_seconds(server.process.pid)])

    def size() -> int:
        return server.run("SELECT pg_database_size(current_database())", url)[0][0]

    with _service(database_url=url) as node:
        node.start()
        empty, people = size(), [_Person(node, number, options) for number in range(options.clients)]
        for person in people:
            person.fill(options.each)
        node.settle()
        _with_model(node, real)
        message_bytes, idle_mib = (size() - empty) / options.projects / options.each, resident_mib(node.pids[0])
        for person in people:
            person.connect(node)
        note(
            "First search of each project, 1 client", [t for p in people for t in latencies(p.search, p.projects)], None
        )
        note("Search, 1 client", *_together([lambda: random.choice(people).search()], options.seconds / 2))
        note(f"Search, {options.clients} clients", *_together([each.search for each in people], options.seconds))
        with _watching_the_lock(url) as held:
            alone, rate = _together([lambda: random.choice(people).turn()], options.seconds)
            note("A whole turn, 1 client", alone, rate)
            node.settle()
        before = spent()
        taken, rate = _together([each.turn for each in people], options.seconds)
        note(f"A whole turn, {options.clients} clients", taken, rate)
        node.settle()
        cost = _Cost(*(spent() - before) / len(taken), sum(held) / len(alone), message_bytes, idle_mib)
        save_settings(Home(node.home), index_memory_mib=SMALL_MEMORY_MIB)
        people[0].search()
        name = f"Search, {options.clients} clients, `index_memory_mib` = {SMALL_MEMORY_MIB}"
        note(name, *_together([each.search for each in people], options.seconds))
    table = report.table(["", "p50, ms", "p95, ms", "A second", "Indexes open", "Resident, MiB"], rows)
    text = (
        f"One node on PostgreSQL, with {options.projects:,} projects of {options.each} messages. Each client is a "
        "person with a token, who picks one of their projects at random and calls again at once, so the times under "
        "load are mostly queueing. "
        "A turn is the brief, a recall and the capture of two messages, which are really embedded."
    )
    return f"{table}\n\n{text}", cost


@contextmanager
def _watching_the_lock(url: str) -> Iterator[list[float]]:
    """Samples the writers' lock. The list gets the seconds for which it was found held."""
    held, done = [], threading.Event()

    def watch() -> None:
        with psycopg.connect(url, autocommit=True) as connection:
            last = time.monotonic()
            while not done.wait(0.01):
                locked = connection.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted").fetchone()
                last, before = time.monotonic(), last
                held.append(last - before if locked else 0)

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield held
        finally:
            done.set()
        watching.result()


def _processor_seconds(pid: int) -> float:
    root = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (root, *root.children()))


def _sizing(cost: _Cost, passage_bytes: float) -> str:
    active = int(USERS * ACTIVE_SHARE)
    turns = active / SECONDS_A_TURN
    cores = turns * cost.node_seconds
    nodes = math.ceil(cores / BUSY_SHARE)
    indexes = active * HISTORY * passage_bytes / MIB / nodes
    yearly = USERS * TURNS_A_DAY * 2 * WORKING_DAYS
    rows = [
        ["Turns a second at the peak", f"{active:,} users ÷ {SECONDS_A_TURN} s", f"{turns:.1f}"],
        ["Cores busy in nodes", f"{turns:.1f} × **{cost.node_seconds * 1000:.0f} ms** a turn", f"{cores:.1f}"],
        ["Nodes of one core", f"{cores:.1f} ÷ {BUSY_SHARE}, rounded up, and a spare", f"{nodes} + 1"],
        [
            "`index_memory_mib` on each",
            f"{active:,} × {HISTORY:,} messages × **{passage_bytes:,.0f} B** ÷ {nodes}",
            f"{indexes:,.0f}",
        ],
        ["Memory of each, GiB", f"that + **{cost.idle_mib:,.0f} MiB**", f"{(indexes + cost.idle_mib) / 1024:.1f}"],
        [
            "Cores busy in PostgreSQL",
            f"{turns:.1f} × **{cost.database_seconds * 1000:.0f} ms** a turn",
            f"{turns * cost.database_seconds:.1f}",
        ],
        [
            "Share of the time that the writers' lock is held",
            f"{turns:.1f} × **{cost.lock_seconds * 1000:.0f} ms** a turn",
            f"{turns * cost.lock_seconds:.0%}",
        ],
        [
            "Database growth a year, GiB",
            f"{yearly:,} messages × **{cost.message_bytes:,.0f} B**",
            f"{yearly * cost.message_bytes / MIB / 1024:,.0f}",
        ],
    ]
    assumed = (
        f"Assumed: {USERS:,} users, of whom {ACTIVE_SHARE:.0%} are at work at the peak, each taking a turn every "
        f"{SECONDS_A_TURN} seconds in a project where they can read {HISTORY:,} messages; {TURNS_A_DAY} turns of two "
        f"short messages a user on each of {WORKING_DAYS} days; nodes at most {BUSY_SHARE:.0%} busy; and each person "
        "kept on one node. The figures in bold come from the run, the bytes in the index as the node estimates them."
    )
    return f"{assumed}\n\n{report.table(['', 'Arithmetic', 'Result'], rows)}"


if __name__ == "__main__":
    raise SystemExit(main())
