"""Taking a document in. Text is stored at once, a file is read by a job, and either leaves a record to ask."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock, limits
from remora.app import App
from remora.documents.files import check_readable, is_inside, name_in_project, read_file
from remora.documents.keeping import Draft, Kept, Origin, clean_title, earlier_versions, keep
from remora.documents.tables import intakes
from remora.errors import Conflict, Forbidden, Invalid, Refused, RemoraError, TooLarge
from remora.jobs.queue import enqueue
from remora.operation import Call, InProject
from remora.projects.access import require_on
from remora.projects.finding import writable_project
from remora.projects.scopes import team_of
from remora.projects.things import Ref, credit
from remora.screening.injection import find_injection
from remora.screening.screen import clean, clean_tags
from remora.search.passages import text_of
from remora.store.ids import derived_id, new_id

JOB = "store document"
_REMEMBERED_MILLIS = 30 * clock.DAY

LISTENERS: list[Callable[[Connection, str], None]] = []
"""Called with the project, inside the transaction, when someone has stored a document."""


def submit(
    call: Call,
    request: InProject,
    text: str | None,
    path: str | None,
    title: str | None,
    tags: list[str],
    key: str | None,
    time: int | None = None,
    append: bool = False,
) -> Row[Any]:
    """The row of `intakes` for this request, or for the earlier one with the same idempotency key."""
    app, settings = call.app, call.app.settings
    project = writable_project(app, request)
    require_on(call, "capture", project, request.session)
    call.require("write", "Storing a document")
    project = team_of(project)
    if (text is None) == (path is None):
        raise Invalid("A document needs either text or a path, and not both.")
    id_ = derived_id("j", key) if key else new_id("j")
    digest = derived_id("w", text or "", path or "", title or "", *tags)
    with app.db.read() as connection:
        if earlier := _retried(connection, project, id_, digest):
            return earlier
    origin: Origin = "agent" if call.by_agent else "user"
    title = clean_title(title or "", settings)
    draft = Draft(title=title, titled=bool(title), text="", origin=origin, time=0, tags=clean_tags(tags, settings))
    order = None
    if path is not None:
        file = Path(request.workspace, path).resolve()
        check_reach(file, request.workspace, origin)
        draft = replace(draft, path=name_in_project(file, request.workspace, settings))
        check_readable(file, str(draft.path))
        order = {"file": str(file), "workspace": request.workspace, "title": title, "tags": draft.tags, "by": origin}
    else:
        draft = replace(draft, text=_screened(call, title, text or ""), time=clock.now() if time is None else time)
    with app.db.write() as connection:
        if earlier := _retried(connection, project, id_, digest):
            return earlier
        if order:
            ref, state = earlier_versions(connection, project, draft)[0], "waiting"
            enqueue(connection, JOB, id_)
        else:
            whole = _appended(connection, project, draft) if append else draft
            ref, state = store(connection, project, whole, call.actor)
        return _note(call, connection, project, id_, ref=ref, digest=digest, order=order, state=state)


def submit_read(call: Call, request: InProject, draft: Draft) -> Row[Any]:
    """As `submit`, for a file that another machine has read."""
    own = writable_project(call.app, request)
    require_on(call, "capture", own, request.session)
    with call.app.db.write() as connection:
        ref, state = store(connection, team_of(own), draft, call.actor)
        return _note(call, connection, team_of(own), new_id("j"), ref=ref, digest="", state=state, note=draft.note)


def _note(call: Call, connection: Connection, project: str, id_: str, **row: Any) -> Row[Any]:
    credit(connection, Ref(project, row["ref"]), call.person)
    old = (intakes.c.time < clock.now() - _REMEMBERED_MILLIS) | (intakes.c.id == id_)
    connection.execute(intakes.delete().where(intakes.c.project_id == project, old))
    noted = intakes.insert().values(**row, project_id=project, id=id_, time=clock.now(), hidden=False)
    return connection.execute(noted.returning(intakes)).one()


def store(connection: Connection, project: str, draft: Draft, actor: str | None = None) -> Kept:
    kept = keep(connection, project, draft, actor)
    for listener in LISTENERS if kept.outcome != "unchanged" else ():
        listener(connection, project)
    return kept


def _appended(connection: Connection, project: str, draft: Draft) -> Draft:
    earlier = [text_of(connection, row) for row in earlier_versions(connection, project, draft)[1][:1]]
    return replace(draft, text=_within_limit("\n".join([*earlier, draft.text])))


def _within_limit(text: str) -> str:
    if len(text) > limits.DOCUMENT_CHARS:
        raise TooLarge(f"A document holds at most {limits.DOCUMENT_CHARS:,} characters.")
    return text


def _retried(connection: Connection, project: str, id_: str, digest: str) -> Row[Any] | None:
    row = connection.execute(select(intakes).filter_by(project_id=project, id=id_)).first()
    if row is None or row.state == "failed":
        return None
    if row.digest != digest:
        raise Conflict(f"This idempotency key was used for another request, {id_}.")
    return row


def _screened(call: Call, title: str, text: str) -> str:
    text = clean(_within_limit(text).removeprefix("\ufeff").replace("\r\n", "\n"), call.app.settings).strip()
    if not (title and text):
        raise Refused("Nothing to store: the title or the text is empty, or all of it is private.", code="empty")
    if call.by_agent and call.app.settings.screen_injection and (phrase := find_injection(f"{title}\n{text}")):
        raise Refused(f"Refused by the injection check: {phrase!r} tries to override instructions.", code="injection")
    return text


def check_reach(file: Path, workspace: str, origin: str) -> None:
    if origin == "agent" and not is_inside(file, Path(workspace)):
        raise Forbidden("An agent can store only files inside its workspace.")


def carry_out(app: App, row: Row[Any]) -> None:
    """Reads the file of a waiting intake."""
    order, settings = row.order, app.settings
    waiting = intakes.update().filter_by(project_id=row.project_id, id=row.id, state="waiting").values(order=None)
    try:
        file = Path(order["file"])
        check_reach(file, order["workspace"], order["by"])
        draft = read_file(file, name_in_project(file, order["workspace"], settings), order["by"], settings)
        draft = replace(draft, title=order["title"] or draft.title, titled=bool(order["title"]), tags=order["tags"])
        with app.db.write() as connection:
            # A purge may have come meanwhile.
            if connection.execute(waiting).rowcount:
                kept = store(connection, row.project_id, draft)
                connection.execute(waiting.values(ref=kept.id, state=kept.outcome, note=draft.note))
    except RemoraError as error:
        with app.db.write() as connection:
            connection.execute(waiting.values(state="failed", note=str(error)))
