from datetime import datetime
from typing import Literal

from pydantic import Field

from remora import __version__, clock
from remora.dreaming.progress import last_consolidation
from remora.errors import Forbidden
from remora.health.doctor import Report, examine, examine_for_person
from remora.health.failures import Failures
from remora.health.findings import counted
from remora.health.probe import write_and_recall
from remora.health.repair import repair
from remora.health.work_checks import last_capture
from remora.jobs import queue
from remora.llm import chosen
from remora.llm.operations import ModelStatus, model_status
from remora.operation import Call, FromHost, Reply, Request, Tool, operation
from remora.projects.finding import existing_project
from remora.reasoning.extraction.backlog import progress
from remora.repository.progress import progress_of
from remora.search.embedding import Embeddings


class StatusReply(Reply):
    version: str
    server: str | None = Field(None, description="The team's server that memory is on, and whether it answers.")
    waiting: int | None = Field(None, description="Writes that the server has yet to get.")
    rejected: int | None = Field(None, description="Writes that the server turned down. `outbox` lists them.")
    offer: str | None = Field(None, description="A project on the server that this folder could be linked to.")
    pending: int = Field(description="Jobs that can run now or are running.")
    embedding: Literal["ready", "loading", "failed", "off"]
    embedding_detail: str | None
    activity: str | None
    repository: str | None = Field(description="How far the workspace's repository has been read.")
    last_capture: datetime | None
    model: ModelStatus
    last_extraction: datetime | None
    awaiting_extraction: int | None = Field(description="Messages.")
    last_consolidation: datetime | None
    last_error: str | None = Field(description="Of each job and request that has not succeeded since.")


@operation(command="status", hosts=True, while_locked=True, people="any")
def status(call: Call, request: FromHost) -> StatusReply:
    """Say in short whether memory works, and what it is busy with."""
    app = call.app
    embeddings = app.part(Embeddings)
    state = embeddings.state
    if call.person:
        return _for_a_person(call, state)
    with app.db.read() as connection:
        failures, last, extraction = queue.failures(connection), last_capture(connection), progress(connection)
        dreamt = last_consolidation(connection)
    failures |= {name: failure.cause for name, failure in app.part(Failures).standing().items()}
    if failures and (call.by_agent or call.locked):
        failures = dict.fromkeys(failures, "failed")
    model = model_status(call, Request())
    if model.last_error:
        failures["model"] = model.last_error
    if extraction.failed:
        failures["extraction"] = f"failed on {counted(extraction.failed, 'message')}"
    reply = StatusReply(
        version=__version__,
        # The job that waits for a model can trail a change of settings.
        pending=max(queue.pending(app), int(state == "loading")),
        embedding=state,
        embedding_detail=embeddings.detail or None,
        activity="; ".join(app.activity.values()) or None,
        repository=progress_of(app, existing_project(app, request.workspace)) if request.workspace else None,
        last_capture=None if last is None else clock.to_datetime(last),
        model=model,
        last_extraction=None if extraction.last is None else clock.to_datetime(extraction.last),
        awaiting_extraction=extraction.waiting if chosen(app) else None,
        last_consolidation=None if dreamt is None else clock.to_datetime(dreamt),
        last_error="; ".join(f"{name}: {cause}" for name, cause in failures.items()) or None,
    )
    return _with_the_server(call, request, reply) if app.login else reply


def _with_the_server(call: Call, request: FromHost, own: StatusReply) -> StatusReply:
    """What concerns the memory is the server's to say."""
    from remora.remote.standing import standing_of

    standing = standing_of(call.app, existing_project(call.app, request.workspace) if request.workspace else None)
    if standing is None:
        return own
    theirs, away = standing.theirs, standing.away
    told = own.model_dump(include={"version", "activity", "repository", "last_error"}) | {
        "server": f"{standing.url} as {standing.person}" + (f". {away}" if away else ""),
        "last_capture": standing.last_capture and clock.to_datetime(standing.last_capture),
        "waiting": standing.waiting,
        "rejected": standing.rejected,
        "offer": standing.offer.text() if standing.offer and not call.by_agent else None,
        "pending": own.pending + theirs.get("pending", 0) + (0 if away else standing.waiting),
        "embedding": theirs.get("embedding", "off"),
        "model": theirs.get("model", own.model),
    }
    return StatusReply.model_validate(dict.fromkeys(StatusReply.model_fields) | told, extra="ignore")


def _for_a_person(call: Call, state: Literal["ready", "loading", "failed", "off"]) -> StatusReply:
    """The server's counts and errors are about everyone's work."""
    from remora.people.waiting import pending_for

    model = dict.fromkeys(ModelStatus.model_fields) | {"tokens_today": 0, "daily_tokens": 0}
    known = {
        "version": __version__,
        "pending": max(pending_for(call.app, str(call.person)), int(state == "loading")),
        "embedding": state,
        "model": model | {"provider": call.app.settings.llm},
    }
    return StatusReply.model_validate(dict.fromkeys(StatusReply.model_fields) | known)


class DoctorRequest(FromHost):
    fix: bool = Field(False, description="First remove orphans, retry what failed and rebuild the indexes.")


@operation(
    command="doctor",
    tool=Tool("remora_status", "Check whether memory works, and what to do if not.", ()),
    while_locked=True,
    people="any",
)
def doctor(call: Call, request: DoctorRequest) -> Report:
    """Check that everything works, and say what to do about what does not."""
    if call.person:
        if request.fix:
            raise Forbidden("Only the server's owner can mend it.")
        return examine_for_person(call)
    return examine(call, request, repair(call.app) if request.fix else [])


class ProbeReply(Reply):
    ok: bool


@operation(while_locked=True)
def probe(call: Call, request: Request) -> ProbeReply:
    """Write a message, recall it and remove it again."""
    return ProbeReply(ok=write_and_recall(call.app))
