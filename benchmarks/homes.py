"""The small and the large home that timings share. Each is built once and kept, and a run works on a copy."""

import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy.schema import CreateIndex, CreateTable

from benchmarks import report, synthetic
from benchmarks.brief import fill_project
from benchmarks.scale import REAL_VECTORS, synthesise_vectors
from benchmarks.service import Service
from remora.assembly import load_declarations
from remora.search.embedding import DEFAULT_MODEL, load_model
from remora.search.tables import passages

PROJECT = "shop"
KEPT = report.ROOT / "benchmarks" / ".work" / "homes"
PAGE = "Caching"
RECALLS = 200
# Past this many messages, embedding them would take minutes.
REALLY_EMBEDDED = 5000
# The messages are dated back from the day of building.
KEPT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Size:
    messages: int
    facts: int

    def __str__(self) -> str:
        return f"{self.messages:,} messages and {self.facts:,} facts"


SIZES = {"small": Size(3000, 300), "large": Size(100_000, 10_000)}


@contextmanager
def running(size: Size, **settings: str) -> Iterator[Service]:
    """A service with nothing left to do, on a copy of the home."""
    kept = KEPT / f"{size.messages}-{size.facts}"
    stamp = kept / "tables"
    if not stamp.exists() or stamp.read_text() != _tables() or time.time() - stamp.stat().st_mtime > KEPT_SECONDS:
        shutil.rmtree(kept, ignore_errors=True)
        _build(size, kept)
        stamp.write_text(_tables())
    with Service(**settings) as service:
        shutil.copytree(kept, service.home)
        workspace(service).mkdir(parents=True)
        (workspace(service) / "MEMORY.md").write_text("Deploy on Tuesdays.\n" * 100)
        service.start()
        call(service, "relink_project", project=PROJECT, folder=str(workspace(service)))
        service.settle()
        service.search(PROJECT, "cache")
        yield service


def workspace(service: Service) -> Path:
    return service.folder / "projects" / PROJECT


def call(service: Service, operation: str, /, **body) -> dict:
    """Unlike `Service.call`, this can send a field named `project`."""
    return service._client.post(f"/v1/{operation}", body)


def _tables() -> str:
    load_declarations()
    tables = passages.metadata.sorted_tables
    statements = [*map(CreateTable, tables), *(CreateIndex(index) for table in tables for index in table.indexes)]
    return str(zlib.crc32("".join(sorted(map(str, statements))).encode()))


def _build(size: Size, kept: Path) -> None:
    print(f"Building a home with {size} in {kept}", flush=True)
    with Service(embedding_model="off") as service:
        service.start()
        _fill(service, size)
        service.stop()
        if size.messages > REALLY_EMBEDDED:
            texts = [turn["text"] for turn in synthetic.turns(0, 4 * REAL_VECTORS)][::4]
            synthesise_vectors(service, load_model(DEFAULT_MODEL).encode(texts))
        service.settings = {}
        service.start()
        service.search(PROJECT, "cache")
        service.settle()
        service.stop()
        for file in (*service.home.glob("*.json"), service.home / "service.lock"):
            file.unlink(missing_ok=True)
        shutil.copytree(service.home, kept)


def _fill(service: Service, size: Size) -> None:
    first, gap = datetime.now(UTC) - timedelta(days=29), timedelta(days=29) / size.messages
    turns = synthetic.turns(0, size.messages)
    service.load(PROJECT, (turn | {"time": (first + number * gap).isoformat()} for number, turn in enumerate(turns)))
    fill_project(service, PROJECT, size.facts)
    service.call("add_page", PROJECT, name=PAGE, question="Why does the cache return stale data?")
    service.call("refresh_page", PROJECT, page=PAGE)
    for number, question in enumerate(synthetic.questions(RECALLS)):
        service.call("recall", PROJECT, session=f"asking {number}", query=question)
    # The graph is read in the background only once requests pause.
    while not service.call("entities", PROJECT, busiest=True)["complete"]:
        pass
    service.settle()
