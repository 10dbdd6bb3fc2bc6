"""A page and its settings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, select

from remora.facts.fact import SHARED
from remora.pages.tables import page_defaults, pages
from remora.projects.exclusions import excluded, purged_until
from remora.projects.things import Ref
from remora.store.ids import derived_id

PageKind = Literal["knowledge", "summary", "card", "profile"]
Depth = Literal["low", "mid", "high"]
Update = Literal["delta", "full"]

MANUAL, CONSOLIDATION = "manual", "consolidation"


@dataclass(frozen=True)
class Settings:
    size: int = 1500
    """In tokens."""
    depth: Depth = "mid"
    tags: Sequence[str] = ()
    kinds: Sequence[str] = ()
    trigger: str = CONSOLIDATION
    interval: int = 360
    """The fewest minutes between two automatic model calls."""
    update: Update = "delta"


SETTINGS = tuple(field.name for field in fields(Settings))


@dataclass(frozen=True, kw_only=True)
class Page:
    """A row of the pages table."""

    project_id: str
    id: str
    kind: PageKind = "knowledge"
    key: str = ""
    observer: str = SHARED
    name: str
    question: str
    response_schema: dict[str, Any] | None = None
    size: int | None = None
    depth: Depth | None = None
    tags: list[str] | None = None
    kinds: list[str] | None = None
    trigger: str | None = None
    interval: int | None = None
    update: Update | None = None
    enabled: bool = True
    version: str | None = None
    asked: str = ""
    seen: str = ""
    covered: int = 0
    covered_until: int | None = None
    created_at: int
    consolidated_at: int | None = None
    checked_at: int | None = None
    called_at: int | None = None
    error: str | None = None
    hidden: bool = False

    @classmethod
    def of(cls, row: Row[Any]) -> "Page":
        return cls(**row._asdict())

    @property
    def ref(self) -> Ref:
        return Ref(self.project_id, self.id)

    @property
    def active(self) -> bool:
        return self.enabled and not self.hidden

    def seen_by(self, agent: str | None) -> bool:
        return agent is None or self.observer in (SHARED, agent)


def select_pages(connection: Connection, projects: Sequence[str], *where: ColumnElement[bool]) -> list[Page]:
    """Oldest first, forgotten ones included."""
    query = select(pages).where(pages.c.project_id.in_(projects), *where).order_by(pages.c.created_at, pages.c.id)
    return [Page.of(row) for row in connection.execute(query)]


def reread(connection: Connection, page: Page) -> Page | None:
    return next(iter(select_pages(connection, [page.project_id], pages.c.id == page.id)), None)


def update_page(connection: Connection, page: Page, **values: Any) -> Page:
    if values:
        connection.execute(pages.update().filter_by(project_id=page.project_id, id=page.id).values(values))
    return replace(page, **values)


def seed_page(connection: Connection, page: Page) -> Page | None:
    """Add one of Remora's own pages under an id that is the same in every home, unless it is there or was purged."""
    # A project that was purged starts afresh.
    epoch = purged_until(connection, page.project_id)
    page = replace(page, id=derived_id("g", page.kind, page.key, page.observer, str(epoch)))
    if excluded(connection, page.project_id, [page.id]) or reread(connection, page):
        return None
    connection.execute(pages.insert(), asdict(page))
    return page


def defaults_of(connection: Connection, project: str) -> Settings:
    row = connection.execute(select(page_defaults).filter_by(project_id=project)).first()
    return _over(Settings(), row) if row else Settings()


def settings_of(connection: Connection, page: Page) -> Settings:
    """The project's defaults are for knowledge pages."""
    return _over(defaults_of(connection, page.project_id) if page.kind == "knowledge" else Settings(), page)


def _over(settings: Settings, own: object) -> Settings:
    return replace(settings, **{name: value for name in SETTINGS if (value := getattr(own, name)) is not None})
