"""Pages that people and agents add."""

from dataclasses import asdict

from sqlalchemy import Connection

from remora import clock, limits
from remora.errors import Conflict, Invalid, TooLarge
from remora.facts.fact import SHARED, Fact
from remora.operation import Call
from remora.pages.built_in import BUILT_IN
from remora.pages.digests import dated, is_chinese
from remora.pages.finding import PEER_PAGES, folded, page_named
from remora.pages.lines import new_line, read_lines
from remora.pages.page import Page, select_pages
from remora.pages.sources import source_of
from remora.pages.tables import pages
from remora.pages.versions import save_version
from remora.projects.scopes import person_of
from remora.projects.things import credit
from remora.screening.blocks import one_line
from remora.screening.injection import find_injection
from remora.screening.screen import clean
from remora.settings import Settings
from remora.store.audit import record
from remora.store.ids import new_id


def screened(field: str, text: str, settings: Settings) -> str:
    """A name or question reaches every conversation."""
    if not (text := one_line(clean(text, settings))):
        raise Invalid(f"{field}: it is empty, or all of it is private.")
    if settings.screen_injection and (phrase := find_injection(text)):
        raise Invalid(f"{field}: {phrase!r} tries to override instructions.")
    return text


def check_name(connection: Connection, page: Page) -> None:
    if len(page.name) > limits.PAGE_NAME_CHARS:
        raise Invalid(f"A page's name has at most {limits.PAGE_NAME_CHARS} characters.")
    if folded(page.name).partition(":")[0] in {*PEER_PAGES, "summary", *BUILT_IN} - {page.key}:
        raise Invalid(f"The name {page.name!r} is kept for one of Remora's own pages.")
    if (other := page_named(connection, [page.project_id], page.name)) and other.id != page.id:
        raise Conflict(f"There is a page named {other.name!r} already: {other.id}.")


def new_page(connection: Connection, page: Page, actor: str) -> Page:
    check_name(connection, page)
    if len(select_pages(connection, [page.project_id], pages.c.key == "")) >= limits.PAGES:
        raise TooLarge(f"A project has at most {limits.PAGES} added pages. `remora page delete` makes room.")
    connection.execute(pages.insert(), asdict(page))
    record(connection, page.project_id, actor, "add page", page.id)
    return page


def put_on_page(call: Call, connection: Connection, fact: Fact, name: str) -> str:
    """The fact stays on the page for as long as it holds."""
    if fact.scope != "project" or person_of(fact.project_id) or fact.observer != SHARED:
        raise Invalid("Only a fact with scope project can go on a page.")
    name = screened("page", name, call.app.settings)
    page = page_named(connection, [fact.project_id], name)
    if page is None:
        page = Page(project_id=fact.project_id, id=new_id("g"), name=name, question=name, created_at=clock.now())
        page = new_page(connection, page, call.actor)
        credit(connection, page.ref, call.person)
    elif page.kind != "knowledge" or not page.enabled:
        raise Invalid(f"The page {page.name!r} is switched off or takes no facts. Store the fact without it.")
    old = read_lines(connection, page)
    section = "记录" if is_chinese([page.question]) else "Notes"
    line = new_line(page, section, dated(source_of(fact), one_line(fact.text)), "digest", [fact.id], "placed")
    if not any(each.id == line.id and each.fixed for each in old):
        rest = [each for each in old if each.id != line.id]
        notes = [each for each in rest if each.section == section]
        save_version(connection, page, [*notes, line, *rest], "agent" if call.by_agent else "person", call.actor)
    return page.id
