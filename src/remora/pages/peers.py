"""A card and a profile for each observer and peer. Each holds the facts of its own scope and observer alone."""

from dataclasses import replace

from sqlalchemy import Connection, select

from remora import clock
from remora.facts.fact import SHARED, USER, Fact
from remora.facts.tables import facts
from remora.pages.digests import dated, is_chinese
from remora.pages.page import Page, Settings, seed_page, select_pages
from remora.pages.sources import SOURCES_AT, Source, admitted_facts, load_facts, source_of
from remora.pages.tables import pages

CARD_TOKENS, PROFILE_TOKENS = 150, 1200
_CARD_FACTS = 8
_SECTIONS = {
    "world": ("Known", "已知"),
    "experience": ("Experience", "经历"),
    "observation": ("Inferred", "推断"),
}


def seed_peers(connection: Connection, project: str) -> None:
    now = clock.now()
    for observer, peer in unseeded_peers(connection, project):
        who = "the user" if peer == USER else peer
        whose = who if observer == SHARED else f"{who}, as {observer} sees it"
        question = f"Who is {who}? Give their role, skills, lasting preferences and ways of working."
        page = Page(project_id=project, id="", key=peer, observer=observer, name="", question=question, created_at=now)
        seed_page(connection, replace(page, kind="card", name=f"Card of {whose}", size=CARD_TOKENS))
        seed_page(connection, replace(page, kind="profile", name=f"Profile of {whose}", size=PROFILE_TOKENS))


def unseeded_peers(connection: Connection, project: str) -> set[tuple[str, str]]:
    about = select(facts.c.observer, facts.c.about).filter_by(project_id=project, hidden=False, session_only=False)
    pairs = {
        (row.observer, row.about) for row in connection.execute(about.where(facts.c.about.is_not(None)).distinct())
    }
    return pairs - {(page.observer, page.key) for page in select_pages(connection, [project], pages.c.kind == "card")}


def about_peer(connection: Connection, page: Page, settings: Settings) -> list[Source]:
    """What matters most comes first. Of facts in conflict, a card has only the one that holds."""
    known = load_facts(connection, page.project_id, (row.id for row in admitted_facts(connection, page, settings)))
    if page.kind == "card":
        in_order = sorted(known, key=lambda fact: (fact.authority, fact.time))
        holding = {_question_of(fact): fact for fact in in_order if fact.basis != "contradiction"}
        known = list(holding.values())
    known.sort(key=lambda fact: (fact.pinned, fact.authority, fact.importance, fact.time), reverse=True)
    chinese = is_chinese(fact.text for fact in known)
    return [
        source_of(fact, _SECTIONS[fact.kind][chinese] * (page.kind == "profile"), dated(source_of(fact), fact.text))
        for fact in known[: _CARD_FACTS if page.kind == "card" else SOURCES_AT[settings.depth]]
    ]


def _question_of(fact: Fact) -> str:
    return fact.subject if fact.subject and fact.settled_at is None else fact.id
