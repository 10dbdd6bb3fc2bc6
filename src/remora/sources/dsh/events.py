"""What DSH's session events say. Archives and the bundle deliver the same shapes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from remora.archive.transcript import Attached, Said, Transcript
from remora.sources.lines import expecting_shapes, identifier, in_calendar, optional, well_formed
from remora.sources.reading import UnreadableArchive

Event = Mapping[str, Any]

AGENT = "dsh"
NEWEST_VERSION = 4
EVENT_TYPES = (
    "user/message",
    "assistant/message",
    "tool/result",
    "session/title",
    "session/end-seed",
    "compaction/summary",
)

_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")


def transcribe(header: Event, events: Iterable[Event], dsh_home: Path, damage: list[str] | None = None) -> Transcript:
    """What people and the assistant said in these events, less whatever a fork inherited.

    Given `damage`, a malformed event is noted there and passed over.
    """
    version = header.get("version")
    if version not in range(NEWEST_VERSION + 1):
        raise UnreadableArchive(f"unknown format: DSH session version {version!r}")
    with expecting_shapes():
        transcript = Transcript(
            session=identifier(header["id"]),
            workspace=optional(header.get("cwd")),
            agent=AGENT,
            parent=optional(header.get("parentSession")),
            subagent=header.get("origin") == "subagent",
        )
    for event in events:
        try:
            with expecting_shapes():
                inherited = ends_seed(event) or event["seq"] < header.get("seedLength", 0)
                _apply(transcript, event, dsh_home)
        except UnreadableArchive as error:
            if damage is None:
                raise
            damage.append(str(error))
            continue
        if inherited:
            transcript.messages.clear()
            transcript.attachments.clear()
    return transcript


def ends_seed(event: Event) -> bool:
    """A resume logs the same event, without `inherited`."""
    return bool(event["type"] == "session/end-seed" and event["data"].get("inherited"))


def _apply(transcript: Transcript, event: Event, dsh_home: Path) -> None:
    data = event.get("data", {})
    match event["type"]:
        # DSH and its plugins also speak in the user's role, under an open set of other kinds.
        case "user/message" if data["source"]["kind"] == "user":
            transcript.messages += _said(data, "user", in_calendar(event["time"]))
            transcript.attachments += _attached(data, in_calendar(event["time"]), dsh_home)
        case "assistant/message":
            transcript.messages += _said(data["message"], "assistant", in_calendar(event["time"]))
        case "tool/result":
            transcript.attachments += _attached(data["message"], in_calendar(event["time"]), dsh_home)
        case "session/title":
            transcript.title = well_formed(data["title"])
        case "compaction/summary":
            transcript.compacted_at = in_calendar(event["time"])


def _said(message: Event, role: str, time: int) -> Iterator[Said]:
    text = well_formed("".join(block["text"] for block in message["content"] if block["type"] == "text"))
    if text.strip():
        zone = optional(message.get("source", {}).get("clientTimeZone"))
        yield Said(key=identifier(message["id"]), role=role, text=text, time=time, zone=zone)


def _attached(message: Event, time: int, dsh_home: Path) -> Iterator[Attached]:
    for outer in message["content"]:
        # Up to version 3 a tool's output is one level down.
        for block in outer["content"] if outer["type"] == "tool-result" else [outer]:
            if block["type"] not in ("image", "file"):
                continue
            attachment = block["attachment"]
            name = optional(attachment.get("name"))
            if not (found := _DIGEST.fullmatch(attachment["attachmentId"])):
                continue
            yield Attached(
                key=identifier(message["id"]),
                kind=block["type"],
                path=str(dsh_home / "attachments" / "v1" / _stored_at(block["type"], found[1], name)),
                digest=found[1],
                time=time,
                name=name,
                media_type=optional(attachment.get("mediaType")),
                size=size if isinstance(size := attachment.get("bytes"), int) and 0 <= size < 2**53 else None,
            )


def _stored_at(kind: str, digest: str, name: str | None) -> Path:
    if kind == "image":
        return Path("objects", digest[:2], digest)
    if name and name.strip(". ") and not re.search(r"[/\\:\0]", name):
        return Path("files", digest[:2], digest, name)
    # The same bytes, by a path that the name cannot steer.
    return Path("file-objects", digest[:2], digest)
