"""Takes attachments in with their conversation. A name is searchable at once, a document's text soon after."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from remora import clock, limits
from remora.app import App
from remora.archive.attachment_tables import attachments
from remora.archive.capture import LISTENERS, Captured
from remora.archive.messages import message_id, message_rows
from remora.archive.transcript import Attached, Transcript
from remora.attachments.documents import Extract, extract, is_pdf
from remora.attachments.stored import NotTheFile, open_stored, stored_file, stored_size
from remora.jobs.queue import enqueue
from remora.projects.exclusions import excluded
from remora.projects.things import Ref, cite
from remora.screening.blocks import one_line
from remora.screening.private import strip_private
from remora.screening.screen import clean
from remora.search.passages import Findable, erase, publish
from remora.settings import Settings
from remora.store.audit import record
from remora.store.database import after_commit
from remora.store.ids import derived_id

JOB = "read documents"
SMALL_BYTES = 256 << 10


def admitted(transcript: Transcript, admits: Callable[[str, int], bool]) -> dict[str, Attached]:
    """By id. A file stays out with the message that carried it."""
    private = {each.key for each in transcript.messages if each.text.strip() and not strip_private(each.text).strip()}
    return {
        derived_id("a", transcript.session, each.key, each.digest): each
        for each in transcript.attachments
        if each.key not in private and admits(each.key, each.time)
    }


def take_in(connection: Connection, captured: Captured) -> None:
    transcript, project = captured.transcript, captured.project
    if not transcript.attachments:
        return
    session = transcript.session
    offered = admitted(transcript, captured.admits)
    purged = excluded(connection, project, offered)
    here = (attachments.c.project_id == project, attachments.c.session == session)
    known = {row.id: row for row in connection.execute(select(attachments).where(*here))}
    documents = []
    for id_, each in offered.items():
        carrier = message_rows(connection, project, [message_id(session, each.key)]).get(message_id(session, each.key))
        if id_ in purged or (carrier and carrier.hidden):
            continue
        row = screened(each, captured.app.settings) | {"project_id": project, "id": id_, "session": session}
        if (before := known.get(id_)) is None:
            connection.execute(attachments.insert(), row)
            publish(connection, project, [_findable(row, "")])
        elif stored_file(row["path"]) and (before.reading == "absent" or not stored_file(before.path)):
            # The host's home has moved, or its files have arrived since.
            reading = "waiting" if before.reading == "absent" else before.reading
            moved = attachments.update().where(*here, attachments.c.id == id_)
            connection.execute(moved.values(path=row["path"], reading=reading))
        cite(connection, id_, [Ref(project, carrier.id if carrier else session)])
        if row["reading"] == "waiting" and (before is None or before.reading != "done"):
            documents.append(Ref(project, id_))
    if documents:
        enqueue(connection, JOB)
        after_commit(connection, lambda: _read_small(captured.app, documents))


LISTENERS.append(take_in)


def screened(attached: Attached, settings: Settings) -> dict[str, Any]:
    name, path = clean(attached.name or "", settings), attached.path
    if name != (attached.name or "") and Path(path).name == attached.name:
        path = str(Path(path).parent)
    return {
        "kind": attached.kind,
        "name": one_line(name)[: limits.NAME_CHARS] or f"{attached.kind}-{attached.digest[:8]}",
        "path": path,
        "digest": attached.digest,
        "size": attached.size if 0 <= (attached.size or 0) < 2**62 else None,
        "time": attached.time,
        "reading": "waiting" if attached.kind == "file" else "done",
        "hidden": False,
    }


def _findable(row: Mapping[Any, Any], text: str) -> Findable:
    since = min(row["time"], clock.now())
    return Findable(
        "attachment",
        row["id"],
        f"{row['name']}\n{text}".strip(),
        row["time"],
        row["session"],
        valid_from=since,
        known_from=since,
        state="hidden" if row["hidden"] else "live",
    )


def _read_small(app: App, documents: list[Ref]) -> None:
    for ref in documents:
        read_document(app, ref, only_if_quick=True)


def read_document(app: App, ref: Ref, *, only_if_quick: bool = False) -> None:
    """Makes its text searchable, or notes why it cannot be."""
    with app.db.read() as connection:
        waiting = select(attachments).filter_by(project_id=ref.project, id=ref.id, reading="waiting")
        row = connection.execute(waiting).first()
    if row and (read := text_in(row.path, row.digest, only_if_quick=only_if_quick)):
        save_text(app, ref, *read)


def text_in(path: str, digest: str, *, only_if_quick: bool = False) -> tuple[Extract, str] | None:
    """With the state of its reading. None if it is not quick."""
    size = stored_size(path) or 0
    if only_if_quick and size > SMALL_BYTES:
        return None
    if size > limits.DOCUMENT_BYTES:
        return Extract(note=f"it is larger than {limits.DOCUMENT_BYTES >> 20} MiB"), "done"
    try:
        with open_stored(path, digest) as stream:
            data = stream.read(limits.DOCUMENT_BYTES)
    except (NotTheFile, OSError) as error:
        return Extract(note=getattr(error, "strerror", None) or str(error)), "absent"
    return None if only_if_quick and is_pdf(data) else (extract(data), "done")


def save_text(app: App, ref: Ref, found: Extract, reading: str) -> None:
    text = clean(found.text, app.settings).strip()
    unread = attachments.update().filter_by(project_id=ref.project, id=ref.id).where(attachments.c.reading != "done")
    with app.db.write() as connection:
        # It may have been read, forgotten or purged meanwhile.
        settle = unread.values(reading=reading, note=found.note)
        if (row := connection.execute(settle.returning(attachments)).first()) and text:
            erase(connection, ref.project, [ref.id])
            publish(connection, ref.project, [_findable(row._mapping, text)])
            record(connection, ref.project, "service", "read document", ref.id)
