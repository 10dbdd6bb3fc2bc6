"""The figures of the overview: hosts, activity, the queue and the logs."""

from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, func, select

from remora import __version__, clock
from remora.archive.tables import messages, sessions
from remora.errors import NotFound
from remora.facts.tables import facts
from remora.health.failures import Failures
from remora.health.host_checks import present_hosts
from remora.jobs import queue
from remora.jobs.tables import jobs
from remora.operation import Call, InProject, Model, Name, Reply, Request, operation
from remora.projects.finding import visible_projects
from remora.screening.secrets import redact
from remora.search.moments import now_for
from remora.store.audit import WHOLE_HOME, record

_TAIL_BYTES = 64_000


class Place(Model):
    place: str
    state: Literal["working", "unseen", "drifted", "broken", "unmounted"]
    version: str | None = Field(description="Of what is installed there.")
    loaded: str | None = Field(description="The version that the host loaded last.")
    loaded_at: datetime | None
    problem: str | None


class HostView(Model):
    title: str
    places: list[Place]


class HostsReply(Reply):
    version: str
    hosts: list[HostView]


@operation()
def list_hosts(call: Call, request: Request) -> HostsReply:
    """Say of each host whether Remora is really mounted in it, and in which version."""
    present, seen = present_hosts(call.app)
    views = []
    for host in present:
        places = []
        for mount in host.inspect():
            last = seen.get((host.name, mount.place))
            states = {
                "unmounted": not mount.mounted,
                "drifted": {mount.version, last and last.version} - {None, __version__},
                "broken": mount.problem,
                "working": last,
            }
            place = {
                "place": mount.place,
                "state": next((state for state, holds in states.items() if holds), "unseen"),
                "version": mount.version,
                "loaded": last and last.version,
                "loaded_at": last and clock.to_datetime(last.time),
                "problem": mount.problem,
            }
            places.append(Place.model_validate(place))
        views.append(HostView(title=host.title, places=places))
    return HostsReply(version=__version__, hosts=views)


class ActivityRequest(InProject):
    days: int = Field(30, ge=1, le=366, description="How many, ending today.")


class Day(Model):
    day: date
    messages: int
    facts: int


class ActivityReply(Reply):
    days: list[Day]


@operation(people="read")
def activity(call: Call, request: ActivityRequest) -> ActivityReply:
    """Count a project's messages and new facts by day."""
    project, now = visible_projects(call.app, request)[0], now_for(request)
    first = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=request.days - 1)
    # Counted back from today's midnight, so that a change of the clocks cannot shift today.
    start = clock.to_millis(first + timedelta(days=request.days - 1)) - (request.days - 1) * clock.DAY
    active = select(sessions.c.id).where(
        sessions.c.project_id == project, sessions.c.updated_at >= start, ~sessions.c.hidden
    )
    with call.app.db.read() as connection:
        said = _by_day(
            connection, messages.c.time, start, messages.c.project_id == project, messages.c.session.in_(active)
        )
        learnt = _by_day(connection, facts.c.recorded_at, start, facts.c.project_id == project, ~facts.c.hidden)
    return ActivityReply(
        days=[
            Day(day=first.date() + timedelta(days=number), messages=said.get(number, 0), facts=learnt.get(number, 0))
            for number in range(request.days)
        ]
    )


def _by_day(
    connection: Connection, time: ColumnElement[int], start: int, *where: ColumnElement[bool]
) -> dict[int, int]:
    day = ((time - start) // clock.DAY).label("day")
    rows = connection.execute(select(day, func.count()).where(time >= start, *where).group_by(day))
    return {row[0]: row[1] for row in rows}


class FailedJob(Model):
    kind: str
    key: str
    attempts: int
    error: str
    next_try: datetime | None = Field(description="Null once it has given up.")


class FailedRequest(Model):
    operation: str
    count: int
    time: datetime
    cause: str


class JobsReply(Reply):
    due: dict[str, int] = Field(description="Jobs that can run now or are running, by kind.")
    held: dict[str, int] = Field(description="Jobs that wait for something, such as a language model.")
    failed: list[FailedJob]
    failed_requests: list[FailedRequest]

    def render(self) -> str:
        lines = [f"{kind}: {count} due" for kind, count in self.due.items()]
        lines += [f"{kind}: {count} held" for kind, count in self.held.items()]
        lines += [f"{each.kind} {each.key} failed: {each.error}" for each in self.failed]
        return "\n".join(lines) or "Nothing is queued."


@operation(command="job list")
def list_jobs(call: Call, request: Request) -> JobsReply:
    """List the background work that is queued or has failed."""
    app = call.app
    own = queue.for_this_node(app.db.node)
    with app.db.read() as connection:
        waiting = select(jobs.c.kind, func.count()).where(jobs.c.run_at <= clock.now()).group_by(jobs.c.kind)
        counts = {row[0]: row[1] for row in connection.execute(waiting.where(own))}
        failed = connection.execute(select(jobs).where(own, jobs.c.error.is_not(None))).all()
    ready = {kind for kind in counts if kind in queue.KINDS and queue.KINDS[kind].ready(app)}
    return JobsReply(
        due={kind: count for kind, count in counts.items() if kind in ready},
        held={kind: count for kind, count in counts.items() if kind not in ready},
        failed=[
            FailedJob(
                kind=row.kind,
                key=row.key,
                attempts=row.attempts,
                error=redact(row.error),
                next_try=None if row.run_at is None else clock.to_datetime(row.run_at),
            )
            for row in failed
        ],
        failed_requests=[
            FailedRequest(operation=name, count=each.count, time=clock.to_datetime(each.time), cause=each.cause)
            for name, each in app.part(Failures).standing().items()
        ],
    )


class RetryRequest(Request):
    kind: Name = Field(description="As `remora job list` shows it.")
    key: Name | None = Field(None, description="Only the job with this key.")


class Retried(Reply):
    retried: int


@operation(command="job retry", arguments=("kind", "key"))
def retry_job(call: Call, request: RetryRequest) -> Retried:
    """Run failed jobs again now."""
    chosen = [
        jobs.c.kind == request.kind,
        jobs.c.error.is_not(None),
        *([jobs.c.key == request.key] if request.key else []),
    ]
    with call.app.db.write() as connection:
        again = jobs.update().where(*chosen).values(run_at=clock.now(), attempts=0, error=None)
        if not (count := connection.execute(again).rowcount):
            raise NotFound(f"No job {request.kind!r} has failed.")
        record(connection, WHOLE_HOME, call.actor, f"retry {request.kind}", count=count)
    queue.wake()
    return Retried(retried=count)


class LogRequest(Request):
    log: Literal["service", "start"] = Field(
        "service", description="The service's log, or what its last start printed."
    )
    lines: int = Field(100, ge=1, le=1000, description="The most to show.")


class LogReply(Reply):
    path: str
    lines: list[str]

    def render(self) -> str:
        return "\n".join(self.lines) or f"{self.path} is empty."


@operation(command="log")
def log_tail(call: Call, request: LogRequest) -> LogReply:
    """Show the end of a log, less any secrets."""
    file = call.app.home.log if request.log == "service" else call.app.home.log.with_name("start.log")
    if not file.exists():
        return LogReply(path=str(file), lines=[])
    with file.open("rb") as stream:
        start = stream.seek(max(file.stat().st_size - _TAIL_BYTES, 0))
        # The first line may be cut, and with it the label that gives a secret away.
        lines = stream.read().decode("utf-8", "replace").splitlines()[bool(start) :]
    return LogReply(path=str(file), lines=redact("\n".join(lines[-request.lines :])).splitlines())
