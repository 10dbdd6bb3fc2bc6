"""What was drawn from a fact lasts no longer than the fact. Forgetting and purging follow the citations themselves."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from remora import clock
from remora.dreaming.tables import groundings
from remora.facts.fact import Basis, Fact, select_facts
from remora.facts.tables import facts
from remora.facts.versions import Change, update_fact
from remora.playbook.lifecycle import end
from remora.playbook.rule import select_rules
from remora.playbook.tables import rules
from remora.projects.things import citers_of, evidence_of
from remora.store.audit import record


def end_of(basis: Basis | None, evidence: Sequence[Fact]) -> int | None:
    ends = [fact.valid_to for fact in evidence]
    if any(fact.archived for fact in evidence):
        ends.append(clock.now())
    # A person has said that all of them stand.
    if basis == "contradiction" and len(settled := {fact.settled_at for fact in evidence}) == 1:
        ends += settled
    return min((time for time in ends if time is not None), default=None)


def follow(connection: Connection, fact: Fact, change: Change) -> None:
    if change == "added" or fact.kind == "observation":
        return
    project = fact.project_id
    if not (citers := [citer for _, citer in citers_of(connection, project, [fact.id])]):
        return
    drawn = (facts.c.id.in_(citers), facts.c.kind == "observation", facts.c.superseded_by.is_(None))
    for observation in select_facts(connection, project, *drawn, hidden=True):
        _bound(connection, observation)
    # A rule that a person has accepted stands on that.
    if fact.superseded_by or fact.ended(clock.now()):
        for rule in select_rules(connection, [project], rules.c.id.in_(citers), rules.c.state == "proposed"):
            end(connection, rule, "retired", "service")


def _bound(connection: Connection, observation: Fact) -> None:
    project, now = observation.project_id, clock.now()
    ids = [ref.id for ref in evidence_of(connection, observation.ref)]
    evidence = select_facts(connection, project, facts.c.id.in_(ids), hidden=True)
    ends = end_of(observation.basis, evidence)
    if not all(fact.seen_by(observation.observer) for fact in evidence):
        ends = min(ends or now, now)
    own = {"project_id": project, "observation": observation.id}
    before = connection.execute(select(groundings.c.ends).filter_by(**own)).first()
    connection.execute(groundings.update().filter_by(**own).values(ends=ends))
    # An earlier end that a person gave it stays.
    kept = None if before and before.ends == observation.valid_to else observation.valid_to
    valid_to = min((max(time, observation.time) for time in (ends, kept) if time is not None), default=None)
    if valid_to != observation.valid_to:
        update_fact(connection, observation, valid_to=valid_to)
        record(connection, project, "service", "follow evidence", observation.id)
