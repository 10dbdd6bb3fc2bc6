"""Search in one project as it grows large, and while an import is being embedded."""

from argparse import Namespace
from functools import partial

import numpy as np
from sqlalchemy import func, select

from benchmarks import report, synthetic
from benchmarks.measuring import latencies, percentile, resident_mib, seconds
from benchmarks.service import Service
from remora.assembly import open_app
from remora.home import Home
from remora.projects.revisions import raise_revision
from remora.search.embedding import DEFAULT_MODEL, load_model, quantize
from remora.search.tables import passages, vectors

PROJECT = "growing"
REAL_VECTORS = 256
BUSY_IMPORT = 6000
# Long enough for embedding to resume between searches, so that each one has to interrupt it.
GAP_SECONDS = 0.1


def run(options: Namespace) -> None:
    queries = synthetic.questions(options.queries)
    real = load_model(DEFAULT_MODEL).encode([turn["text"] for turn in synthetic.turns(0, 4 * REAL_VECTORS)][::4])
    rows, held, busy = [], 0, None
    with Service() as service:
        search = partial(service.search, PROJECT)
        for size in sorted(options.scale):
            print(f"Remora: growing a project to {size:,} messages", flush=True)
            if size <= held:
                raise SystemExit(f"The second size must be more than {BUSY_IMPORT:,} above the first.")
            rate = _import_without_embedding(service, held, size)
            synthesise_vectors(service, real)
            cold = seconds(service.start) + seconds(search, queries[0])
            service.settle()
            search(queries[0])
            taken = latencies(search, queries)
            rows.append([size, percentile(taken, 50), percentile(taken, 95), resident_mib(service.pids[0]), rate, cold])
            held = size
            if busy is None:
                busy = _while_embedding(service, queries, held)
                held += BUSY_IMPORT
            service.stop()
    header = ["Messages", "Search p50, ms", "Search p95, ms", "Resident, MiB", "Import, messages/s", "Cold start, s"]
    growth = [[*row, f"{row[2] / rows[0][2]:.1f}×"] for row in rows]
    method = f"One run on {report.machine()}, with {options.queries} searches a figure. The vectors are synthesised."
    text = report.table([*header, f"p95 against {rows[0][0]:,}"], growth)
    report.write_section("scale", f"{text}\n\n{method}\n\n{busy}", options.page)


def _import_without_embedding(service: Service, start: int, stop: int) -> float:
    """Messages a second until searchable by keyword, making the messages included."""
    service.settings = {"embedding_model": "off"}
    service.start()
    taken = seconds(service.load, PROJECT, synthetic.turns(start, stop)) + seconds(service.search, PROJECT, "cache")
    service.settle()
    service.stop()
    service.settings = {}
    return (stop - start) / taken


def synthesise_vectors(service: Service, real: np.ndarray) -> None:
    """Embedding a million messages takes hours, so each gets a noisy blend of two real vectors instead."""
    chance = np.random.default_rng(0)
    app = open_app(Home(service.home))
    with app.db.read() as connection:
        project, last = connection.execute(select(passages.c.project_id, func.max(passages.c.id))).one()
    for first in range(0, last + 1, 50_000):
        with app.db.write() as connection:
            lacking = ~select(vectors).where(vectors.c.passage_id == passages.c.id).exists()
            ids = connection.scalars(
                select(passages.c.id).where(passages.c.id.between(first, first + 49_999), lacking)
            ).all()
            if not ids:
                continue
            main, other = real[chance.integers(len(real), size=(2, len(ids)))]
            blends = quantize(main + other / 2 + chance.standard_normal(main.shape, np.float32) / 40)
            stamp = {"project_id": project, "model": DEFAULT_MODEL, "revision": raise_revision(connection, project)}
            rows = [{"passage_id": id, "data": blend.tobytes(), **stamp} for id, blend in zip(ids, blends, strict=True)]
            connection.execute(vectors.insert(), rows)
    app.close()


def _while_embedding(service: Service, queries: list[str], held: int) -> str:
    search = partial(service.search, PROJECT)
    idle = percentile(latencies(search, queries, GAP_SECONDS), 95)
    service.load(PROJECT, synthetic.turns(held, held + BUSY_IMPORT))
    taken = latencies(search, queries, GAP_SECONDS)
    busy = percentile(taken, 95)
    if not service.call("status")["pending"]:
        raise RuntimeError("The import was embedded before the searches ended. Ask for fewer --queries.")
    return (
        f"While {BUSY_IMPORT:,} more messages in the project of {held:,} are really being embedded, ten searches a "
        f"second take {busy:.1f} ms at p95, against {idle:.1f} ms when idle ({busy / idle:.1f}×). "
        f"The first of them, which also indexes what is left of the import, takes {taken[0]:,.0f} ms."
    )
