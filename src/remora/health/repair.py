"""Removes what nothing refers to, and builds the indexes again. Nothing that was said is touched."""

from pathlib import Path

from sqlalchemy import Connection, exists, or_, select

from remora import clock
from remora.app import App
from remora.archive.attachment_tables import attachments
from remora.attachments.intake import JOB as READ_DOCUMENTS
from remora.files import remove
from remora.health.failures import Failures
from remora.health.findings import counted
from remora.health.probe import SCOPE as PROBE
from remora.jobs.queue import enqueue
from remora.jobs.tables import jobs
from remora.projects.finding import all_projects
from remora.projects.things import KINDS, Ref
from remora.safekeeping.mentions import by_project
from remora.search.analysis import fingerprint
from remora.search.passages import erase
from remora.search.searcher import Searcher
from remora.search.tables import passages, vectors
from remora.sources.tables import archives
from remora.store.audit import record
from remora.store.database import batches

_PATIENCE_SECONDS = 5.0
_UNUSED_VECTOR = ~exists().where(passages.c.id == vectors.c.passage_id, passages.c.state != "erased")


def count_orphans(app: App) -> dict[str, int]:
    with app.db.read() as connection:
        counts = {
            "unowned text": len(_unowned_texts(connection)),
            "vector": len(connection.scalars(select(vectors.c.passage_id).where(_UNUSED_VECTOR)).all()),
            "deleted archive's record": len(_deleted_archives(connection)),
            "index folder": len(_stray_indexes(app, connection)),
        }
    return {noun: count for noun, count in counts.items() if count}


def repair(app: App) -> list[str]:
    """Returns what was done."""
    orphans = count_orphans(app)
    with app.db.write() as connection:
        for project, ids in by_project(_unowned_texts(connection)).items():
            erase(connection, project, ids)
        connection.execute(vectors.delete().where(_UNUSED_VECTOR))
        for batch in batches(_deleted_archives(connection)):
            connection.execute(archives.delete().where(archives.c.path.in_(batch)))
        retried = _retry(connection)
        record(connection, "", "owner", "repair", count=sum(orphans.values()))
        projects, stray = all_projects(connection), _stray_indexes(app, connection)
    for folder in stray:
        remove(folder)
    _rebuild(app, projects)
    compacted = app.db.scrub(_PATIENCE_SECONDS)
    failures = app.part(Failures)
    for name in failures.standing():
        failures.clear(name)
    done = [f"Removed {counted(count, noun)}." for noun, count in orphans.items()]
    return [*done, *retried, "Rebuilt the indexes.", *["Compacted the database."] * compacted]


def _unowned_texts(connection: Connection) -> list[Ref]:
    absent = {
        name: ~exists().where(kind.table.c.project_id == passages.c.project_id, kind.table.c.id == passages.c.ref)
        for name, kind in KINDS.items()
    }
    # A page's lines are found as the page, under their own ids.
    absent["page"] &= absent["line"]
    lacking_row = ((passages.c.kind == name) & no_row for name, no_row in absent.items())
    unowned = select(passages.c.project_id, passages.c.ref).where(passages.c.part == 0, or_(*lacking_row))
    return [Ref(*row) for row in connection.execute(unowned)]


def _deleted_archives(connection: Connection) -> list[str]:
    return [path for path in connection.scalars(select(archives.c.path)) if not Path(path).exists()]


def _stray_indexes(app: App, connection: Connection) -> list[Path]:
    used = {f"{fingerprint(project):016x}" for project in (*all_projects(connection), PROBE)}
    return [folder for folder in app.home.index.glob("[0-9a-f]" * 16) if folder.name not in used]


def _retry(connection: Connection) -> list[str]:
    failed = jobs.update().where(jobs.c.error.is_not(None)).values(run_at=clock.now(), attempts=0, error=None)
    unread = attachments.update().where(attachments.c.reading == "absent").values(reading="waiting")
    # An archive that could not be read is otherwise passed over until it changes. A size of -1 is a change.
    skipped = archives.update().where(archives.c.problem.is_not(None)).values(size=-1)
    counts = {
        "failed job": connection.execute(failed).rowcount,
        "unread document": connection.execute(unread).rowcount,
        "skipped archive": connection.execute(skipped).rowcount,
    }
    enqueue(connection, READ_DOCUMENTS)
    enqueue(connection, "catch up")
    return [f"Will try {counted(count, noun)} again." for noun, count in counts.items() if count]


def _rebuild(app: App, projects: list[str]) -> None:
    searcher = app.part(Searcher)
    try:
        for done, project in enumerate(projects):
            app.activity["repair"] = f"Rebuilding indexes: {done} of {len(projects)}"
            searcher.drop(project)
            searcher.catch_up(project)
        # Saves them, and gives up their memory until they are next used.
        searcher.close()
    finally:
        app.activity.pop("repair", None)
