"""A rule, and which rules are in force."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select

from remora import limits
from remora.playbook.tables import rules
from remora.projects.things import Ref

DISTILLED = "consolidation"
"""The author of a rule that was drawn from facts."""

State = Literal["proposed", "rejected", "active", "retired", "misleading", "replaced"]
Status = State | Literal["upcoming", "expired"]

_OLDEST_FIRST = (rules.c.created_at, rules.c.id)
_STANDING = (
    select(rules)
    .where(rules.c.project_id.in_(bindparam("projects", expanding=True)), rules.c.state == "active", ~rules.c.hidden)
    .where(or_(rules.c.valid_to.is_(None), rules.c.valid_to > bindparam("now")))
    .order_by(*_OLDEST_FIRST)
)


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A row of the rules table."""

    project_id: str
    id: str
    text: str
    state: State
    author: str
    created_at: int
    valid_from: int | None = None
    valid_to: int | None = None
    replaces: str | None = None
    hidden: bool = False

    @property
    def ref(self) -> Ref:
        return Ref(self.project_id, self.id)

    def status(self, now: int) -> Status:
        if self.state != "active":
            return self.state
        if self.valid_to is not None and self.valid_to <= now:
            return "expired"
        return "upcoming" if self.valid_from is not None and self.valid_from > max(now, self.created_at) else "active"


def select_rules(
    connection: Connection, projects: Sequence[str], *where: ColumnElement[bool], hidden: bool = False
) -> list[Rule]:
    """Oldest first. `hidden` admits forgotten ones too."""
    query = select(rules).where(rules.c.project_id.in_(projects), *where).order_by(*_OLDEST_FIRST)
    return [Rule(**row._asdict()) for row in connection.execute(query if hidden else query.where(~rules.c.hidden))]


def standing_rules(connection: Connection, projects: Sequence[str], now: int) -> list[Rule]:
    """Those that apply now or will, oldest first."""
    return [Rule(**row._asdict()) for row in connection.execute(_STANDING, {"projects": list(projects), "now": now})]


def in_force(connection: Connection, projects: Sequence[str], now: int) -> list[Rule]:
    """What the model is shown."""
    return fitting(rule for rule in standing_rules(connection, projects, now) if rule.status(now) == "active")


def fitting(candidates: Iterable[Rule]) -> list[Rule]:
    """Adding a rule never overfills the playbook, but a merge, an import or an undo can."""
    chosen: list[Rule] = []
    room = limits.PLAYBOOK_CHARS
    for rule in candidates:
        if len(chosen) < limits.RULES and len(rule.text) <= room:
            chosen.append(rule)
            room -= len(rule.text)
    return chosen
