"""Consolidation when a project has gone quiet. A look at a project that has not changed reads one number."""

import math
from dataclasses import dataclass
from functools import partial

from sqlalchemy import func, select

from remora import clock
from remora.app import App
from remora.dreaming.consolidating import Dream, consolidate
from remora.dreaming.following import follow
from remora.facts.tables import facts
from remora.facts.versions import LISTENERS
from remora.jobs.queue import job
from remora.llm import NoModel, available, chosen, chosen_since
from remora.projects.access import is_on
from remora.projects.tables import revisions

LISTENERS.append(follow)

QUIET_SECONDS = 300


@dataclass
class _Look:
    revision: int
    next_run: float


class _Looks(dict[str, _Look]):
    def __init__(self, _: App) -> None:
        super().__init__()


# A node with no model leaves it to one that has.
@job("dream", at_start=True, ready=lambda app: chosen(app) or not app.db.shared)
def dream_when_idle(app: App, _: str) -> float:
    if (since := chosen_since(app)) is None:
        return QUIET_SECONDS
    with app.db.read() as connection:
        current = connection.execute(select(revisions.c.project, revisions.c.revision)).all()
    looks = app.part(_Looks)
    for project, revision in current:
        look, allowed = looks.get(project), partial(_switched_on, app, project)
        if look is None or look.revision != revision:
            looks[project] = _Look(revision, clock.now() + QUIET_SECONDS * clock.SECOND // 2)
        elif look.next_run <= clock.now() and allowed() and available(app):
            began = clock.now()
            try:
                consolidate(app, project, Dream(), since=since, allowed=allowed)
            except NoModel:
                break
            look.next_run = _next_change(app, project, began)
    return QUIET_SECONDS


def _switched_on(app: App, project: str) -> bool:
    return is_on(app, "capture", project, None) and is_on(app, "recall", project, None)


def _next_change(app: App, project: str, after: int) -> float:
    """Facts begin and end by the clock too, with no write."""
    with app.db.read() as connection:
        times = [
            connection.scalar(select(func.min(edge)).where(facts.c.project_id == project, edge > after))
            for edge in (facts.c.valid_from, facts.c.valid_to)
        ]
    return min((float(time) for time in times if time is not None), default=math.inf)
