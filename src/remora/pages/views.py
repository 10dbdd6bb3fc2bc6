"""Pages as callers see them, and as things with an id."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, select

from remora import clock
from remora.errors import NotFound
from remora.facts.perspective import viewer
from remora.operation import Call, Model, Reply
from remora.pages.digests import is_chinese
from remora.pages.finding import PEER_PAGES, folded, layers_of, readable_pages
from remora.pages.lines import Line, markdown, read_lines
from remora.pages.page import Page, PageKind, select_pages
from remora.pages.tables import page_lines, page_versions, pages
from remora.projects.anchor_notes import anchor_notes
from remora.projects.scopes import is_user_wide, seen_from
from remora.projects.things import Kind, ReadRequest, Ref, register
from remora.search.dates import zone_of

_LINKS = 8
_SHARED_SOURCES = 2
_DIGEST = ("A digest: excerpts chosen by rule, without a language model.", "摘录：按规则选取，未使用语言模型。")


class Link(Model):
    id: str
    name: str


class PageView(Model):
    id: str
    kind: PageKind
    name: str
    question: str
    observer: str
    user_wide: bool
    text: str = Field(description="Markdown. Each line ends with the ids of its evidence.")
    data: Any = Field(None, description="The answer in the shape of the page's response schema.")
    digest: bool = Field(description="It holds excerpts that were chosen without a model.")
    edited: bool
    updated_at: datetime | None

    def render(self) -> str:
        notes = [self.id, "all projects" * self.user_wide, "edited by hand" * self.edited]
        notes.append(f"updated {self.updated_at:%Y-%m-%d %H:%M}" if self.updated_at else "")
        question = self.question * (self.kind == "knowledge" and self.question != self.name)
        head = (
            f"# {self.name} ({', '.join(filter(None, notes))})",
            question,
            _DIGEST[is_chinese([self.question])] * self.digest,
        )
        return "\n".join(filter(None, head)) + "\n\n" + (self.text or "Nothing yet.")


class PageReply(Reply):
    page: PageView
    layers: list[PageView] = Field([], description="The same peer in other scopes or other eyes.")
    links: list[Link] = Field([])

    def render(self) -> str:
        parts = [each.render() for each in (self.page, *self.layers) if each.text or not self.layers]
        if self.links:
            parts.append("See also: " + ", ".join(f"{link.name} [[page:{link.id}]]" for link in self.links))
        return "\n\n".join(parts)


def view_of(connection: Connection, page: Page, zone: tzinfo, lines: Sequence[Line] | None = None) -> PageView:
    lines = read_lines(connection, page) if lines is None else lines
    shown = [line for line in lines if line.shown and page.enabled]
    time = connection.scalar(select(page_versions.c.time).filter_by(project_id=page.project_id, id=page.version))
    data = None
    # A purge may have cut into it.
    with suppress(ValueError):
        data = next((json.loads(line.text) for line in shown if line.origin == "data"), None)
    return PageView(
        id=page.id,
        kind=page.kind,
        name=page.name,
        question=page.question,
        observer=page.observer,
        user_wide=is_user_wide(page.project_id),
        text=markdown(shown, _code_notes(connection, page, shown)),
        data=data,
        digest=any(line.origin == "digest" for line in shown),
        edited=any(line.origin == "person" or line.hand == "struck" for line in lines),
        updated_at=None if time is None else clock.to_datetime(time, zone),
    )


def _code_notes(connection: Connection, page: Page, lines: Sequence[Line]) -> dict[str, str]:
    """For the lines that name code which has moved on. A digest's line names what its fact does."""
    named = {line.id: line.cites[0] if line.origin == "digest" else line.id for line in lines}
    notes = anchor_notes(connection, [page.project_id], named.values())
    return {id_: notes[ref].text for id_, ref in named.items() if ref in notes}


def _links(connection: Connection, page: Page) -> list[Link]:
    """To the pages that it names, that name it, or that rest on the same evidence."""

    def cited(lines: Sequence[Line]) -> set[str]:
        return {ref for line in lines for ref in line.cites}

    def names(lines: Sequence[Line], other: Page) -> bool:
        text = folded(" ".join(line.text for line in lines))
        return other.id in text or folded(other.name) in text

    def belongs(one: Page, other: Page) -> bool:
        return one.key == "initiatives" and not other.key

    found = {
        each.id: (each, lines) for each, lines in readable_pages(connection, [page.project_id], None, ["knowledge"])
    }
    _, own = found.pop(page.id, (page, []))
    closeness = {
        other.id: len(cited(own) & cited(lines))
        + _SHARED_SOURCES * (names(own, other) + names(lines, page) + belongs(page, other) + belongs(other, page))
        for other, lines in found.values()
    }
    closest = sorted((id_ for id_ in found if closeness[id_] >= _SHARED_SOURCES), key=lambda id_: -closeness[id_])
    return [Link(id=id_, name=found[id_][0].name) for id_ in closest[:_LINKS]]


def _show(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> PageReply:
    [page] = select_pages(connection, [row.project_id], pages.c.id == row._mapping.get("page", row.id))
    zone, reader = zone_of(request.zone), viewer(call, request)
    if page.hidden or not page.seen_by(reader):
        raise NotFound(f"Nothing here has the id {request.id!r}.")
    if not page.enabled:
        raise NotFound(f"The page {page.name} is switched off. `remora page set {page.id} --enabled` brings it back.")
    reply = PageReply(page=view_of(connection, page, zone))
    if page.kind in PEER_PAGES:
        others = layers_of(connection, seen_from(page.project_id), page.kind, page.key, reader)
        layers = (view_of(connection, other, zone) for other in others if other.ref != page.ref)
        reply.layers = [layer for layer in layers if layer.text]
    elif page.kind == "knowledge":
        reply.links = _links(connection, page)
    return reply


def _lines_of(connection: Connection, row: Row[Any]) -> list[Ref]:
    query = select(page_lines.c.id).filter_by(project_id=row.project_id, page=row.id)
    return [Ref(row.project_id, id_) for id_ in connection.scalars(query)]


register(Kind("page", pages, _show, parts=_lines_of))
register(Kind("line", page_lines, _show, restates=True))
