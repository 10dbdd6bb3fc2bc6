"""Facts, rules and tasks side by side, and the pairs of them that may not both be right."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import tzinfo
from heapq import nlargest

from sqlalchemy import Connection, select

from remora import clock
from remora.facts.conflicts import open_conflicts
from remora.facts.fact import Fact, select_facts, true_at
from remora.facts.tables import facts
from remora.facts.views import FactView, fact_views
from remora.facts.wording import may_contradict
from remora.operation import Model
from remora.playbook.rule import Rule, standing_rules
from remora.recall.tables import reconciled
from remora.screening.blocks import one_line
from remora.search.moments import day
from remora.search.overlap import words_of
from remora.topics.topic import Topics

# Comparing is quadratic, so within a topic it is done among the newest facts.
_COMPARED = 200
_NEAREST, _LEAST_SHARE = 3, 0.2
_MOST_TENSIONS = 100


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


@dataclass(frozen=True)
class Standing:
    """What holds now in some projects, as one conversation may see it."""

    connection: Connection
    projects: Sequence[str]
    session: str | None
    zone: tzinfo

    def facts(self) -> list[Fact]:
        """Newest first, with duplicates."""
        now = clock.now()
        found = (
            fact
            for project in self.projects
            for fact in select_facts(self.connection, project, true_at(now), ~facts.c.archived)
        )
        return sorted(filter(self._may_see, found), key=lambda fact: -fact.time)

    def fact_views(self, chosen: Iterable[Fact]) -> list[FactView]:
        return fact_views(self.connection, list(chosen), self.zone)

    def conflicts(self, topics: Topics) -> list[Clash]:
        groups = (group for project in self.projects for group in open_conflicts(self.connection, project))
        visible = [[fact for fact in group if self._may_see(fact)] for group in groups]
        return [self._clash(topics, group, group[0].subject) for group in visible if len(group) > 1]

    def tensions(self, topics: Topics, current: Sequence[Fact], filings: Iterable[Set[str]]) -> list[Clash]:
        """Among all rules, and between the facts and rules within each set of ids."""
        rules = standing_rules(self.connection, self.projects, clock.now())
        groups: list[list[Fact | Rule]] = [list(rules)]
        for members in filings:
            filed = folded(fact for fact in current if fact.id in members)[:_COMPARED]
            groups.append([*(rule for rule in rules if rule.id in members), *filed])
        query = select(reconciled.c.ref, reconciled.c.other).where(reconciled.c.project_id.in_(self.projects))
        judged = {frozenset(row) for row in self.connection.execute(query)}
        found: list[Clash] = []
        for one, other in (pair for group in groups for pair in _alike(group)):
            pair = frozenset((one.id, other.id))
            if pair not in judged and not _one_subject(one, other) and may_contradict(one.text, other.text):
                found.append(self._clash(topics, [one, other], None))
                if len(found) == _MOST_TENSIONS:
                    break
            judged.add(pair)
        return found

    def _may_see(self, fact: Fact) -> bool:
        return fact.audience in (None, self.session)

    def _clash(self, topics: Topics, sides: Sequence[Fact | Rule], subject: str | None) -> Clash:
        names = {name for each in topics.names_of(side.id for side in sides).values() for name in each}
        statements = sorted((Statement.of(side, self.zone) for side in sides), key=lambda side: side.date)
        return Clash(subject=subject, topics=sorted(names), sides=statements)


def folded(newest_first: Iterable[Fact]) -> list[Fact]:
    first: dict[tuple[str, str], Fact] = {}
    for fact in newest_first:
        first.setdefault((fact.project_id, fact.fingerprint), fact)
    return list(first.values())


def _alike(group: Sequence[Fact | Rule]) -> Iterator[tuple[Fact | Rule, Fact | Rule]]:
    """Each with the few before it that are closest in wording, since judging a pair is slow."""
    words = [words_of(each.text) for each in group]
    for place, own in enumerate(words):
        shares = ((len(own & other) / (len(own | other) or 1), at) for at, other in enumerate(words[:place]))
        for _, earlier in nlargest(_NEAREST, (each for each in shares if each[0] >= _LEAST_SHARE)):
            yield group[place], group[earlier]


def _one_subject(one: Fact | Rule, other: Fact | Rule) -> bool:
    """Such a pair is a conflict, or was settled as none."""
    if isinstance(one, Rule) or isinstance(other, Rule):
        return False
    return one.subject is not None and (one.project_id, one.subject) == (other.project_id, other.subject)
