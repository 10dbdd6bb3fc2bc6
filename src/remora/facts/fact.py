"""A fact, and how it stands at a given time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, FromClause, Row, and_, case, func, or_, select

from remora import clock
from remora.facts.tables import facts
from remora.projects.scopes import is_user_wide
from remora.projects.things import Ref
from remora.store.database import batches

Scope = Literal["session", "project", "user"]
Status = Literal["current", "upcoming", "expired", "superseded", "archived", "forgotten"]
FactKind = Literal["world", "experience", "observation"]
Basis = Literal["deduction", "pattern", "contradiction"]
Now = int | ColumnElement[int]

SHARED = "shared"
"""The observer of the canonical layer, which every assistant reads."""
USER = "user"
"""The user, as the peer that a fact is about."""


class Authority(IntEnum):
    IMPORTED = 1
    AGENT = 2
    USER = 3


@dataclass(frozen=True, kw_only=True)
class Fact:
    """A row of the facts table."""

    project_id: str
    id: str
    text: str
    fingerprint: str
    subject: str | None = None
    valid_from: int | None
    valid_to: int | None = None
    recorded_at: int
    superseded_at: int | None = None
    superseded_by: str | None = None
    source: str
    authority: int
    observer: str = SHARED
    about: str | None = None
    kind: FactKind = "world"
    basis: Basis | None = None
    session: str | None = None
    session_only: bool = False
    branch: str | None = None
    zone: str | None = None
    importance: float = 0.5
    tags: list[str] = field(default_factory=list)
    correction: bool = False
    pinned: bool = False
    settled_at: int | None = None
    used_at: int
    archived: bool = False
    hidden: bool = False

    @classmethod
    def of(cls, row: Row[Any]) -> "Fact":
        return cls(**row._asdict())

    @property
    def ref(self) -> Ref:
        return Ref(self.project_id, self.id)

    @property
    def time(self) -> int:
        """The date to show."""
        return self.recorded_at if self.valid_from is None else self.valid_from

    @property
    def scope(self) -> Scope:
        return "user" if is_user_wide(self.project_id) else "session" if self.session_only else "project"

    @property
    def audience(self) -> str | None:
        return self.session if self.session_only else None

    def seen_by(self, agent: str | None) -> bool:
        """An assistant reads its own facts and the shared ones. A person, who names no assistant, reads all."""
        return agent is None or self.observer in (SHARED, agent)

    def ended(self, now: int) -> bool:
        return self.valid_to is not None and self.valid_to <= now

    def status(self, now: int) -> Status:
        if self.hidden:
            return "forgotten"
        # The clock may have been set back, but the present is not before what has already happened to the fact.
        now = max(now, self.recorded_at, self.superseded_at or now)
        if self.ended(now):
            return "superseded" if self.superseded_by else "expired"
        if self.valid_from is not None and self.valid_from > now:
            return "upcoming"
        return "archived" if self.archived else "current"

    def overlaps(self, other: "Fact") -> bool:
        starts = [time for time in (self.valid_from, other.valid_from) if time is not None]
        ends = [time for time in (self.valid_to, other.valid_to) if time is not None]
        return not starts or not ends or max(starts) < min(ends)

    def strength(self, now: int, half_life_days: float) -> float:
        """1 when just used, halving while it is not. Pinned facts and corrections stay at 1."""
        if self.pinned or self.correction:
            return 1.0
        return float(0.5 ** (max(now - max(self.used_at, self.time), 0) / (half_life_days * clock.DAY)))


FACT_TIME = func.coalesce(facts.c.valid_from, facts.c.recorded_at)
"""`Fact.time`, for a query."""


def status_at(now: int) -> ColumnElement[str]:
    """`Fact.status`, for a query."""
    return case(
        (facts.c.hidden, "forgotten"),
        (_has_ended(facts, now), case((facts.c.superseded_by.is_(None), "expired"), else_="superseded")),
        (_is_to_come(facts, now), "upcoming"),
        (facts.c.archived, "archived"),
        else_="current",
    )


def true_at(now: Now, table: FromClause = facts) -> ColumnElement[bool]:
    """Neither upcoming nor ended, as `Fact.status` has it."""
    return and_(_is_to_come(table, now).is_not(True), _has_ended(table, now).is_not(True))


def _is_to_come(table: FromClause, now: Now) -> ColumnElement[bool]:
    return and_(table.c.valid_from > now, table.c.valid_from > table.c.recorded_at)


def _has_ended(table: FromClause, now: Now) -> ColumnElement[bool]:
    return or_(table.c.valid_to <= now, table.c.valid_to <= func.coalesce(table.c.superseded_at, table.c.recorded_at))


def select_facts(connection: Connection, project: str, *where: ColumnElement[bool], hidden: bool = False) -> list[Fact]:
    """Oldest first. `hidden` admits forgotten ones too."""
    query = select(facts).where(facts.c.project_id == project, *where)
    rows = connection.execute(query if hidden else query.where(~facts.c.hidden))
    return sorted(map(Fact.of, rows), key=lambda fact: (fact.recorded_at, fact.time))


def facts_by_id(connection: Connection, project: str, ids: list[str]) -> dict[str, Fact]:
    return {
        fact.id: fact for batch in batches(ids) for fact in select_facts(connection, project, facts.c.id.in_(batch))
    }


def still_as_read(connection: Connection, read: Sequence[Fact]) -> bool:
    """For facts of one project. Mere use is no change."""
    stored = facts_by_id(connection, read[0].project_id, [fact.id for fact in read])
    return all(fact.id in stored and replace(stored[fact.id], used_at=fact.used_at) == fact for fact in read)


def duplicates_of(connection: Connection, fact: Fact, *, hidden: bool = False) -> list[Fact]:
    """The fact itself, and those that say the same to the same audience."""
    same = select_facts(connection, fact.project_id, facts.c.fingerprint == fact.fingerprint, hidden=hidden)
    return [each for each in same if (each.audience, each.observer) == (fact.audience, fact.observer)]
