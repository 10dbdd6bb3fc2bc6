"""A conversation in a repository sets off its sync."""

from contextlib import suppress

from sqlalchemy import Connection

from remora import clock
from remora.app import App
from remora.archive import capture
from remora.jobs.queue import enqueue, job
from remora.llm import BadReply, available
from remora.projects.access import is_on
from remora.projects.finding import existing_project
from remora.repository.git import Git, GitError
from remora.repository.progress import note_state, state_of
from remora.repository.study import study
from remora.repository.syncing import STUDY_JOB, is_due, sync, tell_listeners

SYNC_JOB = "sync repository"
# Importing old conversations is no reason to read every repository that they took place in.
_LIVE_MILLIS = 10 * clock.MINUTE


def notice(connection: Connection, workspace: str) -> None:
    """Asks for a sync, if the folder is in a repository."""
    if git := Git.around(workspace):
        enqueue(connection, SYNC_JOB, str(git.top))


def _on_capture(connection: Connection, captured: capture.Captured) -> None:
    workspace, messages = captured.transcript.workspace, captured.messages
    if workspace and messages and clock.now() - messages[-1].time < _LIVE_MILLIS:
        notice(connection, workspace)


capture.LISTENERS.append(_on_capture)


def welcome(app: App, checkout: str) -> tuple[str, Git] | None:
    """The project and its repository, if Remora may read that unasked."""
    git = Git.around(checkout)
    if git is None or git.is_everything:
        return None
    project = existing_project(app, checkout)
    return (project, git) if project and is_on(app, "capture", project, None) else None


@job(SYNC_JOB, here=True)
def sync_repository(app: App, checkout: str) -> None:
    if found := welcome(app, checkout):
        # Status shows the cause, and the next turn tries again.
        with suppress(GitError):
            sync(app, *found)


@job(STUDY_JOB, here=True, ready=available)
def study_repository(app: App, checkout: str) -> None:
    if not (app.settings.survey and (found := welcome(app, checkout))):
        return
    project, git = found
    with app.db.read() as connection:
        state = state_of(connection, project, git)
    if is_due(state["studied"], surveyed := state["surveyed"] or 0):
        try:
            changed = study(app, project, git)
        except BadReply:
            changed = False  # Every turn would pay for it again. The usage report lists the failure.
        with app.db.write() as connection:
            note_state(connection, project, git, studied=surveyed)
            if changed:
                tell_listeners(connection, project)
