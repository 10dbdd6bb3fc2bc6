"""The part of a purge that no transaction covers: snapshots, indexes, logs and the database's own files."""

import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.app import App
from remora.graph.traces import drop_traces
from remora.jobs.queue import enqueue
from remora.jobs.tables import jobs
from remora.projects.exclusions import WHOLE_PROJECT, excluded, purged_until
from remora.projects.finding import all_projects
from remora.projects.scopes import is_served
from remora.projects.things import Ref
from remora.safekeeping.markers import carry_markers, obey_markers, pairs_between
from remora.safekeeping.other_nodes import announce, note_met, unmet_floors
from remora.safekeeping.purging import clear_project, purge
from remora.safekeeping.reach import Reach
from remora.safekeeping.snapshotting import handling_snapshots
from remora.safekeeping.spare_markers import save_markers
from remora.search.searcher import Searcher
from remora.store.audit import WHOLE_HOME, record
from remora.store.migrate import NewerFormat
from remora.store.scratch import scratch
from remora.store.snapshots import Snapshot, remove_drafts, save_snapshot, snapshots_in

SET_ASIDE = "set-aside"
DISCARD = "discard backup"
PATIENCE_SECONDS = 5.0
# A log's entries and the places in its stack traces, without the exceptions' messages.
_OWN_WORDS = re.compile(
    rb'(?m)^(?:[\d-]{10} [\d:,]{12} [A-Z]+ remora[\w.]*: .*|  File "[^"\n]*\.py", line \d+, in [\w<>]+\r?)\n'
)


@dataclass
class Scrubbed:
    complete: bool = True
    """False while the database's files wait for a job: on a server, or while a reader keeps the old rows."""
    discarded: list[str] = field(default_factory=list)
    """Copies that could not be read, and so could not be cleared of the text."""
    hourly: bool = False


def scrub(app: App, cause: str = "", reach: Reach | None = None) -> Scrubbed:
    """Clear purged text out of the files. A purge calls this itself; its job is there in case of a crash."""
    with handling_snapshots:
        if not (due := _due(app, "scrub")) and reach is None:
            return _compacted(app, follow_purges(app))
        save_markers(app.db)
        projects = {each.key.removesuffix(WHOLE_PROJECT) for each in due}
        if app.db.shared:
            with app.db.write() as connection:
                announce(connection, projects)
            discarded = follow_purges(app, cause, reach)
        else:
            whole = [each.key.removesuffix(WHOLE_PROJECT) for each in due if each.key.endswith(WHOLE_PROJECT)]
            discarded = _clear_home(app, projects, whole, cause, reach)
        with app.db.write() as connection:
            connection.execute(jobs.update().where(jobs.c.error.is_not(None)).values(error=None))
            drop_traces(connection, projects)
            _finish(connection, due)
            # Another node's job may have taken the request.
            if _for_people(projects | {reach.project} if reach else projects):
                next_hour = (clock.now() // clock.HOUR + 1) * clock.HOUR
                enqueue(connection, "compact", str(next_hour), at=next_hour)
            else:
                enqueue(connection, "compact")
            for project in projects:
                enqueue(connection, "reindex", project)
        return _compacted(app, discarded)


def _compacted(app: App, discarded: list[str]) -> Scrubbed:
    """A request that has an hour for its key is left to the job."""
    keys = {each.key for each in _due(app, "compact")}
    hourly = bool(keys) and "" not in keys
    return Scrubbed(not hourly and compact(app), discarded, hourly)


def follow_purges(app: App, cause: str = "", reach: Reach | None = None) -> list[str]:
    """Clear this home of what was purged through any node of a shared database."""
    with handling_snapshots:
        if not (app.db.shared and (unmet := unmet_floors(app))):
            return []
        with app.db.read() as connection:
            whole = [project for project in unmet if excluded(connection, project, [WHOLE_PROJECT])]
        discarded = _clear_home(app, unmet, whole, cause, reach)
        note_met(app, unmet)
        return discarded


def _clear_home(app: App, projects: Collection[str], whole: list[str], cause: str, reach: Reach | None) -> list[str]:
    """Returns the copies that had to be discarded."""
    for project in projects:
        app.part(Searcher).drop(project)
    snapshots = snapshots_in(app.home.snapshots)
    discarded = [each.id for each in snapshots if not _scrub_snapshot(app, each, whole, cause, reach)]
    remove_drafts(app.home.snapshots)
    for folder in sorted((app.home.root / SET_ASIDE).glob("*")):
        _note_discard(app, f"{SET_ASIDE}/{folder.name}")
        shutil.rmtree(folder)
        discarded.append(str(folder))
    # An error's message can quote whatever was being worked on.
    for file in app.home.log.parent.glob("*"):
        file.write_bytes(b"".join(_OWN_WORDS.findall(file.read_bytes())) if _for_people(projects) else b"")
    return discarded


def _for_people(projects: Collection[str]) -> bool:
    """Then it was anybody's purge, which may neither stall the server nor erase its log."""
    return bool(projects) and all(map(is_served, projects))


def compact(app: App) -> bool:
    with handling_snapshots:
        if due := _due(app, "compact"):
            if not app.db.scrub(PATIENCE_SECONDS):
                return False
            with app.db.write() as connection:
                _finish(connection, due)
    return True


def _scrub_snapshot(app: App, snapshot: Snapshot, whole: list[str], cause: str, reach: Reach | None) -> bool:
    """Whether it could be kept. It is written again only if it held something."""
    if not snapshot.file.exists():
        return True
    try:
        if snapshot.intact():
            with scratch(snapshot.file) as copy:
                copy.execute(jobs.delete())
                with app.db.read() as live:
                    _purge_copy(live, copy, whole, cause, reach)
                if purged := copy.scalars(select(jobs.c.key).filter_by(kind="scrub")).all():
                    drop_traces(copy, (key.removesuffix(WHOLE_PROJECT) for key in purged))
                    copy.execute(jobs.delete())
                    save_snapshot(copy, app.home.snapshots, snapshot.id)
            return True
    except NewerFormat:
        pass
    _note_discard(app, snapshot.id)
    snapshot.file.unlink()
    return False


def _note_discard(app: App, name: str) -> None:
    """For doctor, since retention has no reply to say it in."""
    with app.db.write() as connection:
        record(connection, WHOLE_HOME, "service", DISCARD, name)


def _purge_copy(live: Connection, copy: Connection, whole: list[str], cause: str, reach: Reach | None) -> None:
    for own, other in pairs_between(live, copy):
        if own in whole:
            clear_project(copy, other, purged_until(live, own))
        # The snapshot may be older than the thing, and still hold a message that said it.
        if reach and own == reach.project and reach.statements:
            things = {Ref(other if each.project == own else each.project, each.id) for each in reach.things}
            purge(copy, cause, replace(reach, project=other, things=things))
    carry_markers(live, copy)
    obey_markers(copy, *all_projects(copy))


def _due(app: App, kind: str) -> Sequence[Row[Any]]:
    with app.db.read() as connection:
        return connection.execute(select(jobs).filter_by(kind=kind)).all()


def _finish(connection: Connection, done: Sequence[Row[Any]]) -> None:
    """One that is under a lease is left to its worker."""
    for each in done:
        connection.execute(jobs.delete().filter_by(kind=each.kind, key=each.key, requests=each.requests, holder=None))
