"""The one way in for conversations, whether live, from an archive or through `ingest`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock, limits
from remora.app import App
from remora.archive.messages import Message, add_messages, message_id, message_rows
from remora.archive.sessions import session_row
from remora.archive.showings import shown_gists
from remora.archive.tables import sessions
from remora.archive.transcript import Transcript
from remora.login import Login
from remora.projects.exclusions import WHOLE_PROJECT, exclude, excluded
from remora.projects.finding import project_for
from remora.projects.folders import Folder
from remora.projects.outside import OutsideFlips
from remora.projects.scopes import is_served
from remora.projects.switches import Switches
from remora.screening.screen import clean
from remora.search.dates.fields import known_zone
from remora.search.overlap import only_echoes
from remora.settings import Settings
from remora.store.audit import record
from remora.store.database import batches, upsert

# Other writers get their turn between transactions of this many messages.
_BATCH = 1000
# The branch that is checked out now says nothing about a conversation older than this.
LIVE_MILLIS = 10 * clock.MINUTE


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
    waiting: int = 0
    """Messages that are kept for a server which is away."""


SENDERS: list[Callable[[App, Login, Transcript, str], Outcome]] = []
"""The one that takes a transcript, with its project, to the server that this home is logged in to."""


class Gate:
    """What the switches and the markers let in of a transcript."""

    def __init__(self, connection: Connection, settings: Settings, project: str, transcript: Transcript) -> None:
        session = self._session = transcript.session
        self._switches = Switches(connection, settings, project, session, transcript.parent)
        keys = {each.key for each in transcript.messages} | {each.key for each in transcript.attachments}
        refs = [WHOLE_PROJECT, session, *(message_id(session, key) for key in keys)]
        self._markers = excluded(connection, project, refs)
        self._purged_until = max(self._markers.get(ref, -(2**62)) for ref in (WHOLE_PROJECT, session))
        self.is_open = self._switches.on("capture")

    def admits(self, key: str, time: int) -> bool:
        marked = time <= self._purged_until or message_id(self._session, key) in self._markers
        return not marked and self._switches.captured_at(time)

    def was_off(self, time: int) -> bool:
        """Asked while it is closed: whether what was said then stays out for good."""
        doubted = self._switches.ahead_of_clock and time > clock.now() - LIVE_MILLIS
        return doubted or not self._switches.captured_at(time)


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
    if not is_served(project) and (login := app.login):
        [send] = SENDERS
        return send(app, login, transcript, project)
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
    texts = {id_: storable(each.text, settings) for id_, each in reversed(said.items())}
    with app.db.write() as connection:
        before = session_row(connection, project, session)
        gate = Gate(connection, settings, project, transcript)
        known = message_rows(connection, project, list(said)) if before else {}
        unseen = [(id_, said[id_], text) for id_, text in texts.items() if id_ not in known]
        if not gate.is_open:
            exclude(connection, project, [id_ for id_, each, _ in unseen if gate.was_off(each.time)])
            _drop_title(connection, project, session)
            return Outcome(paused=True)

        position, turn = (before.received, before.turn) if before else (0, None)
        echoed = shown_gists(connection, project, session) if any(e.role != "user" for _, e, _ in unseen) else []
        new: list[Message] = []
        untitled = before is not None and before.title == ""
        for id_, each, text in unseen:
            allowed = gate.admits(each.key, each.time)
            # Hosts make titles from what was said, mostly from the first message.
            untitled |= not allowed or (position == 0 and text != each.text)
            if not allowed or not text.strip():
                continue
            turn = id_ if each.role == "user" else turn
            echo = bool(echoed) and each.role != "user" and only_echoes(text, echoed)
            speaker, zone = each.speaker and clean(each.speaker, settings), known_zone(each.zone)
            new.append(Message(id_, session, each.key, each.role, speaker, each.time, zone, position, turn, text, echo))
            position += 1
        if before is None and not new and not any(gate.admits(each.key, each.time) for each in transcript.attachments):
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
                listener(connection, Captured(app, project, heard, new, row["branch"], gate.admits))
    return Outcome(len(new))


def _updated_session(
    before: Row[Any] | None, transcript: Transcript, new: Sequence[Message], *, on_this_machine: bool
) -> dict[str, Any]:
    row: dict[str, Any] = dict(before._mapping) if before else dict.fromkeys(sessions.columns.keys())
    if before is None:
        row |= {"id": transcript.session, "agent": transcript.agent, "hidden": False}
        row |= {"workspace": transcript.workspace, "parent": transcript.parent}
        if on_this_machine and transcript.workspace and new and clock.now() - new[0].time < LIVE_MILLIS:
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


def storable(text: str, settings: Settings) -> str:
    text = clean(text, settings)
    if len(text) <= limits.MESSAGE_CHARS:
        return text
    half = limits.MESSAGE_CHARS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
