"""What is sent to the server in the background. A home that is not logged in loads none of the code for it."""

from remora import clock
from remora.app import App
from remora.errors import RemoraError
from remora.jobs.queue import job
from remora.remote.away import Away
from remora.repository.git import GitError

SEND_JOB = "send to the server"
ATTACHMENT_JOB = "send attachment"
SHARE_JOB = "share repository"

_LONGEST_PAUSE_SECONDS = 15.0
_REPOSITORY_PAUSE_SECONDS = 60.0


@job(SEND_JOB, at_start=True, here=True)
def send_waiting(app: App, _: str) -> float | None:
    if (login := app.login) is None:
        return None
    from remora.remote.account import account_of

    account = account_of(app, login)
    try:
        account.send_waiting()
    except Away as away:
        # Soon after a restart, and seldom on a long flight.
        gone = (clock.now() - account.away_since) / clock.SECOND
        return max(away.pause, min(max(gone / 10, 1), _LONGEST_PAUSE_SECONDS))
    return None


@job(ATTACHMENT_JOB, here=True)
def send_attachment(app: App, order: str) -> None:
    if login := app.login:
        from remora.remote import conversations
        from remora.remote.account import account_of

        conversations.send_attachment(account_of(app, login), order)


@job(SHARE_JOB, here=True)
def share_repository(app: App, checkout: str) -> float | None:
    if (login := app.login) is None:
        return None
    from remora.remote import repository
    from remora.remote.account import account_of

    try:
        repository.share_repository(account_of(app, login), checkout)
    except Away:
        return _REPOSITORY_PAUSE_SECONDS
    except GitError:
        pass  # Status shows the cause, and the next turn tries again.
    except RemoraError as error:
        if error.code != "no_project":
            raise
    return None
