"""Imported facts and topics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import cache

from sqlalchemy import select

from remora import limits
from remora.errors import Refused
from remora.facts.fact import SHARED, Authority, Fact, facts_by_id
from remora.facts.storing import fingerprint_of
from remora.facts.tables import facts
from remora.facts.versions import add_facts, update_fact
from remora.facts.wording import subject_of
from remora.graph.writing import Entity, Relation, note_new
from remora.migrating import records
from remora.migrating.arrival import ACTOR, KEPT_OUT, Arrival
from remora.projects.scopes import seen_from
from remora.screening.screen import clean, label, screen_remark, screen_statement
from remora.store.audit import record
from remora.store.database import batches, insert_missing
from remora.topics.tables import filings, topics
from remora.topics.topic import Topic, Topics


def write_topics(arrival: Arrival, new: Sequence[records.Topic]) -> None:
    connection, settings = arrival.connection, arrival.settings
    arrival.look_up(topics, (arrival.id_of("topic", each.key) for each in new))
    for each in new:
        with arrival.taking("topic", each):
            id_, known = arrival.id_of("topic", each.key), Topics(connection, seen_from(arrival.project))
            if not arrival.is_new("topic", id_, each) or known.get(each.key):
                arrival.outcome.count("topic", "known")
                continue
            name = screen_remark(each.key, settings)
            aliases = (screen_remark(alias, settings) for alias in each.aliases if not known.get(alias))
            description = each.description and screen_remark(each.description, settings)
            wider = _topic(arrival, known, each.parent)
            # Topics have two levels.
            parent = wider.parent or wider.id if wider else None
            topic = Topic(arrival.project, id_, name, description, list(aliases), parent, arrival.time_of(each))
            connection.execute(topics.insert(), asdict(topic))
            record(connection, arrival.project, ACTOR, "add topic", id_)
            arrival.added("topic", id_)


def _topic(arrival: Arrival, known: Topics, name: str) -> Topic | None:
    """It may have been renamed here since."""
    return (known.by_id.get(arrival.id_of("topic", name)) or known.get(name)) if name else None


def file_all(arrival: Arrival, filed: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Each id under the topics of these names."""
    if pairs := [(id_, name) for id_, names in filed for name in names]:
        known = Topics(arrival.connection, seen_from(arrival.project))
        found = {name: _topic(arrival, known, name) for name in {name for _, name in pairs}}
        rows = [{"ref": id_, "topic": topic.id} for id_, name in pairs if (topic := found[name])]
        insert_missing(arrival.connection, filings, [row | {"project_id": arrival.project} for row in rows])


def write_facts(arrival: Arrival, given: Sequence[records.Fact]) -> None:
    connection, settings = arrival.connection, arrival.settings
    ids = [arrival.id_of("fact", each.key) for each in given]
    arrival.look_up(facts, [*ids, *(arrival.id_of("fact", each.superseded_by) for each in given if each.superseded_by)])
    here = facts_by_id(connection, arrival.project, [id_ for id_ in ids if id_ in arrival.present])
    wording = cache(fingerprint_of)
    forgotten = _forgotten(arrival, (wording(e.text) for id_, e in zip(ids, given, strict=True) if id_ not in here))
    labelled, cleaned = cache(lambda tag: label(tag, settings)), cache(lambda name: clean(name, settings))
    new: list[tuple[Fact, records.Fact]] = []
    for id_, each in zip(ids, given, strict=True):
        with arrival.taking("fact", each):
            if not arrival.is_new("fact", id_, each):
                _follow(arrival, here.get(id_), each)
                continue
            fact = _fact(arrival, id_, each, labelled, wording)
            if fact.fingerprint in forgotten:
                raise Refused(KEPT_OUT)
            new.append((fact, each))
            arrival.added("fact", id_)
    if new:
        cited = [[ref for ref in arrival.evidence_of(each) if ref.id != fact.id] for fact, each in new]
        add_facts(connection, [(fact, refs) for (fact, _), refs in zip(new, cited, strict=True)], ACTOR)
        note_new(connection, ((fact, *_graph(each, cleaned)) for fact, each in new if each.entities))
        file_all(arrival, ((fact.id, each.topics) for fact, each in new))


def _forgotten(arrival: Arrival, fingerprints: Iterable[str]) -> set[str]:
    """What was forgotten here stays so, whichever way it first came in."""
    hidden = select(facts.c.fingerprint).where(facts.c.project_id.in_(seen_from(arrival.project)), facts.c.hidden)
    return {
        found
        for batch in batches(fingerprints)
        for found in arrival.connection.scalars(hidden.where(facts.c.fingerprint.in_(batch)))
    }


def _fact(
    arrival: Arrival, id_: str, each: records.Fact, labelled: Callable[[str], str], wording: Callable[[str], str]
) -> Fact:
    if len(each.text) > limits.FACT_CHARS:
        raise Refused(f"it has over {limits.FACT_CHARS:,} characters")
    text, time = screen_statement(each.text, arrival.settings), arrival.time_of(each)
    start = each.valid_from or (time if each.valid_to is None or time <= each.valid_to else None)
    said_in = (cited.key for cited in each.evidence if cited.kind == "conversation")
    return Fact(
        project_id=arrival.project,
        id=id_,
        text=text,
        fingerprint=wording(text),
        subject=labelled(each.subject)[: limits.NAME_CHARS] or subject_of(text),
        valid_from=start,
        valid_to=each.valid_to and max(each.valid_to, start or 0),
        recorded_at=time,
        superseded_at=each.superseded_at,
        superseded_by=_successor(arrival, each),
        source=arrival.source,
        authority=Authority.IMPORTED,
        observer=each.observer or SHARED,
        about=each.about,
        kind=each.type,
        basis=each.basis,
        session=each.only_in or next(said_in, None),
        session_only=each.only_in is not None,
        importance=each.importance,
        tags=sorted(set(map(labelled, each.tags)) - {""}),
        correction=each.correction,
        # What the source still held must not fade the moment that it arrives.
        used_at=min(each.used_at or arrival.now, arrival.now),
        archived=each.archived,
    )


def _successor(arrival: Arrival, each: records.Fact) -> str | None:
    id_ = arrival.id_of("fact", each.superseded_by) if each.superseded_by else None
    return id_ if id_ in arrival.present else None


def _follow(arrival: Arrival, fact: Fact | None, each: records.Fact) -> None:
    """A fact that the source has ended since the last run ends here too. Its words never change."""
    if fact and fact.valid_to is None and fact.superseded_at is None and each.valid_to is not None:
        end = {"valid_to": max(each.valid_to, fact.valid_from or 0), "superseded_at": each.superseded_at}
        update_fact(arrival.connection, fact, 1.0, **end, superseded_by=_successor(arrival, each))
        record(arrival.connection, arrival.project, ACTOR, "supersede", fact.id)
        arrival.outcome.count("fact", "updated")
        return
    arrival.outcome.count("fact", "known")
    if fact and fact.text != each.text and fact.text != clean(each.text, arrival.settings).strip():
        arrival.outcome.note("fact", each.key, "its words differ from those imported earlier, which stay", 0)


def _graph(each: records.Fact, cleaned: Callable[[str], str]) -> tuple[list[Entity], list[Relation]]:
    entities = [
        Entity(cleaned(one.name), cleaned(one.type), cleaned(one.description), list(map(cleaned, one.aliases)))
        for one in each.entities
    ]
    relations = [
        Relation(cleaned(one.name), cleaned(type_), cleaned(other))
        for one in each.entities
        for type_, other in one.relations
    ]
    return entities, relations
