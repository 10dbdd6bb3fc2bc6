"""The evidence that a page may rest on: always of its own project, current, and never a page."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.app import App
from remora.archive.messages import message_rows
from remora.facts.fact import Authority, Fact, facts_by_id, true_at
from remora.facts.stale import outdated_passages
from remora.facts.tables import facts
from remora.pages.lines import HOLDS
from remora.pages.page import Page, Settings
from remora.playbook.stale import outdated_by_rules
from remora.screening.trivia import is_trivial
from remora.search.dates import zone_of
from remora.search.moments import day
from remora.search.overlap import words_of
from remora.search.passages import texts_of
from remora.search.query import Match, Query, Within
from remora.search.searcher import Searcher
from remora.search.tables import passages
from remora.store.database import batches

OTHER_KINDS = ("message", "commit", "document", "task")
_ENOUGH_WORDS = 2
SOURCES_AT = {"low": 15, "mid": 40, "high": 100}


@dataclass(frozen=True)
class Source:
    ref: str
    kind: str
    time: int
    text: str
    """Word for word a part of the thing."""
    by: str = ""
    section: str = ""
    excerpt: str = ""
    """How a digest puts it. Without one, it is only for a model to read."""
    others: tuple["Source", ...] = ()
    """What else the excerpt draws on."""

    @property
    def day(self) -> str:
        return day(self.time, zone_of(None))

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.day, self.kind, self.by and f"by {self.by}")))


def source_of(fact: Fact, section: str = "", excerpt: str = "") -> Source:
    return Source(fact.id, "fact", fact.time, fact.text, Authority(fact.authority).name.lower(), section, excerpt)


def admitted_facts(connection: Connection, page: Page, settings: Settings) -> list[Row[Any]]:
    """A few columns of the current facts that the page's readers may all see, pinned and newest first."""
    query = select(*facts.c["id", "text", "fingerprint", "tags", "about"]).where(true_at(clock.now()))
    query = query.filter_by(project_id=page.project_id, observer=page.observer)
    query = query.filter_by(session_only=False, archived=False, hidden=False)
    if page.kind != "knowledge":
        query = query.filter_by(about=page.key)
    if settings.kinds:
        query = query.where(facts.c.kind.in_(settings.kinds))
    rows, tags = (
        connection.execute(query.order_by(facts.c.pinned.desc(), facts.c.recorded_at.desc())),
        set(settings.tags),
    )
    return list({row.fingerprint: row for row in rows if not tags or tags <= set(row.tags)}.values())


def load_facts(connection: Connection, project: str, ids: Iterable[str]) -> list[Fact]:
    """In the order given."""
    found = facts_by_id(connection, project, ids := list(ids))
    return [found[id_] for id_ in ids if id_ in found]


def admits(settings: Settings, kind: str) -> bool:
    """Of things other than facts."""
    return not settings.tags and (not settings.kinds or kind in settings.kinds)


def matching(app: App, page: Page, settings: Settings, question: str, *, closely: bool) -> list[Source]:
    """Best first. Only a model can make use of what is not `closely` related."""
    project, now = page.project_id, clock.now()
    with app.db.read() as connection:
        admitted = dict.fromkeys(row.id for row in admitted_facts(connection, page, settings))
        others = set(connection.scalars(select(facts.c.id).filter_by(project_id=project))) - admitted.keys()
    kinds = {"fact", *(kind for kind in OTHER_KINDS if admits(settings, kind))}
    within = Within(kinds=kinds, valid_at=now, not_refs=others)
    query = Query(question, clock.to_datetime(now, zone_of(None)), SOURCES_AT[settings.depth], within=within)
    searcher = app.part(Searcher)
    matches = searcher.search([project], query)
    if closely and matches:
        asked, answering = words_of(question), {match.ref for match in searcher.relevant([project], query)}
        fit = {match.ref: len(asked & words_of(match.text)) for match in matches}
        enough = max(max(fit.values()) / 2, min(len(asked) / 3, _ENOUGH_WORDS), 1)
        matches = [match for match in matches if match.ref in answering or fit[match.ref] >= enough]
    with app.db.read() as connection:
        passed_over = outdated(connection, project, [match for match in matches if match.kind == "message"])
        stated = facts_by_id(connection, project, [match.ref for match in matches if match.ref in admitted])
        # A tag is a choice that someone made, so what has it belongs whatever its words.
        tagged = load_facts(connection, project, list(admitted)[: query.limit] if settings.tags else [])
    sources = [
        source_of(stated[match.ref]) if match.ref in stated else _of_match(match)
        for match in matches
        if match.ref in stated or not (match.kind == "fact" or match.ref in passed_over or is_trivial(match.text))
    ]
    return unique([*sources, *map(source_of, tagged)])[: query.limit]


def _of_match(match: Match) -> Source:
    by = match.role if match.role in ("user", "assistant") else ""
    return Source(match.ref, match.kind, match.time, match.text, by or "")


def outdated(connection: Connection, project: str, said: Sequence[Match]) -> set[str]:
    """The messages that give a fact or rule which has ended."""
    now = clock.now()
    turns = {id_: row.turn for id_, row in message_rows(connection, project, [each.ref for each in said]).items()}
    return {
        *outdated_passages(connection, project, said, turns, now),
        *outdated_by_rules(connection, project, said, now),
    }


def unique(sources: Iterable[Source]) -> list[Source]:
    firsts: dict[tuple[str, str], Source] = {}
    for source in (each for first in sources for each in (first, *first.others)):
        firsts.setdefault((source.ref, source.text), source)
    return list(firsts.values())


def still_hold(connection: Connection, project: str, sources: Sequence[Source]) -> bool:
    """Whether none has been forgotten, ended or reworded since it was read."""
    refs, now = {source.ref for source in sources}, {"now": clock.now()}
    query = select(passages.c.ref).filter_by(project_id=project, part=0).where(*HOLDS)
    holding = [
        ref for batch in batches(refs) for ref in connection.scalars(query.where(passages.c.ref.in_(batch)), now)
    ]
    texts = texts_of(connection, project, holding)
    return all(source.ref in texts and source.text in texts[source.ref] for source in sources)
