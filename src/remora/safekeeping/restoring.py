"""Going back to a snapshot. What was forgotten, purged or switched off since stays so."""

import shutil
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from remora import clock
from remora.app import App
from remora.home import Home
from remora.jobs.queue import KINDS as JOB_KINDS
from remora.jobs.queue import enqueue, wake
from remora.jobs.tables import jobs
from remora.projects.finding import all_projects
from remora.projects.people_tables import people
from remora.projects.tables import revisions
from remora.safekeeping.markers import carry_markers, obey_markers, rows_of
from remora.safekeeping.scrubbing import SET_ASIDE
from remora.safekeeping.snapshotting import handling_snapshots, snapshot_if_changed
from remora.safekeeping.spare_markers import save_markers, spare_markers
from remora.search.searcher import Searcher
from remora.search.tables import passages, vectors
from remora.store.audit import WHOLE_HOME, record
from remora.store.database import Database, as_file, backend_for, insert_missing, put
from remora.store.drafts import drafting
from remora.store.schema import metadata
from remora.store.scratch import scratch
from remora.store.snapshots import Snapshot, find_snapshot
from remora.store.tables import audit


def restore(app: App, id_: str, actor: str) -> tuple[Snapshot, Snapshot | None]:
    """The snapshot that was restored, and the one that holds what it replaced."""
    with handling_snapshots:
        app.db.check()
        snapshot = find_snapshot(app.home.snapshots, id_)
        # Copied first, since the next snapshot may rotate it away.
        with scratch(snapshot.file) as copy, app.db.writers_held():
            before = snapshot_if_changed(app, "before-restore", actor)
            with app.db.read() as live:
                projects = {*all_projects(live), *all_projects(copy)}
                carry_markers(live, copy)
                _keep_this_machine(live, copy)
            _prepare(app.home, copy, snapshot, actor)
            app.db.replace_with(copy)
        for project in projects:
            app.part(Searcher).drop(project)
        save_markers(app.db)
    wake()
    return snapshot, before


def restore_unopenable(home: Home, url: str | None, id_: str) -> tuple[Snapshot, Path]:
    """For when no service can run. Returns the snapshot, and the folder that now holds the old database."""
    path, snapshot = as_file(backend_for(home, url)).file, find_snapshot(home.snapshots, id_)
    with scratch(snapshot.file) as copy, drafting(path) as draft:
        copy.execute(jobs.delete())
        # What has been revoked or taken back since is no longer known.
        for table in metadata.tables.values():
            if table.info.get("access") and table is not people:
                copy.execute(table.delete())
        _prepare(home, copy, snapshot, "owner")
        # Built beside its place, so that neither a kill nor a full disk leaves an empty database there.
        with closing(Database(home, f"sqlite:///{draft}")) as db:
            db.replace_with(copy)
        aside = home.root / SET_ASIDE / f"{clock.to_datetime(clock.now()):%Y%m%d-%H%M%S-%f}"
        aside.mkdir(mode=0o700, parents=True)
        for file in (path.with_name(path.name + end) for end in ("", "-wal", "-shm")):
            if file.exists():
                shutil.move(file, aside)
        shutil.rmtree(home.index, ignore_errors=True)
        draft.replace(path)
    return snapshot, aside


def _keep_this_machine(live: Connection, copy: Connection) -> None:
    """The audit, what describes this machine, and who may see what are not turned back."""
    for batch in live.execute(select(audit)).mappings().partitions(5000):
        insert_missing(copy, audit, [dict(row) for row in batch])
    for table in metadata.tables.values():
        # A local table of a project describes its rows, and so goes back with them.
        of_machine = table.info.get("local") and "project_id" not in table.c and table is not revisions
        if of_machine or table.info.get("access"):
            copy.execute(table.delete())
            insert_missing(copy, table, rows_of(live, select(table)))
    # Everything counts as changed, for whatever follows a project's revision.
    newest = max([0, *(each for side in (live, copy) for each in side.scalars(select(revisions.c.revision)))]) + 1
    for project in {*all_projects(live), *all_projects(copy)}:
        put(copy, revisions, project=project, revision=newest)
    for table in (passages, vectors):
        copy.execute(table.update().values(revision=newest))


def _prepare(home: Home, copy: Connection, snapshot: Snapshot, actor: str) -> None:
    with spare_markers(home) as spare:
        carry_markers(spare, copy)
    obey_markers(copy, *all_projects(copy))
    # What was said since the snapshot comes back from the hosts' archives.
    for table in metadata.tables.values():
        if table.info.get("read_positions"):
            copy.execute(table.delete())
    for kind in (name for name, kind in JOB_KINDS.items() if kind.at_start):
        enqueue(copy, kind)
    for project in all_projects(copy):
        enqueue(copy, "reindex", project)
        enqueue(copy, "embed", project)
    record(copy, WHOLE_HOME, actor, "restore", snapshot.id)
