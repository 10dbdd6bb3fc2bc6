"""Writing facts. A fact's words never change: a new version takes over, and the old one keeps its place in time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from sqlalchemy import Connection

from remora import clock
from remora.facts.fact import Fact, duplicates_of, select_facts
from remora.facts.tables import facts
from remora.projects.tables import evidence as evidence_table
from remora.projects.things import Ref
from remora.search.passages import Findable, change, publish
from remora.store.audit import record, record_each
from remora.store.database import insert_missing

Change = Literal["added", "superseded", "changed"]

LISTENERS: list[Callable[[Connection, Fact, Change], None]] = []
"""Called in the transaction, with the fact as it now stands. Mere use and fading are no change."""

_INSERT = facts.insert()


def add_fact(connection: Connection, fact: Fact, actor: str, evidence: Iterable[Ref] = ()) -> None:
    add_facts(connection, [(fact, evidence)], actor)


def add_facts(connection: Connection, new: Sequence[tuple[Fact, Iterable[Ref]]], actor: str) -> None:
    """One or more of one project, each with its evidence."""
    connection.execute(_INSERT, [vars(fact) for fact, _ in new])
    findable = [
        Findable("fact", fact.id, fact.text, fact.time, known_from=fact.recorded_at, **_standing(fact))
        for fact, _ in new
    ]
    project = new[0][0].project_id
    publish(connection, project, findable)
    cited = [{"project_id": ref.project, "ref": ref.id, "citer": fact.id} for fact, refs in new for ref in refs]
    insert_missing(connection, evidence_table, cited)
    record_each(connection, project, actor, "store", (fact.id for fact, _ in new))
    for fact, _ in new:
        _tell(connection, fact, "added")


def update_fact(connection: Connection, fact: Fact, strength: float = 1.0, **values: Any) -> Fact:
    updated = replace(fact, **values)
    if values:
        connection.execute(facts.update().where(facts.c.project_id == fact.project_id, facts.c.id == fact.id), values)
    change(connection, fact.project_id, [fact.id], **_standing(updated, strength))
    if values.keys() - {"used_at"}:
        _tell(connection, updated, "superseded" if values.get("superseded_by") else "changed")
    return updated


def _tell(connection: Connection, fact: Fact, what: Change) -> None:
    for listener in LISTENERS:
        listener(connection, fact, what)


def supersede(connection: Connection, old: Fact, new: Fact, actor: str) -> None:
    """End `old` and its duplicates where `new` begins. After a correction, they were never true."""
    now = clock.now()
    for each in duplicates_of(connection, old):
        if each.id != new.id and each.superseded_by is None and (each.id == old.id or each.overlaps(old)):
            end = new.time if each.valid_to is None else min(new.time, each.valid_to)
            # An end before the start would be nonsense; equal, they make an empty interval.
            never = new.correction or (each.valid_from is not None and end <= each.valid_from)
            interval = dict.fromkeys(("valid_from", "valid_to"), min(each.time, now)) if never else {"valid_to": end}
            update_fact(connection, each, **interval, superseded_at=now, superseded_by=new.id)
            record(connection, each.project_id, actor, "correct" if new.correction else "supersede", each.id)


def history_of(connection: Connection, fact: Fact) -> list[Fact]:
    """Every version in its line that is not forgotten, oldest first."""
    line, frontier = {fact.id: fact}, [fact]
    while frontier:
        related = facts.c.superseded_by.in_([each.id for each in frontier]) | facts.c.id.in_(
            [each.superseded_by for each in frontier]
        )
        frontier = [
            each for each in select_facts(connection, fact.project_id, related, hidden=True) if each.id not in line
        ]
        line |= {each.id: each for each in frontier}
    shown = (each for each in line.values() if not each.hidden or each.id == fact.id)
    return sorted(shown, key=lambda each: (each.recorded_at, each.superseded_by is None))


def _standing(fact: Fact, strength: float = 1.0) -> dict[str, Any]:
    """What the indexes must know to filter and weigh it."""
    # Told today of a change next week, one goes on believing the old fact until then.
    # That stops just short of its end, by which an index tells it from a fact that has ended already.
    known_to = None if fact.superseded_at is None else max(fact.superseded_at, (fact.valid_to or 0) - 1)
    return {
        "valid_from": fact.valid_from,
        "valid_to": fact.valid_to,
        "known_to": known_to,
        "audience": fact.audience,
        "weight": weight_of(fact, strength),
        "state": "hidden" if fact.hidden else "archived" if fact.archived else "live",
    }


def weight_of(fact: Fact, strength: float) -> float:
    return round((0.8 + 0.4 * (1.0 if fact.pinned else fact.importance)) * (0.8 + 0.2 * strength), 2)
