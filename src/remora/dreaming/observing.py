"""Drawing observations from facts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from remora import clock
from remora.dreaming.checks import borrows, independent, is_grounded, screened
from remora.dreaming.following import end_of
from remora.dreaming.progress import Grounds
from remora.dreaming.tables import groundings
from remora.facts.fact import Authority, Basis, Fact, facts_by_id, select_facts
from remora.facts.storing import fingerprint_of
from remora.facts.tables import facts
from remora.facts.tidying import retire
from remora.facts.versions import add_fact, update_fact
from remora.llm import Prompt, cited
from remora.projects.scopes import seen_from
from remora.projects.tables import forgettings
from remora.projects.things import cite
from remora.settings import Settings
from remora.store.audit import record
from remora.store.ids import new_id
from remora.topics.topic import Topics, file_under

_OBSERVATION_CHARS = 600
_MOST = 8


class Observed(BaseModel):
    text: str = Field(description="one sentence")
    basis: Basis
    facts: list[int] = Field(description="every fact that it rests on; two or more")
    revises: int | None = Field(None, description="the observation that it replaces")


class Observations(BaseModel):
    observations: list[Observed] = Field(description="often none")


OBSERVE = Prompt(
    "observe",
    f"""You consolidate a project's memory. From the numbered facts, draw up to {_MOST} observations that no single fact
states and that will matter later. Each involves a fact marked new.
deduction: what follows with certainty from the facts together.
pattern: what recurs in several of them.
contradiction: facts that cannot all be true at once; name both sides and pick neither. Facts about different
purposes, parts or times do not contradict each other.
When a new fact supports a listed observation, give that observation word for word with the new fact. When it changes
one, give the new wording and set revises. Never restate a fact or add outside knowledge. Write in the language of
the facts, and keep names, numbers, commands and paths exactly.""",
    Observations,
    1500,
)


@dataclass(frozen=True)
class Sitting:
    """What one call is shown: the facts, the new ones first, and then the observations on them."""

    observer: str
    new: list[Fact]
    related: list[Fact]
    observations: list[Fact]

    @property
    def facts(self) -> list[Fact]:
        return self.new + self.related

    def others(self, evidence: Sequence[Fact]) -> list[Fact]:
        return [fact for fact in self.facts if fact not in evidence]

    def evidence(self, connection: Connection, numbers: Iterable[int]) -> list[Fact]:
        """Nothing, unless something new is among it."""
        evidence = independent(connection, cited(numbers, self.facts))
        return evidence if any(fact in self.new for fact in evidence) else []


def keep_observations(
    connection: Connection, settings: Settings, sitting: Sitting, reply: Observations, grounds: dict[str, Grounds]
) -> list[str]:
    """The ids of those that were added or gained evidence. No fact is ever changed here."""
    grounds, kept = {id_: each for id_, each in grounds.items() if each.intact}, []
    for each in reply.observations[:_MOST]:
        text, evidence = screened(each.text, settings, _OBSERVATION_CHARS), sitting.evidence(connection, each.facts)
        if not text or not evidence:
            continue
        project, revised = (
            evidence[0].project_id,
            cited([each.revises or 0], sitting.observations, len(sitting.facts) + 1),
        )
        same = select_facts(connection, project, facts.c.fingerprint == fingerprint_of(text), hidden=True)
        if any(_rules_out(connection, twin, grounds) for twin in same):
            continue
        twin = next((twin for twin in same if _holds(twin) and twin.observer == sitting.observer), None)
        old = twin or next((fact for fact in revised if fact.observer == sitting.observer), None)
        earlier = facts_by_id(connection, project, list(grounds[old.id].facts)) if old and old.id in grounds else {}
        evidence = independent(connection, [*evidence, *earlier.values()])
        ids = frozenset(fact.id for fact in evidence)
        if len(ids) < 2 or not is_grounded(text, evidence) or _drawn_before(connection, project, ids, each, grounds):
            continue
        if borrows(text, evidence, sitting.others(evidence)):
            continue
        if twin:
            observation = _strengthen(connection, twin, evidence)
        elif old and (old.pinned or old.id not in grounds):
            continue
        else:
            observation = _add(connection, _draft(text, each.basis, sitting.observer, evidence, old), evidence, old)
        grounds.pop(old.id if old else "", None)
        grounds[observation.id] = Grounds(ids, True)
        kept.append(observation.id)
    return kept


def _holds(fact: Fact) -> bool:
    return fact.status(clock.now()) == "current"


def _rules_out(connection: Connection, twin: Fact, grounds: dict[str, Grounds]) -> bool:
    """A fact says this already, or a person has put an end to it as an observation."""
    if twin.kind != "observation" or (twin.id in grounds and not _holds(twin)):
        return True
    itself = select(forgettings).filter_by(project_id=twin.project_id, cause=twin.id)
    return connection.execute(itself.limit(1)).first() is not None


def _drawn_before(
    connection: Connection, project: str, ids: frozenset[str], new: Observed, grounds: dict[str, Grounds]
) -> bool:
    """The same evidence again gives a rewording, either of one that holds or of one that a person removed."""
    covering = [id_ for id_, each in grounds.items() if ids <= each.facts]
    found = facts_by_id(connection, project, covering)
    return any(id_ not in found or not _holds(found[id_]) or found[id_].basis == new.basis for id_ in covering)


def _draft(text: str, basis: Basis, observer: str, evidence: Sequence[Fact], old: Fact | None) -> Fact:
    now, abouts, branches = clock.now(), {fact.about for fact in evidence}, {fact.branch for fact in evidence}
    return Fact(
        project_id=evidence[0].project_id,
        id=new_id("f"),
        text=text,
        fingerprint=fingerprint_of(text),
        valid_from=max(fact.time for fact in [*evidence, *([old] if old else [])]),
        valid_to=end_of(basis, evidence),
        recorded_at=now,
        source="dreamt",
        authority=_authority(evidence),
        # Not that of the facts cited: the model read all that this observer sees.
        observer=observer,
        about=abouts.pop() if len(abouts) == 1 else None,
        kind="observation",
        basis=basis,
        branch=branches.pop() if len(branches) == 1 else None,
        importance=min(fact.importance for fact in evidence),
        tags=sorted(set.intersection(*(set(fact.tags) for fact in evidence))),
        used_at=now,
    )


def _authority(evidence: Sequence[Fact]) -> int:
    """A conclusion is the model's, even when the user stated every premise."""
    return int(min(Authority.AGENT, *(fact.authority for fact in evidence)))


