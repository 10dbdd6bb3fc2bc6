"""A repository is read on this machine as ever. The server then gets the part of it that has been pushed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.app import App
from remora.documents.tables import documents
from remora.errors import RemoraError
from remora.jobs.queue import enqueue
from remora.operation import Reply
from remora.projects.finding import project_for
from remora.remote.account import Account
from remora.remote.anchors import follow_the_code
from remora.remote.jobs import SHARE_JOB
from remora.remote.pushed import Pushed
from remora.remote.relaying import Relay
from remora.repository.findings import findings
from remora.repository.git import Git
from remora.repository.import_operations import ImportGitReply
from remora.repository.jobs import welcome
from remora.repository.progress import state_of
from remora.repository.survey import survey
from remora.repository.syncing import RECENT_COMMITS, sync
from remora.repository.tables import commits
from remora.screening.screen import clean
from remora.search.passages import text_of, texts_of
from remora.store.database import batches
from remora.store.ids import derived_id

_COMMITS = 100
_NOT_SENT = ("project_id", "hidden", "repository")


def notice(app: App, workspace: str) -> None:
    if git := Git.around(workspace):
        with app.db.write() as connection:
            enqueue(connection, SHARE_JOB, str(git.top))


def share_repository(account: Account, checkout: str) -> None:
    if found := welcome(account.app, checkout):
        project, git = found
        sync(account.app, project, git)
        follow_the_code(account, project, git)
        _send(account, project, git)


def look_again(relay: Relay) -> None:
    """The code may have changed with no conversation to set off a sync."""
    request = relay.request
    if relay.project and not request.project and (git := Git.around(request.workspace)) and not git.is_everything:
        relay.catch_up()
        with suppress(RemoraError):
            follow_the_code(relay.account, relay.project, git)


def review(relay: Relay) -> Reply:
    look_again(relay)
    reply: Reply = relay.read()
    return reply


def import_git(relay: Relay) -> Reply:
    relay.catch_up()
    here, git = relay.operation.handler(relay.call, relay.request), Git.around(relay.request.path)
    assert git and isinstance(here, ImportGitReply)
    project = project_for(relay.app, str(git.top))
    counts = _send(relay.account, project, git, asked=True)
    follow_the_code(relay.account, project, git)
    return here.model_copy(update=counts)


def _send(account: Account, project: str, checkout: Git, *, asked: bool = False) -> dict[str, int]:
    """Counts as in the reply to `import git`."""
    app, git, counts = account.app, Pushed(checkout.top), dict.fromkeys(("added", "removed", "docs_changed"), 0)
    with app.db.read() as connection:
        state = state_of(connection, project, git)
    stamp = derived_id("s", str(state["history"]), str(state["docs"]), *git.refs.values())
    sent, surveyed = account.links.progress(project, git.repository) or (None, None)
    if stamp == sent and not asked:
        return counts
    theirs = account.ask("repository_holdings", {"repository": git.repository}, project)
    if asked or theirs["writable"]:
        totals = {"commits": len(theirs["commits"]), "docs": sum(bool(each["path"]) for each in theirs["documents"])}
        for change in _changes(app, project, git, theirs, with_survey=asked or surveyed != state["surveyed"]):
            kept = account.ask("keep_repository", {"repository": git.repository, **change}, project)
            counts = {name: count + kept[name] for name, count in counts.items()}
            totals = {name: kept[name] for name in totals}
        counts |= totals
        account.links.note_progress(project, git.repository, [stamp, state["surveyed"]])
    return counts


def _changes(
    app: App, project: str, git: Pushed, theirs: dict[str, Any], *, with_survey: bool
) -> Iterator[dict[str, Any]]:
    ours = select(commits).filter_by(project_id=project, repository=git.repository).order_by(commits.c.time.desc())
    with app.db.read() as connection:
        read = connection.execute(ours).all()
    history, gone = [row for row in read if git.has(row.hash)], []
    if app.settings.git != "off":
        held, present = {each["id"]: each for each in theirs["commits"]}, {row.id for row in history}
        gone = [id_ for id_, each in held.items() if each["own"] and id_ not in present]
        for batch in batches((row for row in history if not row.hidden and _is_due(row, held.get(row.id))), _COMMITS):
            with app.db.read() as connection:
                texts = texts_of(connection, project, [row.id for row in batch])
            rows = ({name: value for name, value in row._asdict().items() if name not in _NOT_SENT} for row in batch)
            yield {"commits": [row | {"text": texts[row["id"]]} for row in rows if row["id"] in texts]}
    # A checkout that is behind must not take the team's memory back in time.
    if _is_behind(git, theirs["newest"], max((row.committed_at for row in history), default=0)):
        return
    if app.settings.survey:
        digests = {each["digest"] for each in theirs["documents"]}
        for document in _documents(app, project, git, history if with_survey else None):
            if derived_id("d", "text", document["text"]) not in digests:
                yield {"documents": [document]}
        gone += [each["id"] for each in theirs["documents"] if each["own"] and each["path"] not in git.paths]
    for ids in batches(gone):
        yield {"gone": ids}


def _documents(app: App, project: str, git: Pushed, history: list[Row[Any]] | None) -> Iterator[dict[str, Any]]:
    """The docs, and with `history` a survey. The one that was made here names files that were not pushed."""
    settings, files = app.settings, set(git.files)
    ours = select(documents).filter_by(project_id=project, repository=git.repository, hidden=False)
    with app.db.read() as connection:
        docs = [document_in(connection, row) for row in connection.execute(ours).all() if row.path in files]
        made = findings(connection, project)
    yield from docs
    if history is not None and files:
        paths = sorted((each["path"] for each in docs), key=lambda path: (path.count("/"), path))
        for part, text in survey(git, settings, [row.files for row in history[:RECENT_COMMITS]], paths).items():
            if part in made and (text := clean(text, settings).strip()):
                tags = sorted(["survey", part])
                yield {"title": made[part].title, "titled": True, "text": text, "time": clock.now(), "tags": tags}


def _is_due(row: Row[Any], theirs: dict[str, Any] | None) -> bool:
    """Someone who keeps no diffs does not take another's away."""
    return theirs is None or (theirs["own"] and (row.hash, row.with_diff) != (theirs["hash"], theirs["with_diff"]))


def _is_behind(git: Git, newest: tuple[int, str] | None, own_newest: int) -> bool:
    if newest is None or own_newest > newest[0]:
        return False
    return git.run("cat-file", "--batch-check", lines=[newest[1].partition("\n")[0]]).rstrip().endswith("missing")


def document_in(connection: Connection, row: Row[Any]) -> dict[str, Any]:
    """A row of this home's documents, as the server takes it."""
    text = text_of(connection, row)
    # The title was put in front of a text that does not begin with it.
    if derived_id("d", "text", text) != row.digest:
        text = text.removeprefix(f"{row.title}\n\n")
    return {name: getattr(row, name) for name in ("title", "titled", "path", "tags", "note", "time")} | {"text": text}
