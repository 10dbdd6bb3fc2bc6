"""Finishing purges, retention and the daily snapshot."""

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.archive.tables import sessions
from remora.jobs.leaps import clock_in_doubt
from remora.jobs.queue import CHORES, job
from remora.projects.things import KINDS, Ref
from remora.safekeeping.purging import remove
from remora.safekeeping.scrubbing import compact, follow_purges, scrub
from remora.safekeeping.snapshotting import snapshot_if_changed
from remora.search.searcher import Searcher
from remora.store.audit import record
from remora.store.snapshots import snapshots_in
from remora.store.tables import audit

_HOUR_SECONDS = clock.HOUR / clock.SECOND
_READER_SECONDS = 10

CHORES.append(follow_purges)


@job("scrub")
def scrub_job(app: App, _: str) -> None:
    scrub(app)


@job("compact")
def compact_job(app: App, _: str) -> float | None:
    return None if compact(app) else _READER_SECONDS


@job("reindex", here=True)
def reindex(app: App, project: str) -> None:
    """Drops the index again, since a crash may have come before that was done."""
    app.part(Searcher).drop(project)
    app.part(Searcher).catch_up(project)


@job("retention", at_start=True)
def retention(app: App, _: str) -> float:
    """Old conversations go; the facts that were taken from them stay."""
    if not clock_in_doubt(app.home) and (days := app.settings.retention_days):
        idle = select(sessions).where(sessions.c.updated_at < clock.now() - days * clock.DAY)
        with app.db.write() as connection:
            for row in connection.execute(idle).all():
                remove(connection, [Ref(row.project_id, row.id), *KINDS["session"].parts(connection, row)])
                record(connection, row.project_id, "service", "retention", row.id)
    return 6 * _HOUR_SECONDS


@job("daily snapshot", at_start=True)
def daily_snapshot(app: App, _: str) -> float:
    # Not the time in its id, which stays ahead for good once the clock has been.
    newest = [each.id for each in snapshots_in(app.home.snapshots)[-1:]]
    noted = select(audit.c.time).where(audit.c.action == "snapshot", audit.c.ref.in_(newest))
    with app.db.read() as connection:
        taken = connection.scalar(noted.order_by(audit.c.id.desc()).limit(1))
    if taken is None or not 0 <= clock.now() - taken < clock.DAY:
        snapshot_if_changed(app, "daily")
    return _HOUR_SECONDS
