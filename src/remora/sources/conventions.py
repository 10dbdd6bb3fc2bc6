"""How Honcho's peers and Hindsight's transcripts are spelt here. The importers and the protocols both ask."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from remora.facts.fact import SHARED, USER
from remora.store.ids import derived_id

Role = Literal["user", "assistant"]

SHARED_PEER = "shared-knowledge"
"""The peer under which dsh-honcho-memory keeps what all assistants may read."""
_DSH_PEER, _DSH = "deepseek", "dsh"
_ASSISTANTS = {"assistant", "ai", "agent", "bot", "model", "deepseek", "dsh", "claude", "codex", "gpt", "hermes"}
CONVERSATIONS = ("conversation:", "chat:")
"""How the ids begin under which Hindsight's coding-agent engine keeps transcripts."""


def observer_of(observer: str, observed: str) -> str:
    """A peer's view of itself is Honcho's common one."""
    return SHARED if observer in (SHARED_PEER, USER, observed) else _named(observer)


def about_of(observed: str) -> str | None:
    """What the shared peer knows of itself is about the project."""
    return None if observed == SHARED_PEER else _named(observed)


def peer_of(name: str | None) -> str:
    """The peer that an observer, or whom a fact is about, is in Honcho."""
    return SHARED_PEER if name is None or name == SHARED else _DSH_PEER if name == _DSH else name


def _named(peer: str) -> str:
    return _DSH if peer == _DSH_PEER else peer


def role_of(peer: str, metadata: Mapping[str, Any]) -> Role:
    """Honcho has no roles, but most clients note one."""
    if (role := metadata.get("role")) not in ("user", "assistant"):
        role = "user" if _ASSISTANTS.isdisjoint(re.split(r"[\W_\d]+", peer.casefold())) else "assistant"
    return "user" if role == "user" else "assistant"


class Turn(NamedTuple):
    key: str
    """The same whenever the turn is sent again, appended or with the whole transcript."""
    role: Role
    text: str
    time: str | None


def turns_of(content: str) -> list[Turn] | None:
    """What the user and the assistant say in a transcript of one JSON turn a line. None if it is not one."""
    try:
        lines = [json.loads(line) for line in content.split("\n") if line.strip()]
        said = [(line["role"], line["content"], line.get("timestamp")) for line in lines]
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    if not said or not all(isinstance(text, str) and isinstance(time, str | None) for _, text, time in said):
        return None
    spoken = ((role, text, time) for role, text, time in said if role in ("user", "assistant"))
    return [Turn(derived_id("t", role, time or "", text), role, text, time) for role, text, time in spoken]