def _add(connection: Connection, observation: Fact, evidence: Sequence[Fact], old: Fact | None) -> Fact:
    add_fact(connection, observation, "service", [fact.ref for fact in evidence])
    _ground(connection, observation, evidence, replacing=old)
    filed = Topics(connection, seen_from(observation.project_id)).filed(fact.id for fact in evidence)
    file_under(connection, observation.ref, set.intersection(*({t.id for t in filed[fact.id]} for fact in evidence)))
    if old:
        retire(connection, old, observation, "superseded")
    return observation


def _strengthen(connection: Connection, observation: Fact, evidence: Sequence[Fact]) -> Fact:
    cite(connection, observation.id, [fact.ref for fact in evidence])
    ends = [time for time in (observation.valid_to, end_of(observation.basis, evidence)) if time is not None]
    authority = min(observation.authority, _authority(evidence))
    update_fact(connection, observation, valid_to=min(ends, default=None), authority=authority, used_at=clock.now())
    _ground(connection, observation, evidence, replacing=observation)
    record(connection, observation.project_id, "service", "add evidence", observation.id)
    return observation


def _ground(connection: Connection, observation: Fact, evidence: Sequence[Fact], replacing: Fact | None) -> None:
    project = observation.project_id
    if replacing:
        connection.execute(groundings.delete().filter_by(project_id=project, observation=replacing.id))
    row: dict[str, object] = {"project_id": project, "observation": observation.id, "size": len(evidence)}
    row["ends"] = end_of(observation.basis, evidence)
    connection.execute(groundings.insert(), [row | {"ref": fact.id} for fact in evidence])
