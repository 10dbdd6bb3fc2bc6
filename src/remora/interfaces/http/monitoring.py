"""`/healthz` and `/readyz` for a load balancer, and `/metrics` for Prometheus."""

import asyncio
import math
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate

from sqlalchemy import func, select
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from remora import __version__, clock
from remora.app import App
from remora.errors import RemoraError
from remora.jobs.queue import KINDS, for_this_node
from remora.jobs.tables import jobs
from remora.llm.budget import spent_today
from remora.meters import BOUNDS, Meters, Timings
from remora.search.embedding import Embeddings
from remora.search.searcher import Searcher

# Anyone may ask, so however often they do, the database is asked no more often than this.
_FRESH_SECONDS = 1.0
_PATIENCE_SECONDS = 2.0


class Monitoring:
    """The probes need no token, and say only yes or no. Metrics have a token that opens nothing else."""

    def __init__(self, inner: ASGIApp, app: App) -> None:
        self._inner, self._app = inner, app
        token = app.settings.metrics_token
        self._token = token.get_secret_value() if token else None
        self._check: asyncio.Task[bool] | None = None
        self._checked_at = -math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer: ASGIApp = self._inner
        if (path := scope.get("path")) == "/metrics":
            answer = await self._metrics(Headers(scope=scope).get("authorization", ""))
        elif path in ("/healthz", "/readyz"):
            fine = path == "/healthz" or await self._ready()
            answer = PlainTextResponse("ok\n") if fine else PlainTextResponse("not ready\n", 503)
        await answer(scope, receive, send)

    async def _metrics(self, authorization: str) -> Response:
        if not (self._token and secrets.compare_digest(authorization.encode(), f"Bearer {self._token}".encode())):
            return PlainTextResponse("Send the setting `metrics_token` as `Authorization: Bearer`.\n", 401)
        return Response(await asyncio.to_thread(_metrics, self._app), media_type="text/plain; version=0.0.4")

    async def _ready(self) -> bool:
        if self._check is None or (self._check.done() and time.monotonic() - self._checked_at > _FRESH_SECONDS):
            self._check = asyncio.create_task(asyncio.to_thread(_can_serve, self._app))
            self._checked_at = time.monotonic()
        done, _ = await asyncio.wait([self._check], timeout=_PATIENCE_SECONDS)
        return any(check.result() for check in done)


def _can_serve(app: App) -> bool:
    """While its model loads, a node would rank differently from the others."""
    with suppress(Exception), app.db.read() as connection:
        connection.execute(select(jobs.c.kind).limit(1))
        return app.part(Embeddings).state != "loading"
    return False


def _metrics(app: App) -> str:
    import psutil

    meters, indexes, process = app.part(Meters), app.part(Searcher).indexes, psutil.Process()
    lines = [
        *_family("remora_info", "The release.", {f'version="{__version__}"': 1}),
        *_histogram("remora_operation_seconds", "Time in operations.", "operation", meters.operations),
        *_family("remora_operations_running", "Operations under way.", {"": meters.operations.running}),
        *_histogram("remora_job_seconds", "Time in jobs.", "kind", meters.jobs),
        *_family("remora_indexes_open", "Indexes in memory.", {"": len(indexes.projects())}),
        *_family("remora_index_bytes", "Their estimated memory.", {"": indexes.weight}),
        *_family("remora_embedding_state", "The model's state.", {f'state="{app.part(Embeddings).state}"': 1}),
        *_family("process_resident_memory_bytes", "Resident memory.", {"": process.memory_info().rss}),
        *_family("process_cpu_seconds_total", "Processor time.", {"": time.process_time()}, "counter"),
    ]
    try:
        stored = list(_from_database(app))
    except RemoraError:
        stored = []
    lines += [*stored, *_family("remora_database_up", "Whether the database answers.", {"": int(bool(stored))})]
    return "\n".join(lines) + "\n"


def _from_database(app: App) -> Iterator[str]:
    now = clock.now()
    counts = select(jobs.c.kind, func.count(), func.min(jobs.c.run_at)).where(for_this_node(app.db.node))
    with app.db.read() as connection:
        due = connection.execute(counts.where(jobs.c.run_at <= now).group_by(jobs.c.kind)).all()
        failed = connection.execute(counts.where(jobs.c.error.is_not(None)).group_by(jobs.c.kind)).all()
        spent = spent_today(connection)
    due = [row for row in due if row.kind in KINDS and KINDS[row.kind].ready(app)]
    none = dict.fromkeys(map(_kind, KINDS), 0)
    yield from _family(
        "remora_jobs_due", "Jobs that can run or are running.", none | {_kind(row[0]): row[1] for row in due}
    )
    yield from _family(
        "remora_jobs_failed", "Jobs whose last run failed.", none | {_kind(row[0]): row[1] for row in failed}
    )
    longest = max(((now - row[2]) / clock.SECOND for row in due), default=0)
    yield from _family("remora_job_wait_seconds", "How long the oldest due job has been due.", {"": longest})
    yield from _family("remora_model_tokens_today", "Spent of the day's budget, by all nodes.", {"": spent})


def _kind(name: str) -> str:
    return f'kind="{name}"'


def _family(name: str, about: str, samples: Mapping[str, float], type_: str = "gauge") -> Iterator[str]:
    yield f"# HELP {name} {about}\n# TYPE {name} {type_}"
    yield from (f"{name}{{{labels}}} {value}" if labels else f"{name} {value}" for labels, value in samples.items())


def _histogram(name: str, about: str, label: str, timings: Timings) -> Iterator[str]:
    yield from _family(name, about, {}, "histogram")
    for (what, outcome), series in sorted(timings.read().items()):
        labels = f'{label}="{what}",outcome="{outcome}"'
        for bound, count in zip((*BOUNDS, "+Inf"), accumulate(series.counts), strict=True):
            yield f'{name}_bucket{{{labels},le="{bound}"}} {count}'
        yield f"{name}_sum{{{labels}}} {series.seconds}\n{name}_count{{{labels}}} {sum(series.counts)}"
