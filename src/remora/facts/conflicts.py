"""Different facts on one subject that claim the same time."""

from collections.abc import Sequence
from itertools import groupby

from sqlalchemy import ColumnElement, Connection

from remora.facts.fact import Fact, select_facts
from remora.facts.tables import facts


def rivals_of(connection: Connection, fact: Fact) -> list[Fact]:
    if fact.subject is None or fact.superseded_by:
        return []
    others = select_facts(connection, fact.project_id, facts.c.subject == fact.subject, facts.c.superseded_by.is_(None))
    return [other for other in others if _clash(fact, other)]


def open_conflicts(connection: Connection, project: str, *where: ColumnElement[bool]) -> list[Sequence[Fact]]:
    """For each subject in dispute, the facts that clash, oldest first."""
    standing = select_facts(connection, project, facts.c.subject.is_not(None), facts.c.superseded_by.is_(None), *where)
    by_subject = groupby(sorted(standing, key=lambda fact: fact.subject or ""), key=lambda fact: fact.subject)
    groups = (list(group) for _, group in by_subject)
    clashing = ([fact for fact in group if any(_clash(fact, other) for other in group)] for group in groups)
    return [group for group in clashing if group]


def _clash(one: Fact, other: Fact) -> bool:
    settled = one.settled_at is not None and one.settled_at == other.settled_at
    apart = one.session_only and other.session_only and one.session != other.session
    apart |= not (one.seen_by(other.observer) or other.seen_by(one.observer))
    return one.fingerprint != other.fingerprint and not settled and not apart and one.overlaps(other)
