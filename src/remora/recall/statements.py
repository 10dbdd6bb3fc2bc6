"""Facts, rules and tasks side by side, and the pairs of them that may not both be right."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from remora import clock
from remora.facts.claims import terms_of
from remora.facts.conflicts import open_conflicts
from remora.facts.fact import FACT_TIME, Fact, facts_by_id, true_at
from remora.facts.tables import facts
from remora.facts.views import FactView, fact_views
from remora.facts.wording import may_contradict
from remora.operation import Model
from remora.playbook.rule import Rule, standing_rules
from remora.recall.tables import reconciled
from remora.screening.blocks import one_line
from remora.search.moments import day
from remora.search.overlap import words_of
from remora.store.database import batches
from remora.topics.topic import Topics

# Comparing is quadratic, so within a topic it is done among the newest facts.
_COMPARED = 200
_NEAREST, _LEAST_SHARE = 3, 0.2
_MOST_CLASHES = 100
_GROUPS_KEPT = 256

# Places in a group, by the hash of its texts, so that no text outlives a purge here.
_judged: dict[int, list[tuple[int, int]]] = {}


class Statement(Model):
    id: str
    kind: str
    text: str
    date: str

    @classmethod
    def of(cls, thing: Fact | Rule, zone: tzinfo) -> "Statement":
        kind, time = ("fact", thing.time) if isinstance(thing, Fact) else ("rule", thing.created_at)
        return cls(id=thing.id, kind=kind, text=one_line(thing.text), date=day(time, zone))

    def line(self) -> str:
        return f"[{self.id} {self.kind} {self.date}] {self.text}"


class Clash(Model):
    subject: str | None
    """For a conflict, the subject that the facts share. A tension has none."""
    topics: list[str]
    sides: list[Statement]

    def line(self) -> str:
        title = f"Conflict on {self.subject}" if self.subject else "Tension"
        return "\n".join([f"- {title}:", *(f"    {side.line()}" for side in self.sides)])


class Held(NamedTuple):
    """As much of a fact as counting and comparing need. Whole facts take five times as long to read."""

    project_id: str
    id: str
    fingerprint: str
    subject: str | None
    text: str


@dataclass(frozen=True)
class Standing:
    """What holds now in some projects, as one conversation may see it."""

    connection: Connection
    projects: Sequence[str]
    session: str | None
    zone: tzinfo

    def facts(self) -> list[Held]:
        """Newest first, with duplicates."""
        query = select(*facts.c[Held._fields]).where(
            facts.c.project_id.in_(self.projects),
            true_at(clock.now()),
            ~facts.c.archived,
            ~facts.c.hidden,
            ~facts.c.session_only | (facts.c.session == self.session),
        )
        return list(
            map(Held._make, self.connection.execute(query.order_by(FACT_TIME.desc(), facts.c.recorded_at)).all())
        )

    def fact_views(self, chosen: Sequence[Held]) -> list[FactView]:
        whole = self._whole(chosen)
        return fact_views(self.connection, [whole[each.id] for each in chosen], self.zone)

    def conflicts(self, topics: Topics, subjects: Set[str | None] | None = None) -> list[Clash]:
        """The newest ones, on any subject or on these."""
        groups = (group for project in self.projects for group in self._disputes(project, subjects))
        visible = ([fact for fact in group if fact.audience in (None, self.session)] for group in groups)
        shown = list(islice((group for group in visible if len(group) > 1), _MOST_CLASHES))
        return self._clashes(topics, [(group[0].subject, group) for group in shown])

    def _disputes(self, project: str, subjects: Set[str | None] | None) -> Iterator[Sequence[Fact]]:
        query = (
            select(facts.c.subject)
            .where(facts.c.project_id == project, facts.c.subject.is_not(None), facts.c.superseded_by.is_(None))
            .group_by(facts.c.subject)
            .having(func.count() > 1)
            .order_by(func.max(facts.c.recorded_at).desc())
        )
        contested = [each for each in self.connection.scalars(query).all() if subjects is None or each in subjects]
        for batch in batches(contested, _MOST_CLASHES):
            yield from open_conflicts(self.connection, project, facts.c.subject.in_(batch))

    def tensions(self, topics: Topics, current: Sequence[Held], filings: Iterable[Set[str]]) -> list[Clash]:
        """Among all rules, and between the facts and rules within each set of ids."""
        rules = standing_rules(self.connection, self.projects, clock.now())
        places = {fact.id: place for place, fact in enumerate(current)}
        groups: list[list[Held | Rule]] = [list(rules)]
        for members in filings:
            filed = folded(current[place] for place in sorted(places[id_] for id_ in members & places.keys()))
            groups.append([*(rule for rule in rules if rule.id in members), *filed[:_COMPARED]])
        query = select(reconciled.c.ref, reconciled.c.other).where(reconciled.c.project_id.in_(self.projects))
        judged = {frozenset(row) for row in self.connection.execute(query)}
        found: list[tuple[Held | Rule, Held | Rule]] = []
        for one, other in (pair for group in groups for pair in _opposed(group)):
            pair = frozenset((one.id, other.id))
            if pair not in judged and not _one_subject(one, other):
                found.append((one, other))
                if len(found) == _MOST_CLASHES:
                    break
            judged.add(pair)
        whole: dict[str, Fact | Rule] = {rule.id: rule for rule in rules}
        whole |= self._whole([side for pair in found for side in pair if isinstance(side, Held)])
        return self._clashes(topics, [(None, [whole[side.id] for side in pair]) for pair in found])

    def _whole(self, held: Sequence[Held]) -> dict[str, Fact]:
        return {
            id_: fact
            for project in self.projects
            for id_, fact in facts_by_id(
                self.connection, project, [each.id for each in held if each.project_id == project]
            ).items()
        }

    def _clashes(self, topics: Topics, found: Sequence[tuple[str | None, Sequence[Fact | Rule]]]) -> list[Clash]:
        filed = topics.names_of(side.id for _, sides in found for side in sides)
        return [
            Clash(
                subject=subject,
                topics=sorted({name for side in sides for name in filed[side.id]}),
                sides=sorted((Statement.of(side, self.zone) for side in sides), key=lambda side: side.date),
            )
            for subject, sides in found
        ]


def folded(newest_first: Iterable[Held]) -> list[Held]:
    first: dict[tuple[str, str], Held] = {}
    for fact in newest_first:
        first.setdefault((fact.project_id, fact.fingerprint), fact)
    return list(first.values())


def _opposed(group: Sequence[Held | Rule]) -> list[tuple[Held | Rule, Held | Rule]]:
    """Judged once for as long as the group's texts stay the same."""
    key = hash(tuple(each.text for each in group))
    if (pairs := _judged.get(key)) is None:
        if len(_judged) >= _GROUPS_KEPT:
            _judged.clear()
        texts, read = [each.text for each in group], cache(terms_of)
        pairs = _judged[key] = [
            (one, other) for one, other in _alike(texts) if may_contradict(texts[one], texts[other], read)
        ]
    return [(group[one], group[other]) for one, other in pairs]


def _alike(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each with the few before it that are closest in wording, since judging a pair is slow."""
    words = [words_of(text) for text in texts]
    for place, own in enumerate(words):
        shares = [
            (both / (len(own) + len(other) - both), at)
            for at, other in enumerate(words[:place])
            if (both := len(own & other))
        ]
        for _, earlier in nlargest(_NEAREST, (each for each in shares if each[0] >= _LEAST_SHARE)):
            yield place, earlier


def _one_subject(one: Held | Rule, other: Held | Rule) -> bool:
    """Such a pair is a conflict, or was settled as none."""
    if isinstance(one, Rule) or isinstance(other, Rule):
        return False
    return one.subject is not None and (one.project_id, one.subject) == (other.project_id, other.subject)
