from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, func, select

from remora import clock
from remora.app import App
from remora.archive.tables import messages
from remora.errors import NotFound
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.finding import visible_projects
from remora.recall.record import Outcome, RecallLog
from remora.recall.record_tables import recall_marks, recalls
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import put

Verdict = Literal["helpful", "wrong", "none"]

_SHOWN_CHARS = 400
# A host may send the message a moment before or after it asks for recall.
_SAME_TURN = 5 * clock.SECOND


class Injected(Model):
    id: str
    kind: str | None
    text: str | None = Field(description="Null once it is forgotten.")
    score: float
    signals: dict[str, float] = Field(description="The parts of the score.")
    verdict: Verdict


class RecallView(Model):
    id: str
    session: str
    time: datetime
    took_ms: float
    outcome: Outcome
    prompt: str | None = Field(description="The user's message, if the conversation was kept.")
    injected: list[Injected]


class RecallsRequest(InProject):
    session: Name | None = Field(None, description="Only this conversation's.")
    limit: int = Field(20, ge=1, le=200, description="The most to list.")
    offset: int = Field(0, ge=0, le=10_000, description="How many to pass over.")


class RecallsReply(Reply):
    recalls: list[RecallView]
    more: bool

    def render(self) -> str:
        lines = []
        for each in self.recalls:
            lines.append(f"{each.id} {each.time:%Y-%m-%d %H:%M} {each.outcome}, {each.took_ms:.0f} ms")
            lines += [f"  > {one_line(each.prompt)}"] if each.prompt else []
            lines += [f"  - [{it.id} {it.score:.2f}] {one_line(it.text or '(forgotten)')}" for it in each.injected]
        return "\n".join(lines) or "Nothing was recalled yet."


def latest_recalls(app: App, project: str, session: str | None, count: int) -> list[Mapping[Any, Any]]:
    waiting = app.part(RecallLog).unsaved()
    rows: dict[str, Mapping[Any, Any]] = {
        row["id"]: row for row in waiting if row["project_id"] == project and session in (None, row["session"])
    }
    query = select(recalls).where(recalls.c.project_id == project, *([recalls.c.session == session] if session else []))
    with app.db.read() as connection:
        rows |= {row.id: row for row in connection.execute(query.order_by(recalls.c.id.desc()).limit(count)).mappings()}
    return [rows[id_] for id_ in sorted(rows, reverse=True)[:count]]


@operation(command="recalled list", people="read")
def list_recalls(call: Call, request: RecallsRequest) -> RecallsReply:
    """List the latest turns: what was injected, why, and how long it took."""
    projects, zone, end = visible_projects(call.app, request), zone_of(request.zone), request.offset + request.limit
    rows = latest_recalls(call.app, projects[0], request.session, end + 1)
    page = rows[request.offset : end]
    with call.app.db.read() as connection:
        prompts = {row["id"]: _prompt_of(connection, row) for row in page}
        refs = {entry["id"] for row in page for entry in row["entries"]}
        shown = select(*passages.c["ref", "kind", "text"]).where(
            passages.c.project_id.in_(projects),
            passages.c.ref.in_({*refs, *prompts.values()} - {None}),
            passages.c.part == 0,
            passages.c.state.in_(("live", "archived")),
        )
        found = {row.ref: (row.kind, row.text[:_SHOWN_CHARS]) for row in connection.execute(shown)}
        marks = select(recall_marks).where(recall_marks.c.project_id == projects[0], recall_marks.c.ref.in_(refs))
        verdicts = {(mark.recall, mark.ref): mark.verdict for mark in connection.execute(marks)}

    def injected(recall: str, entry: dict[str, Any]) -> Injected:
        kind, text = found.get(entry["id"], (None, None))
        return Injected(**entry, kind=kind, text=text, verdict=verdicts.get((recall, entry["id"]), "none"))

    views = [
        RecallView(
            id=row["id"],
            session=row["session"],
            time=clock.to_datetime(row["time"], zone),
            took_ms=round(row["took_ms"], 1),
            outcome=row["outcome"],
            prompt=found.get(prompts[row["id"]], (None, None))[1],
            injected=[injected(row["id"], entry) for entry in row["entries"]],
        )
        for row in page
    ]
    return RecallsReply(recalls=views, more=len(rows) > end)


def _prompt_of(connection: Connection, recall: Mapping[Any, Any]) -> str | None:
    time = recall["time"]
    query = select(messages.c.id).where(
        messages.c.project_id == recall["project_id"],
        messages.c.session == recall["session"],
        messages.c.time.between(time - _SAME_TURN, time + _SAME_TURN),
        messages.c.role == "user",
    )
    nearest: str | None = connection.scalar(query.order_by(func.abs(messages.c.time - time)).limit(1))
    return nearest


class MarkRequest(InProject):
    recall: Name = Field(description="The recall's id.")
    id: Name = Field(description="The id of what it injected.")
    verdict: Verdict = Field(description="`none` takes a mark back.")


class Marked(Reply):
    verdict: Verdict


@operation(command="recalled mark", arguments=("recall", "id", "verdict"), people="read")
def mark_recall(call: Call, request: MarkRequest) -> Marked:
    """Say that an injected memory helped or was wrong. A wrong one then needs a closer match to be injected."""
    project = visible_projects(call.app, request)[0]
    with call.app.db.write() as connection:
        query = select(recalls.c.entries).where(recalls.c.id == request.recall, recalls.c.project_id == project)
        scores = {entry["id"]: entry["score"] for entry in connection.scalar(query) or []}
        if request.id not in scores:
            raise NotFound(f"No recall {request.recall!r} here injected {request.id!r}.")
        key = {"project_id": project, "ref": request.id, "recall": request.recall}
        put(connection, recall_marks, **key, verdict=request.verdict, score=scores[request.id], time=clock.now())
        record(connection, project, call.actor, f"mark {request.verdict}", request.recall)
    return Marked(verdict=request.verdict)
