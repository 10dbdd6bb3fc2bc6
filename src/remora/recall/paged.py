"""The part of the brief that comes from pages: the user's card, two summaries and the page list."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock
from remora.facts.fact import Fact
from remora.pages.briefs import (
    MOST_LISTED,
    last_summary,
    listed,
    messages_covered,
    said_before,
    standing,
    summary_lines,
    users_card,
)
from remora.recall.digest import fit_digest, still_true
from remora.screening.blocks import one_line
from remora.search.moments import day

_CARD_CHARS = 600
_MOST_LINES, _LINE_CHARS = 12, 800
# A conversation often begins before the one that it follows has been summarised.
_LATE_SUMMARY = 10 * clock.MINUTE


@dataclass(frozen=True)
class Reader:
    """Whom a brief is for."""

    projects: Sequence[str]
    zone: tzinfo
    viewer: str | None
    session: str | None
    conversation: Row[Any] | None = None
    summarising: bool = False


@dataclass(frozen=True)
class Chosen:
    """By id."""

    card_facts: list[str]
    card_lines: list[str]
    pages: list[str]
    last: list[str] = field(default_factory=list)
    last_until: int = 0
    own: list[str] = field(default_factory=list)
    compacted_at: int = 0
    awaited: int = 0
    """How many messages its own summary must cover to reach that compaction. Zero once it does."""


@dataclass(frozen=True)
class Paged:
    text: str
    ids: list[str]
    card: list[Fact]
    chosen: Chosen


def from_pages(
    connection: Connection, reader: Reader, earlier: Chosen | None, began_at: int, now: int, said: Set[str]
) -> Paged:
    """`said` are texts that the brief has already."""
    projects = reader.projects
    named = listed(connection, projects, earlier.pages if earlier else None, now)
    chosen = earlier or Chosen(*users_card(connection, projects, reader.viewer, now), [page.id for page in named])
    on_card = still_true(connection, projects, chosen.card_facts, began_at, now)
    facts, card = fit_digest((e for e in on_card if earlier or e.text not in said), reader.zone, {}, _CARD_CHARS)
    if not earlier:
        chosen = replace(chosen, card_facts=[fact.id for fact in facts])
    looks = not earlier or (reader.summarising and now - began_at < _LATE_SUMMARY)
    if looks and (last := last_summary(connection, projects[0], reader.session, chosen.last_until, began_at, now)):
        chosen = replace(chosen, last=last[0], last_until=last[1])
    if reader.conversation:
        chosen = _after_compaction(connection, chosen, reader.conversation, now)
    lines = standing(connection, projects, chosen.card_lines + chosen.last + chosen.own, now)

    def bullets(ids: list[str]) -> list[str]:
        texts = [one_line(line.text).removeprefix("- ") for line in lines if line.id in ids]
        return [f"- {text[:_LINE_CHARS]}" for text in texts[:_MOST_LINES]]

    session = next((one_line(line.key) for line in lines if line.id in chosen.last), "")
    names = "; ".join([page.name for page in named[:MOST_LISTED]] + ["…"] * (len(named) > MOST_LISTED))
    parts = {
        "About the user": [*bullets(chosen.card_lines), card],
        f"Summary of a previous session ({session}, {day(chosen.last_until, reader.zone)})": bullets(chosen.last),
        "Earlier in this conversation": bullets(chosen.own),
        "Pages, which remora_read opens by name": [names],
    }
    text = "\n".join(line for head, body in parts.items() if any(body) for line in (f"{head}:", *body) if line)
    return Paged(text, [fact.id for fact in facts] + [each.id for each in (*named, *lines)], facts, chosen)


def _after_compaction(connection: Connection, chosen: Chosen, conversation: Row[Any], now: int) -> Chosen:
    """Its summary is taken anew until that reaches the compaction, which may be a moment after it."""
    if (compacted_at := conversation.compacted_at or 0) > chosen.compacted_at:
        chosen = replace(chosen, compacted_at=compacted_at, awaited=said_before(connection, conversation))
    if not chosen.awaited:
        return chosen
    session = (connection, conversation.project_id, conversation.id)
    lines, covered = summary_lines(*session, now), messages_covered(*session)
    return replace(chosen, own=lines, awaited=chosen.awaited * (covered < chosen.awaited))
