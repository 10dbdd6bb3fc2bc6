"""The one way in for conversations, whether live, from an archive or through `ingest`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock, limits
from remora.app import App
from remora.archive.messages import Message, add_messages, message_id, message_rows
from remora.archive.sessions import session_row
from remora.archive.showings import shown
from remora.archive.tables import sessions
from remora.archive.transcript import Transcript
from remora.projects.exclusions import WHOLE_PROJECT, exclude, excluded
from remora.projects.finding import project_for
from remora.projects.folders import Folder
from remora.projects.outside import OutsideFlips
from remora.projects.scopes import is_served, seen_from
from remora.projects.switches import Switches
from remora.screening.screen import clean
from remora.search.overlap import Gist, only_echoes
from remora.search.passages import texts_of
from remora.store.audit import record
from remora.store.database import batches, upsert

# Other writers get their turn between transactions of this many messages.
_BATCH = 1000
# The branch that is checked out now says nothing about a conversation older than this.
_LIVE_MILLIS = 600 * clock.SECOND


@dataclass(frozen=True)
class Captured:
    """What listeners are told, inside the transaction."""

    app: App
    project: str
    transcript: Transcript
    messages: Sequence[Message]
    """The new ones, as stored."""
    branch: str | None
    admits: Callable[[str, int], bool]
    """Whether something that came with this message key at this time may be stored."""


LISTENERS: list[Callable[[Connection, Captured], None]] = []


@dataclass(frozen=True)
class Outcome:
    added: int = 0
    paused: bool = False
    """Capture is off here now, so what was said while it was on has yet to come in."""


_SAVE = upsert(sessions)
_SAVE = _SAVE.on_conflict_do_update(
    list(sessions.primary_key), set_={column.name: column for column in _SAVE.excluded if not column.primary_key}
)


def capture(app: App, transcript: Transcript, project: str | None = None) -> Outcome:
    if transcript.subagent and not app.settings.capture_subagents:
        return Outcome()
    app.part(OutsideFlips).take_in()
    # A conversation without a folder must not become user-wide memory.
    project = project or project_for(app, transcript.workspace or "/no folder")
    added = 0
    parts = list(batches(transcript.messages, _BATCH)) or [[]]
    # A file goes with the message that carried it. A tool's files have none, and go last.
    part_of = {each.key: number for number, part in enumerate(parts) for each in part} if transcript.attachments else {}
    for number, part in enumerate(parts):
        files = [each for each in transcript.attachments if part_of.get(each.key, len(parts) - 1) == number]
        outcome = _capture_batch(app, project, replace(transcript, messages=part, attachments=files))
        added += outcome.added
    return Outcome(added, outcome.paused)


def _capture_batch(app: App, project: str, transcript: Transcript) -> Outcome:
    settings, session = app.settings, transcript.session
    said = {message_id(session, each.key): each for each in reversed(transcript.messages)}
    texts = {id_: _capped(clean(each.text, settings)) for id_, each in reversed(said.items())}
    with app.db.write() as connection:
        before = session_row(connection, project, session)
        switches = Switches(connection, settings, project, session, transcript.parent)
        carriers = {message_id(session, each.key) for each in transcript.attachments}
        markers = excluded(connection, project, [WHOLE_PROJECT, session, *said, *carriers])
        purged_until = max(markers.get(WHOLE_PROJECT, -(2**62)), markers.get(session, -(2**62)))

        def admits(key: str, time: int) -> bool:
            return time > purged_until and switches.captured_at(time) and message_id(session, key) not in markers

        known = message_rows(connection, project, list(said)) if before else {}
        unseen = [(id_, said[id_], text) for id_, text in texts.items() if id_ not in known]
        if not switches.on("capture"):
            doubted = clock.now() - _LIVE_MILLIS if switches.ahead_of_clock else 2**62
            while_off = [id_ for id_, each, _ in unseen if each.time > doubted or not switches.captured_at(each.time)]
            exclude(connection, project, while_off)
            _drop_title(connection, project, session)
            return Outcome(paused=True)

        position, turn = (before.received, before.turn) if before else (0, None)
        echoed = _shown_gists(connection, project, session) if any(e.role != "user" for _, e, _ in unseen) else []
        new: list[Message] = []
        untitled = before is not None and before.title == ""
        for id_, each, text in unseen:
            allowed = admits(each.key, each.time)
            # Hosts make titles from what was said, mostly from the first message.
            untitled |= not allowed or (position == 0 and text != each.text)
            if not allowed or not text.strip():
                continue
            turn = id_ if each.role == "user" else turn
            echo = bool(echoed) and each.role != "user" and only_echoes(text, echoed)
            speaker = each.speaker and clean(each.speaker, settings)
            new.append(
                Message(id_, session, each.key, each.role, speaker, each.time, each.zone, position, turn, text, echo)
            )
            position += 1
        if before is None and not new and not any(admits(each.key, each.time) for each in transcript.attachments):
            return Outcome()

        row = _updated_session(before, transcript, new, on_this_machine=not is_served(project))
        row.update(project_id=project, received=position, turn=turn)
        if untitled or transcript.title:
            row["title"] = "" if untitled else clean(transcript.title or "", settings)[: limits.NAME_CHARS]
        connection.execute(_SAVE, row)
        if new:
            add_messages(connection, project, new, hidden_by=session if row["hidden"] else None)
            record(connection, project, transcript.agent, "capture", session, len(new))
        if not row["hidden"]:
            # The folder of a conversation on another machine is only a label.
            heard = replace(transcript, workspace=None) if is_served(project) else transcript
            for listener in LISTENERS:
                listener(connection, Captured(app, project, heard, new, row["branch"], admits))
    return Outcome(len(new))


def _updated_session(
    before: Row[Any] | None, transcript: Transcript, new: Sequence[Message], *, on_this_machine: bool
) -> dict[str, Any]:
    row: dict[str, Any] = dict(before._mapping) if before else dict.fromkeys(sessions.columns.keys())
    if before is None:
        row |= {"id": transcript.session, "agent": transcript.agent, "hidden": False}
        row |= {"workspace": transcript.workspace, "parent": transcript.parent}
        if on_this_machine and transcript.workspace and new and clock.now() - new[0].time < _LIVE_MILLIS:
            row["branch"] = Folder.at(transcript.workspace).branch()
    times = [each.time for each in new] or [each.time for each in transcript.attachments]
    if times := times + [time for time in (row["started_at"], row["updated_at"]) if time is not None]:
        row |= {"started_at": min(times), "updated_at": max(times)}
    row["branch"] = transcript.branch or row["branch"]
    row["compacted_at"] = max(transcript.compacted_at or 0, row["compacted_at"] or 0) or None
    return row


def _drop_title(connection: Connection, project: str, session: str) -> None:
    untitled = (sessions.c.project_id == project, sessions.c.id == session, sessions.c.title.is_(None))
    connection.execute(sessions.update().where(*untitled).values(title=""))


def _shown_gists(connection: Connection, project: str, session: str) -> list[Gist]:
    refs = shown(connection, project, session)
    return [Gist.of(text) for scope in seen_from(project) for text in texts_of(connection, scope, refs).values()]


def _capped(text: str) -> str:
    if len(text) <= limits.MESSAGE_CHARS:
        return text
    half = limits.MESSAGE_CHARS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
