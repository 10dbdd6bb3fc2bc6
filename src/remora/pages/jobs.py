"""Keeps pages up to date. Digests follow every change; a model is called only when a page's trigger says so."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock
from remora.app import App
from remora.archive import capture
from remora.facts import versions as fact_versions
from remora.facts.fact import Fact
from remora.jobs.queue import enqueue, job
from remora.llm import BadReply, available, chosen, chosen_since
from remora.pages.built_in import seed_built_in, unseeded_built_in
from remora.pages.drafts import save_draft
from remora.pages.lapsing import follow_fact
from remora.pages.lines import read_lines
from remora.pages.page import CONSOLIDATION, Page, select_pages, settings_of, update_page
from remora.pages.peers import seed_peers, unseeded_peers
from remora.pages.refreshing import draft_by_model, draft_digest, is_written
from remora.pages.summaries import draft_summary, next_turns, seed_summary, summary_due, summary_of, unsummarised
from remora.pages.tables import pages
from remora.pages.triggers import due_at
from remora.pages.versions import republish, same_layout, unpublished
from remora.projects.access import is_on
from remora.projects.scopes import is_user_wide, user_wide
from remora.repository import syncing

DIGESTS, WRITING, SUMMARIES = "digest pages", "write pages", "summarise"

# In a busy project, digests rest this long and at least so many times as long as they took.
_REST, _REST_FACTOR, _LONGEST_REST = 5 * clock.SECOND, 50, 2 * clock.MINUTE
_RETRY = 10 * clock.MINUTE
_WRITTEN_KINDS = pages.c.kind.in_(["knowledge", "profile"])


def after_consolidation(app: App, project: str) -> None:
    """Sets off the pages that wait for it, in the project and user-wide. Call it outside a transaction."""
    with app.db.write() as connection:
        for scope in {project, user_wide(project)}:
            set_off(connection, scope)


def set_off(connection: Connection, project: str) -> None:
    connection.execute(
        pages.update().filter_by(project_id=project).where(_WRITTEN_KINDS).values(consolidated_at=clock.now())
    )
    enqueue(connection, DIGESTS, project)


def _fact_changed(connection: Connection, fact: Fact, change: fact_versions.Change) -> None:
    if change != "added":
        follow_fact(connection, fact)
    enqueue(connection, DIGESTS, fact.project_id)


def _captured(connection: Connection, captured: capture.Captured) -> None:
    if captured.messages:
        enqueue(connection, DIGESTS, captured.project)
    if (captured.messages or captured.transcript.compacted_at) and chosen(captured.app):
        enqueue(connection, SUMMARIES, captured.project)


fact_versions.LISTENERS.append(_fact_changed)
capture.LISTENERS.append(_captured)
syncing.LISTENERS.append(set_off)


class _Rests(dict[str, int]):
    """Until when each project's digests are left alone."""

    def __init__(self, _: App) -> None:
        super().__init__()


@job(DIGESTS)
def digest_pages(app: App, project: str) -> float | None:
    rests, began = app.part(_Rests), clock.now()
    with app.db.read() as connection:
        first_sight = unseeded_built_in(connection, project)
        if not first_sight and 0 < rests.get(project, 0) - began <= _LONGEST_REST:
            return _seconds_to([rests[project]])
        unseeded = first_sight or unseeded_peers(connection, project)
    if unseeded:
        with app.db.write() as connection:
            seed_built_in(connection, project)
            seed_peers(connection, project)
    with app.db.read() as connection:
        found = [page for page in select_pages(connection, [project], pages.c.kind != "summary") if page.active]
    wanted = [_keep_up(app, page) for page in found]
    rests[project] = clock.now() + min(max(_REST, _REST_FACTOR * (clock.now() - began)), _LONGEST_REST)
    return _seconds_to(wanted)


def _keep_up(app: App, page: Page) -> int | None:
    """Returns when the page next wants looking at."""
    now, by_model = clock.now(), chosen(app) and page.kind != "card"
    with app.db.read() as connection:
        settings, written = settings_of(connection, page), is_written(read_lines(connection, page))
        behind = unpublished(connection, page) is not None
    due = due_at(page, settings, calls_model=by_model)
    is_due, follows = due is not None and due <= now, settings.trigger == CONSOLIDATION
    if not (by_model and written) and (follows or page.version is None or (is_due and not by_model)):
        draft = draft_digest(app, page)
        if not same_layout(draft.lines, draft.old):
            if not (saved := save_draft(app, draft)):
                return now + _REST
            page = saved
    if behind or (is_due and (by_model or not follows)):
        with app.db.write() as connection:
            for current in select_pages(connection, [page.project_id], pages.c.id == page.id):
                republish(connection, current)
            if is_due and by_model:
                enqueue(connection, WRITING, page.project_id)
            elif is_due:
                due = due_at(update_page(connection, page, checked_at=now), settings, calls_model=False)
    return due if due is not None and due > now else None


@job(WRITING, ready=available)
def write_pages(app: App, project: str) -> None:
    if not is_user_wide(project) and not is_on(app, "capture", project, None):
        return
    with app.db.read() as connection:
        found = [(page, settings_of(connection, page)) for page in select_pages(connection, [project], _WRITTEN_KINDS)]
    for page, settings in found:
        if (due := due_at(page, settings, calls_model=True)) is not None and due <= clock.now():
            _write(app, page)
    with app.db.write() as connection:
        # That job keeps the timetable.
        enqueue(connection, DIGESTS, project)


def _write(app: App, page: Page) -> None:
    """A reply that is of no use is not asked for again before the next trigger."""
    began = clock.now()
    values: dict[str, Any] = {"checked_at": began}
    try:
        if draft := draft_by_model(app, page):
            values = {"called_at": began, "error": None} | (values if save_draft(app, draft) else {})
    except BadReply as error:
        values |= {"called_at": began, "error": str(error)}
    with app.db.write() as connection:
        update_page(connection, page, **values)


@job(SUMMARIES, ready=available)
def summarise(app: App, project: str) -> float | None:
    with app.db.read() as connection:
        waiting = unsummarised(connection, project, chosen_since(app) or clock.now())
    newest = max((each.started_at for each in waiting), default=0)
    return _seconds_to([_summarise(app, each, newest) for each in waiting if is_on(app, "capture", project, each.id)])


def _summarise(app: App, session: Row[Any], newest: int) -> int | None:
    """Returns when the session next wants looking at."""
    with app.db.read() as connection:
        page = summary_of(connection, session)
    if page and not page.active:
        return None
    turns, covered = next_turns(app, session, page.covered if page else 0)
    due, began = summary_due(session, page, turns, covered, newest), clock.now()
    if due is not None and page and page.error and page.called_at:
        due = max(due, page.called_at + _RETRY)
    if due is None or due > began:
        return due
    if page is None:
        with app.db.write() as connection:
            if not (page := seed_summary(connection, session)):
                return None
    try:
        saved = save_draft(app, draft_summary(app, page, turns, covered))
    except BadReply as error:
        with app.db.write() as connection:
            # After a second failure these turns are passed over, so that they hold up no later ones.
            passed_over = {"covered": covered} if page.error else {}
            update_page(connection, page, error=str(error), called_at=began, **passed_over)
        return began + _RETRY
    return None if saved and covered == session.received else began


def _seconds_to(times: Iterable[int | None]) -> float | None:
    first = min((time for time in times if time is not None), default=None)
    return None if first is None else max(first - clock.now(), 0) / clock.SECOND
