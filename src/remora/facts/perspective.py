"""Whose facts a caller reads: an assistant its own and the shared ones, a person all."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from remora.facts.fact import SHARED, USER
from remora.facts.tables import facts
from remora.operation import Call, FromHost

_OTHERS = select(facts.c.id).where(
    facts.c.project_id.in_(bindparam("projects", expanding=True)),
    facts.c.observer.not_in([SHARED, bindparam("observer")]),
)


def observer_for(agent: str | None) -> str:
    """An assistant's name as an observer, which cannot be that of another kind of peer."""
    return "assistant" if agent in (None, SHARED, USER) else str(agent)


def viewer(call: Call, request: FromHost) -> str | None:
    """None for a person who names no assistant."""
    return observer_for(request.agent) if call.by_agent or request.agent else None


def unseen_by(connection: Connection, projects: Sequence[str], observer: str | None) -> set[str]:
    """The ids of other assistants' own facts."""
    return set(connection.scalars(_OTHERS, {"projects": list(projects), "observer": observer})) if observer else set()
