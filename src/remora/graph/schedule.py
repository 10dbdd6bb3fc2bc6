"""When a person should next see a fact or an entity, by FSRS."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import chain, islice, zip_longest
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, select

from remora import clock
from remora.facts.fact import true_at
from remora.facts.tables import facts
from remora.graph.graph import Graph, Node
from remora.graph.identity import is_entity
from remora.graph.tables import review_cards
from remora.graph.views import mentions_of
from remora.graph.walking import with_ends
from remora.operation import Model
from remora.projects.things import Ref
from remora.screening.blocks import one_line
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import put
from remora.store.ids import derived_id

RATINGS = ("forgot", "hard", "good", "easy")

# A name that no fact has and that came up less often than this is not worth learning.
_OFTEN = 3
# Looking at these first usually spares reading the whole index.
_FIRST = 20
_ANSWER_LINES, _ANSWER_LINKS = 5, 2
_PROMPT_CHARS = 80
_WORD_END = re.compile(r"[^!-~]")


class Item(Model):
    id: str
    kind: Literal["fact", "entity"]
    prompt: str
    answer: str
    due: datetime | None = Field(description="Null if it was never rated.")

    def line(self) -> str:
        when = f"due {self.due.date()}" if self.due else "new"
        answer = "".join(f"\n    {line}" for line in self.answer.splitlines())
        return f"- [{self.id} {self.kind}, {when}] {self.prompt}{answer}"


def due_items(graph: Graph, limit: int, zone: tzinfo) -> list[Item]:
    """The longest overdue first; then facts and entities in turn that were never rated."""
    query = select(review_cards).where(review_cards.c.project_id.in_(graph.projects)).order_by(review_cards.c.due)
    cards = {row.ref: row.due for row in graph.connection.execute(query)}
    has_card = facts.c.id.in_(select(review_cards.c.ref).where(review_cards.c.project_id.in_(graph.projects)))
    standing = {fact.id: fact for fact in _standing_facts(graph, set(), has_card)}

    def overdue() -> Iterator[Item]:
        for ref in (ref for ref, due in cards.items() if due <= clock.now()):
            due = clock.to_datetime(cards[ref], zone)
            if ref in standing:
                yield _fact_item(standing[ref], due)
            elif (node := graph.node(ref)) and node.id == ref:
                yield from _entity_item(graph, node, due, zone)

    def new_entities() -> Iterator[Item]:
        for id_ in _worth_learning(graph):
            if id_ not in cards and (node := graph.node(id_)):
                yield from _entity_item(graph, node, None, zone)

    scheduled = {fact.fingerprint for fact in standing.values()}
    new_facts = (_fact_item(fact, None) for fact in _standing_facts(graph, scheduled, ~facts.c.archived))
    new = filter(None, chain.from_iterable(zip_longest(new_facts, new_entities())))
    return list(islice(chain(overdue(), new), limit))


def rate(connection: Connection, thing: Ref, rating: int, actor: str) -> int:
    """Returns when it is next due."""
    from fsrs import Card, Rating, Scheduler, State

    # Its own id, so that a rating does not count as a change to the fact when two homes are merged.
    key, now = {"project_id": thing.project, "id": derived_id("card", thing.id)}, clock.now()
    card = Card(0)
    if row := connection.execute(select(review_cards).filter_by(**key)).first():
        last = clock.to_datetime(min(row.updated_at, now), UTC)
        card = Card(0, State.Review, stability=row.stability, difficulty=row.difficulty, last_review=last)
    # Steps of minutes suit cramming; this is looked at once a day at most.
    scheduler = Scheduler(learning_steps=(), relearning_steps=(), enable_fuzzing=False)
    card, _ = scheduler.review_card(card, Rating(rating), clock.to_datetime(now, UTC))
    due = clock.to_millis(card.due)
    memory = {"stability": card.stability, "difficulty": card.difficulty}
    put(connection, review_cards, **key, ref=thing.id, **memory, due=due, updated_at=now)
    record(connection, thing.project, actor, "review", None if is_entity(thing.id) else key["id"])
    return due


def _worth_learning(graph: Graph) -> Iterator[str]:
    first = set()
    for name, _ in graph.busiest(graph.in_facts, most=_FIRST).most_common():
        if (id_ := graph.identity.root(name)) not in first and graph.mentions(id_, passages.c.kind == "fact", limit=1):
            first.add(id_)
            yield id_
    stated, _ = graph.roster(graph.in_facts)
    yield from (id_ for id_, _ in stated.most_common() if id_ not in first)
    # Every commit lists its files, and so does the survey.
    said, _ = graph.roster(passages.c.kind != "commit", passages.c.role.is_distinct_from("survey"))
    yield from (id_ for id_, count in said.most_common() if count >= _OFTEN and id_ not in stated)


def _standing_facts(graph: Graph, seen: set[str], *where: ColumnElement[bool]) -> Iterator[Row[Any]]:
    """Those that hold, the most important first, and one for each fingerprint that is not `seen`."""
    query = select(*facts.c["id", "fingerprint", "subject", "text"]).where(facts.c.project_id.in_(graph.projects))
    query = query.where(true_at(clock.now()), ~facts.c.hidden, ~facts.c.session_only, *where)
    ordered = query.order_by(facts.c.pinned.desc(), facts.c.importance.desc(), facts.c.recorded_at.desc())
    with graph.connection.execute(ordered) as rows:
        for fact in rows:
            if fact.fingerprint not in seen:
                seen.add(fact.fingerprint)
                yield fact


def _fact_item(fact: Row[Any], due: datetime | None) -> Item:
    text = one_line(fact.text)
    half = min(len(text) // 2, _PROMPT_CHARS)
    # To the end of the word, unless that is the end of the fact.
    word = _WORD_END.search(text, half)
    beginning = text[: word.start() if word else half]
    prompt = f"{fact.subject}: {beginning}…" if fact.subject else f"{beginning}…"
    return Item(id=fact.id, kind="fact", prompt=prompt, answer=text, due=due)


def _entity_item(graph: Graph, node: Node, due: datetime | None, zone: tzinfo) -> Iterator[Item]:
    """Nothing, if nothing holds of it now."""
    links = islice(with_ends(graph, 1, graph.edges(node.id, company=False)), _ANSWER_LINKS)
    stated = [f"{link.source.name} {link.edge.type} {link.target.name}" for link in links]
    said = (one_line(each.text) for each in mentions_of(graph, node, zone))
    lines = [*filter(None, [node.description]), *stated, *said]
    if lines:
        answer = "\n".join(list(dict.fromkeys(lines))[:_ANSWER_LINES])
        yield Item(id=node.id, kind="entity", prompt=f"{node.name} ({node.type})?", answer=answer, due=due)
