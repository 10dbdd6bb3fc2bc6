"""Facts as things with an id."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock
from remora.facts.fact import Authority, Fact, duplicates_of
from remora.facts.tables import facts
from remora.facts.versions import history_of
from remora.facts.views import show_fact
from remora.projects.scopes import is_user_wide
from remora.projects.things import Kind, Ref, locate_as, register


def _duplicates(connection: Connection, row: Row[Any]) -> list[Ref]:
    """An old version goes with those that ended as it did, and leaves what was stated anew."""
    fact, now = Fact.of(row), clock.now()
    same = duplicates_of(connection, fact, hidden=True)
    if fact.superseded_by or fact.ended(now):
        end = fact.valid_to or now
        same = [each for each in same if each.hidden or (each.id != fact.superseded_by and each.ended(end))]
    return [each.ref for each in same]


def _versions(connection: Connection, row: Row[Any]) -> list[str]:
    return [each.id for each in history_of(connection, Fact.of(row))]


def _from_user(connection: Connection, row: Row[Any]) -> bool:
    same = duplicates_of(connection, Fact.of(row))
    return is_user_wide(row.project_id) or any(each.authority >= Authority.USER for each in same)


FACT = Kind("fact", facts, show_fact, _duplicates, lambda _, row: str(row.text), _from_user, versions=_versions)
register(FACT)


def find_fact(connection: Connection, projects: Sequence[str], id_: str) -> Fact:
    return Fact.of(locate_as(FACT, connection, projects, id_, "Store the new fact by itself."))
