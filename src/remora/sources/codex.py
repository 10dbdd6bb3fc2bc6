"""Codex's conversations: `sessions/<year>/<month>/<day>/rollout-*.jsonl`, and the same in `archived_sessions`."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from remora import clock
from remora.archive.transcript import Said, Transcript
from remora.sources.lines import (
    Record,
    Records,
    expecting_shapes,
    files_below,
    identifier,
    optional,
    parse,
    read_lines,
    time_of,
    well_formed,
)
from remora.sources.reading import Reading, UnreadableArchive

AGENT = "codex"

# The events shown to the user. The model's input items mix the user's words with instructions, hooks and summaries.
_TYPES = (
    "user_message",
    "agent_message",
    "UserMessage",
    "AgentMessage",
    "task_started",
    "turn_context",
    "compacted",
    "thread_name_updated",
)
# The editor extensions put open files and selections ahead of this line.
_REQUEST = "## My request for Codex:"
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
_COPYING_MILLIS = 2 * clock.SECOND


def find(path: Path) -> Iterator[Path]:
    """The rollouts in Codex's folder or any folder in it, or the one file given."""
    return files_below(path, "sessions", "archived_sessions")


def read(file: Path, offset: int = 0) -> Reading:
    """What the rollout holds after `offset`, which is 0 or comes from an earlier reading."""
    with file.open("rb") as stream, expecting_shapes():
        header = _header(stream)
        if header is None:
            return Reading(None, 0)
        transcript, records, zone = _opening(header["payload"]), Records(stream, offset, _TYPES), None
        inherited = records.end == 0 and bool(header["payload"].get("forked_from_id"))
        for record in records:
            inherited = inherited and not _after_fork(record, header)
            if record.get("type") == "turn_context":
                zone = optional(record["payload"].get("timezone"))
            elif not inherited:
                _apply(transcript, record, zone)
    return Reading(transcript, 0 if inherited else records.end, records.damage)


def opening(file: Path) -> Transcript | None:
    """Which conversation this is and where it began, without its messages."""
    with file.open("rb") as stream, expecting_shapes():
        header = _header(stream)
        return _opening(header["payload"]) if header else None


def _header(stream: BinaryIO) -> Record | None:
    first = next((line for line in read_lines(stream) if line.removeprefix(BOM_UTF8).strip()), b"")
    if not first.endswith(b"\n"):
        return None
    header = parse(first)
    if header.get("type") != "session_meta":
        raise UnreadableArchive("unknown format: the first line is not a Codex session_meta record")
    return header


def _opening(meta: Record) -> Transcript:
    source = meta.get("source")
    # Reviews, spawned agents and Codex's own background work.
    subagent = isinstance(source, dict) and bool(source.keys() & {"subagent", "internal"})
    session = identifier(meta["id"])
    parents = (meta.get(name) for name in ("forked_from_id", "parent_thread_id", "session_id"))
    return Transcript(
        session,
        optional(meta.get("cwd")),
        AGENT,
        parent=optional(next((each for each in parents if each and each != session), None)),
        subagent=subagent,
        branch=optional((meta.get("git") or {}).get("branch")),
    )


def _after_fork(record: Record, header: Record) -> bool:
    """A fork may begin with a copy of its parent under new timestamps. A turn's id still tells when it began."""
    began, forked = _minted(record["payload"].get("turn_id")), _minted(header["payload"]["id"])
    if began and forked:
        return began >= forked
    return time_of(record) > time_of(header) + _COPYING_MILLIS


def _minted(id_: str | None) -> int | None:
    found = _UUID_7.match(id_ or "")
    return int(found[1] + found[2], 16) if found else None


def _apply(transcript: Transcript, record: Record, zone: str | None) -> None:
    match record.get("type"), record["payload"]:
        case "event_msg", {"type": "user_message", "message": text} as event if event.get("kind") in (None, "plain"):
            _add(transcript, record, "user", text, zone)
        case "event_msg", {"type": "agent_message", "message": text}:
            _add(transcript, record, "assistant", text, zone)
        case "event_msg", {"type": "item_completed", "item": {"type": "UserMessage" | "AgentMessage" as kind} as item}:
            text = "".join(part["text"] for part in item["content"] if part["type"].lower() == "text")
            _add(transcript, record, "user" if kind == "UserMessage" else "assistant", text, zone)
        case "event_msg", {"type": "thread_name_updated", "thread_name": title}:
            transcript.title = optional(title)
        case "compacted", _:
            transcript.compacted_at = time_of(record)


def _add(transcript: Transcript, record: Record, role: str, text: str, zone: str | None) -> None:
    if role == "user" and text.lstrip().startswith("# "):
        text = text.rpartition(_REQUEST)[2]
    # What a subagent is told comes from its parent, not from the user.
    if (text := well_formed(text).strip()) and not (role == "user" and transcript.subagent):
        time = time_of(record)
        # Only some releases give messages an id, and a provider's ids can repeat.
        transcript.messages.append(Said(f"{role}-{time}-{len(text)}", role, text, time, zone=zone))
