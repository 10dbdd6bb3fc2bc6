"""A refresh is worked out outside any transaction, and saved only if nothing that it was made from has changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from remora.app import App
from remora.pages.lines import Line, read_lines
from remora.pages.page import SETTINGS, Page, reread, update_page
from remora.pages.sources import Source, still_hold
from remora.pages.versions import Author, save_version

_DEFINING = ("question", "response_schema", "enabled", "hidden", "version", "asked", "covered", *SETTINGS)


@dataclass(frozen=True)
class Draft:
    page: Page
    old: Sequence[Line]
    lines: Sequence[Line]
    author: Author
    sources: Sequence[Source] = ()
    values: dict[str, Any] = field(default_factory=dict)
    """For the page's row."""


def save_draft(app: App, draft: Draft) -> Page | None:
    """None if it is out of date."""
    with app.db.write() as connection:
        page = reread(connection, draft.page)
        if page is None or any(getattr(page, name) != getattr(draft.page, name) for name in _DEFINING):
            return None
        if read_lines(connection, page) != draft.old or not still_hold(connection, page.project_id, draft.sources):
            return None
        return save_version(connection, update_page(connection, page, **draft.values), draft.lines, draft.author)
