"""What is asked of the searcher, and what it answers. Times are epoch milliseconds unless typed otherwise."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Within:
    """Which passages may match. It applies before any best-of cut."""

    kinds: Set[str] | None = None
    valid_at: int | None = None
    historical: bool = False
    """`valid_at` is a time that was asked for, and not the clock's reading of the present."""
    known_at: int | None = None
    archived: bool = False
    audience: str | None = None
    source: str | None = None
    refs: Set[str] | None = None
    not_refs: Set[str] = frozenset()
    not_source_since: tuple[str, int] | None = None
    """A session and a time: its messages from then on are in front of the model already."""


@dataclass(frozen=True)
class Query:
    text: str
    now: datetime
    """In the asker's zone, for relative dates."""
    limit: int = 10
    previous: str = ""
    """The message before this one, which a short follow-up leans on."""
    within: Within = Within()
    explain: bool = True
    """Whether matches carry their signals."""
    vectors: dict[tuple[str, str], Any] = field(default_factory=dict, compare=False, repr=False)
    """By model and text. Copies of a query share them, so that searching kinds apart embeds nothing twice."""


@dataclass(frozen=True, slots=True)
class Match:
    """A message, fact or other thing, with the passage of it that matched best."""

    project_id: str
    kind: str
    ref: str
    source_id: str | None
    role: str | None
    speaker: str | None
    time: int
    text: str
    score: float
    signals: Mapping[str, float] = field(default_factory=dict)
    """The named parts that add up to the score."""
