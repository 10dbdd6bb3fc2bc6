"""Bounded walks: around one entity for a look-up, and outwards from a search's hits."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select

from remora.graph.graph import Edge, Graph, Node
from remora.graph.names import entity_id
from remora.graph.spotting import spot
from remora.screening.patterns import HAN
from remora.search.tables import passages

# For each step outwards: the most links in all, the most from one entity, and whether mere company counts.
_RINGS = ((30, 30, True), (20, 5, True), (10, 3, True))
_SEARCH_RINGS = ((4, 4, True), (3, 2, False))
_LEADS = 4
_QUERY_CHARS = 300
_LONGEST_NAME_WORDS = 8
_WORD = re.compile(f"[{HAN}]|[^\\W{HAN}]+")


class Step(NamedTuple):
    depth: int
    edge: Edge
    source: Node
    target: Node


def walk(graph: Graph, start: Node, depth: int) -> tuple[list[Step], bool]:
    """Nearest first, and whether links were left out."""
    return _walk(graph, start, _RINGS[:depth])


def _walk(graph: Graph, start: Node, rings: Sequence[tuple[int, int, bool]]) -> tuple[list[Step], bool]:
    steps: list[Step] = []
    reached, expanded, frontier, cut = {start.id}, set[str](), [start.id], False
    for depth, (in_all, from_one, company) in enumerate(rings, 1):
        ring: list[Step] = []
        following = []
        for id_ in frontier:
            if not (room := min(from_one, in_all - len(ring))):
                cut = True
                break
            edges = graph.edges(id_, company=company)
            # A further way to something already reached is worth a place only if it has a type.
            new = [each for each in edges if each.other(id_) not in (expanded if each.type else reached)]
            found = list(islice(with_ends(graph, depth, new), room + 1))
            cut |= len(found) > room
            ring += found[:room]
            following += [other for _, edge, _, _ in found[:room] if (other := edge.other(id_)) not in reached]
            reached.update(following)
            expanded.add(id_)
        steps += ring
        frontier = list(dict.fromkeys(following))
    return steps, cut


def with_ends(graph: Graph, depth: int, edges: Sequence[Edge]) -> Iterator[Step]:
    for edge in edges:
        if (source := graph.node(edge.source)) and (target := graph.node(edge.target)):
            yield Step(depth, edge, source, target)


def associations(graph: Graph, query: str, hits: Sequence[str]) -> dict[str, set[int]]:
    """Passages about the entities of a query and its best hits, then about their neighbours; by what led there."""
    of_hits = select(passages.c.id).where(passages.c.project_id.in_(graph.projects), passages.c.ref.in_(hits))
    in_hits = sorted(set[str]().union(*graph.named_in(graph.connection.scalars(of_hits).all()).values()))
    asked = graph.among(_possible_names(query[:_QUERY_CHARS]))[:_LEADS]
    about = {id_: {row.id for row in graph.mentions(id_)} for id_ in (*asked, *in_hits)}
    # What is named everywhere leads nowhere in particular, and what is named once leads back to its hit.
    others = sorted(
        (id_ for id_ in in_hits if id_ not in asked), key=lambda id_: (len(about[id_]) < 2, len(about[id_]))
    )
    leads = [node for id_ in (*asked, *others)[:_LEADS] if (node := graph.node(id_))]
    groups = {f"entity {node.name}": about[node.id] for node in leads}
    steps = [step for lead in leads for step in _walk(graph, lead, _SEARCH_RINGS)[0]]
    reached = {node.id for node in leads}
    for _, edge, source, target in sorted(steps, key=lambda step: (step.edge.type is None, step.depth)):
        far = next((node for node in (target, source) if node.id not in reached), None)
        if far:
            reached.add(far.id)
            way = f"link {source.name} {edge.type or 'mentioned with'} {target.name}"
            groups[way] = {row.id for row in graph.mentions(far.id)}
    return groups


def _possible_names(query: str) -> list[str]:
    """The ids that the query's names and runs of words would have, longest first."""
    words = [found.span() for found in _WORD.finditer(query)]
    runs = [query[start:end] for at, (start, _) in enumerate(words) for _, end in words[at : at + _LONGEST_NAME_WORDS]]
    named = (run for run in sorted(runs, key=len, reverse=True) if not run.isdecimal())
    return [*(each.entity for each in spot(query)), *map(entity_id, named)]
