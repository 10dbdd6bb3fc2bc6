"""The background work that one person is waiting for."""

from sqlalchemy import ColumnElement, func, select

from remora import clock
from remora.app import App
from remora.jobs.queue import KINDS
from remora.jobs.tables import jobs
from remora.projects.people_tables import grants
from remora.projects.scopes import scope_of
from remora.reasoning.extraction import backlog
from remora.reasoning.extraction.tables import extractions


def pending_for(app: App, person: str) -> int:
    """Jobs on their scopes and their teams' that can run now. Extraction is one job for everybody."""

    def theirs(scope: ColumnElement[str]) -> ColumnElement[bool]:
        teams = select(grants.c.team).filter_by(person=person)
        return scope.endswith(scope_of("", person), autoescape=True) | scope.in_(teams)

    unread = select(extractions.c.ref).where(backlog.OPEN, theirs(extractions.c.project_id)).exists()
    due = select(jobs.c.kind, func.count()).where(jobs.c.run_at <= clock.now()).group_by(jobs.c.kind)
    with app.db.read() as connection:
        counts = connection.execute(due.where(theirs(jobs.c.key) | ((jobs.c.kind == backlog.JOB) & unread))).all()
    return sum(count for kind, count in counts if kind in KINDS and KINDS[kind].ready(app))
