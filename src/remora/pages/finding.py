"""Pages by id or by name."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from remora.errors import Invalid, NotFound
from remora.facts.fact import SHARED, USER
from remora.pages.lines import Line, read_lines
from remora.pages.page import Page, select_pages
from remora.pages.tables import page_lines, pages
from remora.projects.things import locate
from remora.screening.blocks import one_line
from remora.search.analysis import normalise

PEER_PAGES = ("card", "profile")


def folded(name: str) -> str:
    return one_line(normalise(name)).casefold()


def page_named(connection: Connection, projects: Sequence[str], name: str, viewer: str | None = None) -> Page | None:
    """By its name; or `profile`, `card`, `profile:<peer>`, `summary` (the latest) or `summary:<session>`."""
    name = one_line(name).removeprefix("[[").removesuffix("]]").removeprefix("page:")
    kind, _, key = name.partition(":")
    kind, key, wanted = folded(kind), key.strip(), folded(name)
    knowledge = select_pages(connection, projects, pages.c.kind == "knowledge", ~pages.c.hidden)
    if found := next((each for each in knowledge if wanted in (folded(each.name), each.key, each.id)), None):
        return found
    if kind in PEER_PAGES:
        return next(iter(layers_of(connection, projects, kind, key or USER, viewer)), None)
    if kind == "summary":
        query = select(pages).filter_by(project_id=projects[0], kind=kind, hidden=False)
        query = query.where(pages.c.key == key if key else pages.c.covered_until.is_not(None) & pages.c.enabled)
        row = connection.execute(query.order_by(pages.c.covered_until.desc()).limit(1)).first()
        return Page.of(row) if row else None
    return None


def layers_of(connection: Connection, projects: Sequence[str], kind: str, peer: str, viewer: str | None) -> list[Page]:
    """A peer's cards or profiles that this viewer reads: the project's before the user-wide, the shared first."""
    found = select_pages(connection, projects, pages.c.kind == kind, pages.c.key == peer, ~pages.c.hidden)
    seen = (page for page in found if page.seen_by(viewer))
    return sorted(seen, key=lambda page: (projects.index(page.project_id), page.observer != SHARED))


def find_page(connection: Connection, projects: Sequence[str], name: str) -> Page:
    if page := page_named(connection, projects, name):
        return page
    try:
        kind, row = locate(connection, projects, name)
    except NotFound:
        raise NotFound(f"There is no page {name!r} here. `remora page list --all` shows them.") from None
    if kind.table not in (pages, page_lines):
        raise Invalid(f"{row.id} is a {kind.name}, not a page. `remora page list` shows them.")
    return select_pages(connection, [row.project_id], pages.c.id == row._mapping.get("page", row.id))[0]


def readable_pages(
    connection: Connection, projects: Sequence[str], viewer: str | None, kinds: Sequence[str] = ("knowledge", "profile")
) -> list[tuple[Page, list[Line]]]:
    """Those that have something to say, each with its lines that stand."""
    found = select_pages(connection, projects, pages.c.kind.in_(kinds), pages.c.version.is_not(None))
    seen = (page for page in found if page.active and page.seen_by(viewer))
    shown = ((page, [line for line in read_lines(connection, page) if line.shown]) for page in seen)
    return [(page, lines) for page, lines in shown if lines]
