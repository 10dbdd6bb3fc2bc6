"""Conversations on their way to the server. What is switched off, kept out or secret stays on this machine."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection

from remora import clock, limits
from remora.app import App
from remora.archive.capture import LIVE_MILLIS, Gate, Outcome, storable
from remora.archive.messages import message_id, message_rows
from remora.archive.sessions import session_row
from remora.archive.transcript import Said, Transcript
from remora.attachments.intake import admitted, text_in
from remora.attachments.intake import screened as screened_file
from remora.errors import RemoraError
from remora.jobs.queue import enqueue
from remora.projects.exclusions import exclude, excluded, forgotten
from remora.projects.folders import Folder
from remora.projects.scopes import USER_WIDE
from remora.remote.account import Account
from remora.remote.files import on_this_machine
from remora.remote.jobs import ATTACHMENT_JOB
from remora.remote.outbox import Entry
from remora.remote.relaying import screened
from remora.remote.repository import notice
from remora.screening.screen import clean
from remora.search.passages import texts_of
from remora.store.database import batches
from remora.store.ids import derived_id

_MESSAGES = 500
# Well under the megabyte that proxies take by default, even in Chinese.
_CHARS = 200_000
_LIVE_MESSAGES = 50


def send_transcript(account: Account, transcript: Transcript, project: str) -> Outcome:
    app, settings = account.app, account.app.settings
    if (passed := _let_out(app, transcript, project)) is None:
        return Outcome(paused=True)
    said, files, title = passed
    if not (said or files or title or transcript.compacted_at):
        return Outcome()
    workspace = transcript.workspace
    live = bool(said) and clock.now() - said[-1].time < LIVE_MILLIS
    branch = transcript.branch or (Folder.at(workspace).branch() if live and workspace else None)
    about = {"session": transcript.session, "parent": transcript.parent, "compacted_at": transcript.compacted_at}
    about |= screened(app, {"workspace": workspace, "agent": transcript.agent, "branch": branch, "title": title})
    parts = list(_parts(said)) or [[]]
    # A turn waits for this, and an import is waited for by someone who asked for it.
    seconds = settings.recall_deadline_ms / clock.SECOND if len(said) <= _LIVE_MESSAGES and (live or not said) else None
    added = waiting = 0
    paused = False
    for part in parts:
        attached = [each | {"path": on_this_machine(app, each["path"])} for each in files.values()]
        body = about | {"messages": list(map(asdict, part)), "attachments": attached if part is parts[-1] else []}
        reply = deliver(account, "keep_transcript", body, project, seconds)
        added, waiting = added + (reply or {}).get("added", 0), waiting + len(part) * (reply is None)
        paused |= bool(reply and reply.get("capture_off"))
    if documents := {id_: each for id_, each in files.items() if each["kind"] == "file"}:
        with app.db.write() as connection:
            for id_, each in documents.items():
                refs = [id_, transcript.session, message_id(transcript.session, each["key"])]
                order = [account.login.account, project, refs, each["path"], each["digest"], each["time"]]
                enqueue(connection, ATTACHMENT_JOB, json.dumps(order))
    if added or waiting:
        account.links.note_capture()
    if live and workspace:
        notice(app, workspace)
    return Outcome(added, paused, waiting)


def deliver(
    account: Account, operation: str, body: dict[str, Any], project: str, seconds: float | None
) -> dict[str, Any] | None:
    """For a write whose refusal nobody would read, so it is kept to be reported."""
    user_wide = project == USER_WIDE
    entry = Entry(operation, body | {"project": USER_WIDE} if user_wide else body, None if user_wide else project)
    try:
        return account.write(entry, seconds)
    except RemoraError as error:
        account.outbox.add(replace(entry, problem=str(error)))
        return {}


def _let_out(
    app: App, transcript: Transcript, project: str
) -> tuple[list[Said], dict[str, dict[str, Any]], str | None] | None:
    """The messages, the attachments by id, and the title. None while capture is off."""
    settings, session = app.settings, transcript.session
    ids = {message_id(session, each.key): each for each in transcript.messages}
    untitled = derived_id("t", session)
    with app.db.read() as connection:
        gate, before = Gate(connection, settings, project, transcript), session_row(connection, project, session)
        offered = admitted(transcript, gate.admits)
        carriers = {id_: message_id(session, each.key) for id_, each in offered.items()}
        hidden = forgotten(connection, project, [session, *ids, *offered, *carriers.values()])
        marked = excluded(connection, project, [untitled, *offered])
        stored = _stored_here(connection, project, list(ids)) if before else {}
    if not gate.is_open:
        if off := [id_ for id_, each in ids.items() if id_ not in stored and gate.was_off(each.time)]:
            with app.db.write() as connection:
                exclude(connection, project, [untitled, *off])
        return None
    if session in hidden:
        return [], {}, None
    said, whole = [], not (before and before.title == "")
    for id_, each in ids.items():
        allowed = gate.admits(each.key, each.time) and id_ not in hidden
        text = (stored.get(id_) or storable(each.text, settings)) if allowed else ""
        whole &= allowed and (each.role != "user" or text == each.text)
        if text.strip():
            said.append(replace(each, text=text, speaker=each.speaker and clean(each.speaker, settings)))
    # Hosts make titles from what was said, and often send them later.
    if not whole and untitled not in marked:
        with app.db.write() as connection:
            exclude(connection, project, [untitled])
    files = {
        id_: {name: value for name, value in screened_file(each, settings).items() if name not in ("reading", "hidden")}
        | {"key": each.key}
        for id_, each in offered.items()
        if id_ not in marked and not hidden & {id_, carriers[id_]}
    }
    title = clean(transcript.title or "", settings)[: limits.NAME_CHARS] if whole and untitled not in marked else None
    return said, files, title or None


def _stored_here(connection: Connection, project: str, ids: list[str]) -> dict[str, str]:
    """From before the login. A purge may have cut words out of these."""
    known = [id_ for batch in batches(ids) for id_ in message_rows(connection, project, batch)]
    return texts_of(connection, project, known)


def _parts(said: list[Said]) -> Iterator[list[Said]]:
    part: list[Said] = []
    size = 0
    for each in said:
        if part and (len(part) == _MESSAGES or size + len(each.text) > _CHARS):
            yield part
            part, size = [], 0
        part.append(each)
        size += len(each.text)
    if part:
        yield part


def send_attachment(account: Account, order: str) -> None:
    """Its text. The bytes stay with the host."""
    app = account.app
    meant_for, project, refs, path, digest, time = json.loads(order)
    if meant_for != account.login.account or not (read := text_in(path, digest)) or read[1] != "done":
        return
    with app.db.read() as connection:
        if any(until >= time for until in excluded(connection, project, [*refs, "*"]).values()):
            return
    body = {"id": refs[0], "session": refs[1], "text": read[0].text, "note": read[0].note}
    deliver(account, "keep_attachment_text", screened(app, body) | {"carrier": refs[2]}, project, None)
