from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import select

from remora import __version__, clock
from remora.health.probe import write_and_recall
from remora.jobs import queue
from remora.operation import Call, FromHost, Reply, Request, Tool, operation
from remora.search.embedding import Embeddings
from remora.store.tables import audit


class StatusReply(Reply):
    version: str
    pending: int = Field(description="Jobs that can run now or are running.")
    embedding: Literal["ready", "loading", "failed", "off"]
    embedding_detail: str | None
    activity: str | None
    last_capture: datetime | None
    last_error: str | None


@operation(command="status", tool=Tool("remora_status", "Whether memory works: last capture, backlog, errors.", ()))
def status(call: Call, request: FromHost) -> StatusReply:
    """Say whether memory works, and what it is busy with."""
    app = call.app
    embeddings = app.part(Embeddings)
    state = embeddings.state
    with app.db.read() as connection:
        pending, failures = queue.pending(connection), queue.failures(connection)
        last = connection.scalar(
            select(audit.c.time).where(audit.c.action == "capture").order_by(audit.c.id.desc()).limit(1)
        )
    return StatusReply(
        version=__version__,
        pending=pending,
        embedding=state,
        embedding_detail=embeddings.detail or None,
        activity="; ".join(app.activity.values()) or None,
        last_capture=None if last is None else clock.to_datetime(last),
        last_error="; ".join(f"{kind}: {error}" for kind, error in failures.items()) or None,
    )


class ProbeReply(Reply):
    ok: bool


@operation()
def probe(call: Call, request: Request) -> ProbeReply:
    """Write a message, recall it and remove it again."""
    return ProbeReply(ok=write_and_recall(call.app))
