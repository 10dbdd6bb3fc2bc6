"""One sync of a repository: its history, its docs, the survey and the anchors. Each is skipped if nothing changed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from remora import clock
from remora.app import App
from remora.documents import intake
from remora.jobs.queue import enqueue
from remora.llm import chosen
from remora.projects.exclusions import purged_until
from remora.repository.anchoring import refresh_anchors
from remora.repository.findings import note_finding
from remora.repository.git import Git, GitError
from remora.repository.history import sync_history
from remora.repository.log import millis
from remora.repository.own_docs import known_docs, stamp_of, sync_docs
from remora.repository.progress import Turns, note_state, state_of
from remora.repository.survey import survey
from remora.repository.tables import commits
from remora.screening.screen import clean
from remora.store.ids import derived_id

STUDY_JOB = "study repository"
SURVEY_EVERY = 20
RECENT_COMMITS = 2_000

LISTENERS: list[Callable[[Connection, str], None]] = []
"""Called with the project, inside a transaction, after commits, documents or findings have changed."""


@dataclass
class Changes:
    added: int = 0
    removed: int = 0
    docs: int = 0
    findings: int = 0


def sync(app: App, project: str, git: Git, *, asked: bool = False) -> Changes:
    """`asked` says that a person wants it now, and need not wait for enough commits to be surveyed."""
    with app.part(Turns).locks["sync", project]:
        try:
            changes = _sync(app, project, git, asked)
            refresh_anchors(app, project, git)
        except GitError as error:
            with app.db.write() as connection:
                note_state(connection, project, git, problem=str(error))
            raise
        finally:
            app.activity.pop(f"history {project}", None)
    return changes


def tell_listeners(connection: Connection, project: str) -> None:
    for listener in LISTENERS:
        listener(connection, project)


intake.LISTENERS.append(tell_listeners)


def _sync(app: App, project: str, git: Git, asked: bool) -> Changes:
    settings, heads, changes = app.settings, git.heads, Changes()
    with app.db.read() as connection:
        before, docs = state_of(connection, project, git), known_docs(connection, project, git)
    state = {"head": heads.head, "problem": None, "history": derived_id("s", settings.git, *heads.tips, *git.boundary)}
    if settings.git != "off" and state["history"] != before["history"]:
        synced = sync_history(app, project, git)
        changes.added, changes.removed = synced.added, synced.removed
    after: dict[str, Any] = before | state
    if settings.survey:
        after["docs"] = stamp_of(git, docs)
        if after["docs"] != before["docs"]:
            began = clock.now()
            changes.docs = sync_docs(app, project, git)
            with app.db.read() as connection:
                docs = known_docs(connection, project, git)
            after["docs"] = stamp_of(git, docs, began)
            count = int(git.run("rev-list", "--count", heads.head, "--")) if heads.head else 0
            if asked or is_due(before["surveyed"], count):
                changes.findings, after["surveyed"] = _survey(app, project, git, list(docs), began), count
    wants_model = settings.survey and chosen(app) and is_due(after["studied"], after["surveyed"] or 0)
    if after != before or wants_model or changes != Changes():
        with app.db.write() as connection:
            own = {name: after[name] for name in (*state, "docs", "surveyed")}
            note_state(connection, project, git, **own, synced_at=clock.now())
            if wants_model:
                enqueue(connection, STUDY_JOB, str(git.top))
            if changes != Changes():
                tell_listeners(connection, project)
    return changes


def is_due(then: int | None, now: int) -> bool:
    """By the number of commits. A young repository changes more with each, so doubling is enough too."""
    return then is None or now - then >= max(min(SURVEY_EVERY, then), 1)


def _survey(app: App, project: str, git: Git, docs: list[str], began: int) -> int:
    app.activity[f"history {project}"] = "Surveying the repository"
    recent = select(commits.c.files).filter_by(project_id=project, repository=git.repository, hidden=False)
    with app.db.read() as connection:
        changes = connection.scalars(recent.order_by(commits.c.time.desc()).limit(RECENT_COMMITS)).all()
        purged = purged_until(connection, project)
    # A purged project is not surveyed again until there is new work in it.
    if purged and not (git.heads.head and millis(git.log("-1", "--format=%ct", git.heads.head, "--").strip()) > purged):
        return 0
    parts = {part: clean(text, app.settings) for part, text in survey(git, app.settings, changes, docs).items()}
    with app.db.write() as connection:
        return sum(note_finding(connection, project, part, text, began) for part, text in parts.items())
