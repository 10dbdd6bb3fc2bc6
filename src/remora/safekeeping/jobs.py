"""The part of a purge that no transaction covers, and retention."""

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.archive.tables import sessions
from remora.jobs.queue import job
from remora.jobs.tables import jobs
from remora.projects.things import KINDS, Ref
from remora.safekeeping.purging import remove
from remora.search.searcher import Searcher
from remora.store.audit import record


def scrub(app: App) -> None:
    """Clear purged text out of the files. A purge calls this itself; its job is there in case of a crash."""
    with app.db.read() as connection:
        due = connection.execute(select(jobs).where(jobs.c.kind == "scrub")).all()
    if not due:
        return
    for each in due:
        app.part(Searcher).drop(each.key)
    app.db.scrub()
    with app.db.write() as connection:
        for each in due:
            connection.execute(
                jobs.delete().where(jobs.c.kind == "scrub", jobs.c.key == each.key, jobs.c.requests == each.requests)
            )


@job("scrub")
def scrub_job(app: App, _: str) -> None:
    scrub(app)


@job("retention", at_start=True)
def retention(app: App, _: str) -> float:
    """Old conversations go; the facts that were taken from them stay."""
    if days := app.settings.retention_days:
        with app.db.write() as connection:
            for row in connection.execute(
                select(sessions).where(sessions.c.updated_at < clock.now() - days * clock.DAY)
            ).all():
                remove(connection, [Ref(row.project_id, row.id), *KINDS["session"].parts(connection, row)])
                record(connection, row.project_id, "service", "retention", row.id)
    return 6 * clock.HOUR / clock.SECOND
