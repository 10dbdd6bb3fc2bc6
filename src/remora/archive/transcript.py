"""A conversation, or the newest part of one, on its way into the archive. Times are epoch milliseconds."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Said:
    key: str
    """The host's own id for the message; unique within the session."""
    role: str
    text: str
    time: int
    speaker: str | None = None
    zone: str | None = None
    """The speaker's IANA zone or UTC offset, if the host knows it."""


@dataclass(frozen=True, slots=True)
class Attached:
    key: str
    """The key of the message or tool result that carried the file."""
    kind: Literal["image", "file"]
    path: str
    """Where the host keeps the bytes."""
    digest: str
    time: int
    name: str | None = None
    media_type: str | None = None
    size: int | None = None


@dataclass
class Transcript:
    session: str
    workspace: str | None
    """The folder where the conversation began."""
    agent: str
    """The assistant's peer name: `dsh`, `claude-code`, `codex`."""
    title: str | None = None
    parent: str | None = None
    subagent: bool = False
    branch: str | None = None
    compacted_at: int | None = None
    """When earlier turns last left the model's view."""
    messages: list[Said] = field(default_factory=list)
    attachments: list[Attached] = field(default_factory=list)
