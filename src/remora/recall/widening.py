"""What belongs with a search's best hits without sharing their words: by topic, subject or entity."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import UTC
from itertools import chain, islice, zip_longest
from typing import Any

from pydantic import Field
from sqlalchemy import Column, ColumnElement, Connection, or_, select

from remora.facts.tables import facts
from remora.graph.graph import Graph
from remora.graph.walking import associations
from remora.projects.things import citers_of
from remora.recall.hits import Found, Hit, resolve
from remora.search.query import Match, Query, Within
from remora.search.tables import passages
from remora.store.database import batches
from remora.topics.suggesting import Suggester
from remora.topics.topic import Topics

_SEEDS = 3


class RelatedHit(Hit):
    via: str = Field(description="The topic, subject, entity or link that brought it in.")

    def line(self, text: str | None = None) -> str:
        return f"{super().line(text)} ({'by the' if self.via.startswith('link ') else 'same'} {self.via})"


def widen(
    connection: Connection,
    projects: Sequence[str],
    query: Query,
    found: list[Found],
    limit: int,
    time: int,
    graphs: Sequence[Graph],
) -> list[Found]:
    """The hits, then what is related to the best of them, which may take up to half of the places.

    Without `graphs`, only topics relate things.
    """
    safe = found[: (limit + 1) // 2]
    related = _related(connection, projects, query, safe, graphs)
    said = {_wording(each) for each in safe}
    resolved = resolve(connection, [match for match, _ in related.values()], time, query.now.tzinfo or UTC)
    added = [each for each in resolved if _wording(each) not in said][: limit - len(safe)]
    wordings = {_wording(each) for each in added}
    # One that the words found as well keeps its rank.
    spare = limit - len(safe) - len(added)
    others = [each for each in found[len(safe) :] if _wording(each) not in wordings][:spare]
    direct = [each for each in found if each in safe or each in others or _wording(each) in wordings]
    said |= {_wording(each) for each in direct}
    last = {"score": min([0.0, *(each.hit.score for each in direct)])}
    return direct + [
        replace(each, hit=RelatedHit(**dict(each.hit) | last, via=related[each.hit.id][1]))
        for each in added
        if _wording(each) not in said
    ]


def _wording(found: Found) -> object:
    return (found.hit.project, found.fact.fingerprint, found.hit.status) if found.fact else found.hit.id


def _related(
    connection: Connection, projects: Sequence[str], query: Query, found: Sequence[Found], graphs: Sequence[Graph]
) -> dict[str, tuple[Match, str]]:
    """Each with what led to it. These take turns."""
    seeds = [each.hit for each in found[:_SEEDS]]
    # A message stands for the facts that were taken from it.
    ids = [
        id_ for hit in seeds for id_ in (hit.id, *(citer for _, citer in citers_of(connection, hit.project, [hit.id])))
    ]
    topics = Topics(connection, projects)
    filed = topics.filed(ids)
    leads = [*Suggester(topics.by_id.values()).named_in(query.text), *(topic for id_ in ids for topic in filed[id_])]
    groups = {f"topic {topic.name}": topics.members(topic) for topic in {each.id: each for each in leads}.values()}
    if graphs:
        own = facts.c.project_id.in_(projects)
        subjects = select(facts.c.subject).where(own, facts.c.id.in_(ids), ~facts.c.hidden)
        for subject, id_ in connection.execute(
            select(facts.c.subject, facts.c.id).where(own, facts.c.subject.in_(subjects))
        ):
            groups.setdefault(f"subject {subject}", set()).add(id_)
    direct = {each.hit.id for each in found}
    ways: list[tuple[str, Column[Any], Set[Any]]] = [(via, passages.c.ref, refs) for via, refs in groups.items()]
    for graph in graphs:
        ways += [(via, passages.c.id, chosen) for via, chosen in associations(graph, query.text, ids).items()]
    queues = [
        [(match, via) for match in _best_of(connection, projects, key, chosen, query, direct)]
        for via, key, chosen in ways
    ]
    related: dict[str, tuple[Match, str]] = {}
    for match, via in filter(None, chain.from_iterable(zip_longest(*queues))):
        related.setdefault(match.ref, (match, via))
    return dict(islice(related.items(), query.limit))


def _best_of(
    connection: Connection, projects: Sequence[str], key: Column[Any], chosen: Set[Any], query: Query, direct: Set[str]
) -> list[Match]:
    """What the search's mode and filters admit: messages last, and the weightiest and newest first."""
    within = query.within
    admitted = select(passages).where(*_admits(within))
    if key is passages.c.ref:
        admitted = admitted.where(passages.c.project_id.in_(projects), passages.c.part == 0)
    rows = [
        row
        for batch in batches(chosen)
        for row in connection.execute(admitted.where(key.in_(batch)))
        if row.ref not in direct and row.ref not in within.not_refs and (within.refs is None or row.ref in within.refs)
    ]
    return [
        Match(row.project_id, row.kind, row.ref, row.source_id, row.role, row.speaker, row.time, row.text, 0.0)
        for row in sorted(rows, key=lambda row: (row.kind == "message", -row.weight, -row.time))[: query.limit]
    ]


def _admits(within: Within) -> Iterator[ColumnElement[bool]]:
    column = passages.c
    yield column.state.in_(("live", "archived") if within.archived else ("live",))
    yield or_(column.audience.is_(None), column.audience == within.audience)
    if within.kinds:
        yield column.kind.in_(within.kinds)
    for time, start, end in (
        (within.valid_at, column.valid_from, column.valid_to),
        (within.known_at, column.known_from, column.known_to),
    ):
        if time is not None:
            yield or_(start.is_(None), start <= time)
            yield or_(end.is_(None), end > time)
