"""How new facts stand to those already known. The model names the pairs; time and authority decide what follows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import nlargest

from sqlalchemy import Connection, select

from remora import clock
from remora.app import App
from remora.facts.fact import SHARED, Fact, duplicates_of, facts_by_id, select_facts
from remora.facts.support import announces_change
from remora.facts.tables import facts
from remora.facts.tidying import retire
from remora.facts.versions import update_fact
from remora.facts.wording import may_contradict
from remora.llm import BadReply, complete, numbered
from remora.reasoning.extraction.drafting import Draft
from remora.reasoning.extraction.prompts import RECONCILE
from remora.search.overlap import share_within, words_of
from remora.search.query import Query, Within
from remora.search.searcher import Searcher

_NEIGHBOURS = 4
_SHOWN_CHARS = 300
_ALIKE = 0.5


@dataclass
class Standing:
    """Of one new fact, to others as they were read."""

    same: list[Fact] = field(default_factory=list)
    contradicted: list[Fact] = field(default_factory=list)
    compatible: list[Fact] = field(default_factory=list)


def compare(app: App, drafts: Sequence[Draft]) -> list[Standing]:
    """No call is made for facts that resemble nothing."""
    new = [draft.fact for draft in drafts]
    groups = {index: _neighbours(app, fact, new[:index]) for index, fact in enumerate(new) if fact.kind == "world"}
    standings = [Standing() for _ in new]
    pairs: dict[frozenset[int], tuple[int, Fact]] = {}
    blocks, start = [], 1
    for index, others in groups.items():
        if others:
            blocks.append(numbered([("new", new[index].text), *(each.text[:_SHOWN_CHARS] for each in others)], start))
            pairs |= {frozenset((start, start + place)): (index, each) for place, each in enumerate(others, 1)}
            start += len(others) + 1
    if blocks:
        # Without a verdict the facts are still kept, and those on one subject show as a conflict.
        with suppress(BadReply):
            links = complete(app, RECONCILE, "\n\n".join(blocks)).links
            verdicts = {frozenset((link.one, link.other)): link.relation for link in links}
            for pair, (index, other) in pairs.items():
                standing = standings[index]
                lists = {"same": standing.same, "contradicts": standing.contradicted, "": standing.compatible}
                lists[verdicts.get(pair, "")].append(other)
    return standings


def _neighbours(app: App, fact: Fact, before: Sequence[Fact]) -> list[Fact]:
    """From any time, since an old conversation can come in after a newer one."""
    project, words = fact.project_id, f"{fact.subject or ''} {fact.text}"
    within = Within(kinds={"fact"}, archived=True)
    query = Query(words, clock.to_datetime(clock.now()), 3 * _NEIGHBOURS, within=within)
    ids = [match.ref for match in app.part(Searcher).search([project], query)]
    with app.db.read() as connection:
        found = facts_by_id(connection, project, ids)
        on_subject = select_facts(connection, project, facts.c.subject.in_(_like_subjects(connection, fact)))
    fresh = [each for each in reversed(before) if _topic(each) & _topic(fact)]
    on_subject.sort(key=lambda each: (each.subject != fact.subject, abs(each.time - fact.time)))
    ranked = [*fresh[:2], *on_subject[: _NEIGHBOURS - 1], *(found[id_] for id_ in ids if id_ in found), *on_subject]
    distinct: dict[str, Fact] = {}
    for each in ranked:
        in_view = each.project_id == project and (fact.observer == SHARED or each.seen_by(fact.observer))
        if in_view and each.kind == "world" and not each.session_only and each.fingerprint != fact.fingerprint:
            distinct.setdefault(each.fingerprint, each)
    return list(distinct.values())[:_NEIGHBOURS]


def _like_subjects(connection: Connection, fact: Fact) -> list[str]:
    """A model that wrote "test runner" once may write "test framework" the next time."""
    if fact.subject is None:
        return []
    own = words_of(fact.subject)
    known = select(facts.c.subject).where(facts.c.project_id == fact.project_id, facts.c.subject.is_not(None))
    shares = {subject: share_within(own, words_of(subject)) for subject in connection.scalars(known.distinct())}
    return [fact.subject, *(each for each in nlargest(_NEIGHBOURS, shares, shares.__getitem__) if shares[each])]


def says_the_same(one: Fact, other: Fact) -> bool:
    """The wording must bear the model out."""
    words, others = words_of(one.text), words_of(other.text)
    alike = max(share_within(words, others), share_within(others, words)) >= _ALIKE
    return (alike or _one_subject(one, other)) and not may_contradict(one.text, other.text)


def apply(connection: Connection, draft: Draft, standing: Standing) -> None:
    """The draft's fact has just been added."""
    fact = draft.fact
    rivals = [each for other in standing.contradicted if (each := _now(connection, other))]
    for other in rivals:
        fact = _now(connection, fact) or fact
        # The model's word alone makes a conflict for a person, and retires nothing.
        if _clash_shows(draft, other):
            _succeed(connection, fact, other)
        _share_subject(connection, _now(connection, fact) or fact, _now(connection, other) or other)
    for other in standing.same:
        twin, fact = _now(connection, other), _now(connection, fact) or fact
        if twin and not rivals and says_the_same(fact, twin):
            retire(connection, *((twin, fact) if fact.authority > twin.authority else (fact, twin)), "merged")
    # What replaced its duplicates replaces it too, if that came later.
    fact = _now(connection, fact) or fact
    replacing = [each.superseded_by for each in duplicates_of(connection, fact) if each.superseded_by]
    for successor in facts_by_id(connection, fact.project_id, replacing).values():
        if successor.time > fact.time:
            retire(connection, _now(connection, fact) or fact, successor, "superseded")


def _succeed(connection: Connection, fact: Fact, other: Fact) -> None:
    """Each holds until the other is next stated."""
    stated = sorted(duplicates_of(connection, other), key=lambda each: each.time)
    if earlier := [each for each in stated if each.time <= fact.time]:
        retire(connection, earlier[-1], fact, "superseded")
    if later := [each for each in stated if each.time > fact.time]:
        retire(connection, fact, later[0], "superseded")


def _clash_shows(draft: Draft, other: Fact) -> bool:
    fact = draft.fact
    later = draft.grounded.sentence if other.time <= fact.time else other.text
    changed = announces_change(later) and bool(_topic(fact) & _topic(other))
    return changed or _one_subject(fact, other) or may_contradict(fact.text, other.text)


def _topic(fact: Fact) -> frozenset[str]:
    return words_of(f"{fact.subject or ''} {fact.text}")


def _one_subject(one: Fact, other: Fact) -> bool:
    return one.subject is not None and one.subject == other.subject


def _share_subject(connection: Connection, fact: Fact, other: Fact) -> None:
    """If neither has given way, that lists them as a conflict."""
    subject = other.subject or fact.subject or " ".join(sorted(words_of(fact.text) & words_of(other.text))[:4]) or None
    for each in (fact, other):
        if each.subject != subject:
            update_fact(connection, each, subject=subject)


def _now(connection: Connection, fact: Fact) -> Fact | None:
    return facts_by_id(connection, fact.project_id, [fact.id]).get(fact.id)
