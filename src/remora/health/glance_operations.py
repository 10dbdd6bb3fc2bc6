"""What a status bar shows. It is asked for every few seconds, so it is cheap and holds no remembered text."""

from typing import Literal

from pydantic import Field
from sqlalchemy import func, select

from remora import clock
from remora.app import App
from remora.errors import Invalid
from remora.health.failures import Failures
from remora.jobs import queue
from remora.llm.operations import model_status
from remora.login import Login
from remora.operation import Call, FromHost, Name, Reply, Request, operation
from remora.projects.access import is_on
from remora.projects.finding import existing_project, named
from remora.projects.scopes import USER_WIDE, project_of, seen_from
from remora.recall.record_operations import latest_recalls
from remora.recall.review_operations import ReviewRequest, review
from remora.search.embedding import Embeddings
from remora.store.tables import audit

Trouble = Literal["settings", "requests", "model", "embedding", "jobs", "server", "token", "rejected"]

# Rules expire and tasks fall due with no change to the database.
_RECOUNT_MILLIS = 5 * clock.MINUTE


class GlanceRequest(FromHost):
    project: Name | None = Field(None, description="A project's name, alias or id, in place of the folder's.")


class Glance(Reply):
    project: str | None = None
    capture: bool = False
    recall: bool = False
    recalled: int | None = Field(None, description="How many things the conversation's last recall injected.")
    to_review: int = 0
    locked: bool
    trouble: Trouble | None = Field(description="The gravest thing that is broken.")
    offer: str | None = Field(None, description="The id of a project on the server that this one could be linked to.")


class _ReviewCounts:
    """Counting reads every fact, so it is done again only after a change other than capture."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._counted: dict[str, tuple[str, int, int]] = {}

    def of(self, project: str) -> int:
        seen, until, count = self._counted.get(project, ("", 0, 0))
        changes = select(audit.c.id).where(
            audit.c.id > seen, audit.c.project.in_([*seen_from(project), "*"]), audit.c.action != "capture"
        )
        with self._app.db.read() as connection:
            newest = connection.scalar(select(func.max(audit.c.id))) or ""
            stale = clock.now() >= until or connection.scalar(changes.limit(1))
        if stale:
            inbox = review(
                Call(self._app), ReviewRequest(workspace=str(self._app.home.root), project=project, refreshers=False)
            )
            until = clock.now() + _RECOUNT_MILLIS
            count = sum(len(items) for _, items in inbox)
        self._counted[project] = (newest, until, count)
        return count


@operation(while_locked=True, people="read")
def glance(call: Call, request: GlanceRequest) -> Glance:
    """Whether memory is on here, how much was just recalled, what awaits review, and whether something is broken."""
    app = call.app
    try:
        _ = app.settings
    except Invalid:
        return Glance(locked=call.locked, trouble="settings")
    if not call.person and (login := app.login):
        return _through_the_server(call, request, login)
    project = named(app, request.project) if request.project else None
    project = project or (existing_project(app, request.workspace) if request.workspace else None)
    last = latest_recalls(app, project, request.session, 1) if project and request.session else []
    return Glance(
        project=project_of(project) if project and call.person else project,
        capture=is_on(app, "capture", project, request.session),
        recall=is_on(app, "recall", project, request.session),
        recalled=len(last[0]["entries"]) if last else None,
        to_review=app.part(_ReviewCounts).of(project or USER_WIDE),
        locked=call.locked,
        trouble=None if call.person else _trouble(call),
    )


def _through_the_server(call: Call, request: GlanceRequest, login: Login) -> Glance:
    from remora.remote.standing import at_a_glance

    app = call.app
    standing, project, there = at_a_glance(app, login, request.workspace, request.project, request.session)
    return Glance(
        project=there,
        capture=is_on(app, "capture", project, request.session),
        recall=is_on(app, "recall", project, request.session),
        recalled=standing.theirs.get("recalled"),
        to_review=standing.theirs.get("to_review", 0),
        locked=call.locked,
        trouble=standing.trouble or _trouble(call),
        offer=next(iter(standing.offer.names)) if standing.offer else None,
    )


def _trouble(call: Call) -> Trouble | None:
    with call.app.db.read() as connection:
        failed_jobs = queue.failures(connection)
    signs: dict[Trouble, object] = {
        "requests": call.app.part(Failures).standing(),
        "model": model_status(call, Request()).last_error,
        "embedding": call.app.part(Embeddings).state == "failed",
        "jobs": failed_jobs,
    }
    return next((name for name, sign in signs.items() if sign), None)
