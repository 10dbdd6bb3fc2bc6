"""Which facts consolidation has yet to read."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, select

from remora import clock
from remora.dreaming.tables import consolidations, dreamt, groundings
from remora.facts.fact import SHARED, Authority, Fact, select_facts, true_at
from remora.facts.tables import facts
from remora.store.database import put

Stage = Literal["observe", "distil"]


@dataclass(frozen=True)
class Grounds:
    """What is left of an observation's evidence."""

    facts: frozenset[str]
    intact: bool


@dataclass(frozen=True)
class Backlog:
    standing: dict[str, Fact]
    """The facts that the stage may read, oldest first."""
    due: list[Fact]
    """Each statement once."""
    grounds: dict[str, Grounds]


def last_consolidation(connection: Connection) -> int | None:
    """When a model last consolidated anything, in any project."""
    time: int | None = connection.scalar(select(func.max(consolidations.c.time)))
    return time


def backlog_of(connection: Connection, project: str, stage: Stage, since: int | None = None) -> Backlog:
    """With `since`, as for a run that nobody asked for, without older facts and those that failed before."""
    where = [true_at(clock.now()), ~facts.c.archived, ~facts.c.session_only, facts.c.kind != "observation"]
    if stage == "distil":
        # Every assistant reads a rule, and outside text must never become one.
        where += [facts.c.observer == SHARED, facts.c.authority > Authority.IMPORTED]
    standing = {fact.id: fact for fact in select_facts(connection, project, *where)}
    marks = select(dreamt.c.ref).filter_by(project_id=project, stage=stage)
    read = connection.scalars(marks.where(~dreamt.c.failed) if since is None else marks)
    known = {_statement(standing[id_]) for id_ in read if id_ in standing}
    grounds = grounds_of(connection, project, standing) if stage == "observe" else {}
    bereft = {id_ for each in grounds.values() if not each.intact for id_ in each.facts}
    due = {
        _statement(fact): fact
        for fact in standing.values()
        if _statement(fact) not in known and (since is None or fact.recorded_at >= since) and fact.id not in bereft
    }
    return Backlog(standing, [*(fact for fact in standing.values() if fact.id in bereft), *due.values()], grounds)


def grounds_of(connection: Connection, project: str, standing: Iterable[str]) -> dict[str, Grounds]:
    """By the observation's id."""
    holding, left, sizes = set(standing), defaultdict(set), {}
    for row in connection.execute(select(groundings).filter_by(project_id=project)):
        sizes[row.observation] = row.size
        if row.ref in holding:
            left[row.observation].add(row.ref)
    return {id_: Grounds(frozenset(left[id_]), len(left[id_]) == size) for id_, size in sizes.items()}


def note_read(connection: Connection, stage: Stage, backlog: Backlog, read: list[Fact], *, failed: bool) -> None:
    for fact in read:
        put(connection, dreamt, project_id=fact.project_id, stage=stage, ref=fact.id, failed=failed)
        if broken := [id_ for id_, each in backlog.grounds.items() if not each.intact and fact.id in each.facts]:
            own = groundings.delete().filter_by(project_id=fact.project_id, ref=fact.id)
            connection.execute(own.where(groundings.c.observation.in_(broken)))


def _statement(fact: Fact) -> tuple[str, str]:
    return fact.fingerprint, fact.observer
