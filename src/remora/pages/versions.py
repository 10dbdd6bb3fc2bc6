"""The only writer of a page's content."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection, func, select

from remora import clock
from remora.pages.lines import Line, by_section, read_lines
from remora.pages.page import Page, update_page
from remora.pages.tables import page_layout, page_lines, page_versions, pages
from remora.projects.exclusions import exclude, excluded
from remora.projects.tables import evidence, forgettings
from remora.search.overlap import share_within, words_of
from remora.search.passages import Findable, erase, publish, texts_of
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import batches, insert_missing
from remora.store.ids import new_id

Author = Literal["digest", "model", "person", "agent"]

VERSIONS_KEPT = 20
_SAYS_THE_SAME = 0.6
# What a model wrote ranks below the evidence that it wrote it from.
_WEIGHT = 0.85


def with_fixed(old: Sequence[Line], fresh: Sequence[Line]) -> list[Line]:
    """Fresh lines in place of the old ones, around those that a person has placed, struck or forgotten."""
    fixed = [line for line in old if line.fixed]
    lines = [line for line in fresh if not any(says_again(line, other) for other in fixed)]
    for line in fixed:
        place = [each for each in old if each.section == line.section].index(line)
        neighbours = [index for index, each in enumerate(lines) if each.section == line.section]
        lines.insert(neighbours[place] if place < len(neighbours) else len(lines), line)
    order = list(dict.fromkeys(line.section for line in fresh))
    before = list(dict.fromkeys(line.section for line in old))
    for place, section in enumerate(before):
        if section not in order:
            order.insert(place, section)
    return by_section(sorted(lines, key=lambda line: order.index(line.section)))


def says_again(line: Line, other: Line) -> bool:
    if not set(line.cites) & set(other.cites) or (line.origin == "data") != (other.origin == "data"):
        return False
    # What went with a part of its evidence may be said again from the rest.
    if other.hidden and not set(other.cites) <= set(line.cites):
        return False
    return line.id == other.id or share_within(words_of(other.text), words_of(line.text)) >= _SAYS_THE_SAME


def same_layout(one: Sequence[Line], other: Sequence[Line]) -> bool:
    return [(e.id, e.section, e.hand) for e in one] == [(e.id, e.section, e.hand) for e in other]


def save_version(
    connection: Connection, page: Page, lines: Sequence[Line], author: Author, actor: str | None = None
) -> Page:
    """A new version, unless nothing differs."""
    project, now = page.project_id, clock.now()
    purged = excluded(connection, project, [line.id for line in lines])
    # Only a person may write again what was purged.
    lines = by_section(
        replace(line, id=new_id("n")) if line.id in purged else line
        for line in lines
        if line.id not in purged or line.origin == "person"
    )
    if same_layout(lines, read_lines(connection, page)):
        return page
    own = {"project_id": project, "page": page.id, "created_at": now, "archived": page.kind == "summary"}
    rows = [own | {"id": line.id, "text": line.text, "origin": line.origin, "hidden": False} for line in lines]
    insert_missing(connection, page_lines, rows)
    cites = [{"project_id": project, "ref": ref, "citer": line.id} for line in lines for ref in line.cites]
    insert_missing(connection, evidence, cites)

    last = connection.scalar(select(func.max(page_versions.c.number)).filter_by(project_id=project, ref=page.id))
    version = {"project_id": project, "id": new_id("v"), "ref": page.id, "time": now, "author": author}
    connection.execute(page_versions.insert(), version | {"number": (last or 0) + 1})
    place = {"project_id": project, "version": version["id"]}
    layout = [
        place | {"position": position, "ref": line.id, "section": line.section, "hand": line.hand}
        for position, line in enumerate(lines)
    ]
    insert_missing(connection, page_layout, layout)
    page = update_page(connection, page, version=version["id"])
    # A digest is made again at will, and must not outrank a person's edit when two homes are merged.
    if author != "digest":
        record(connection, project, actor or ("owner" if author == "person" else "service"), "write page", page.id)
    republish(connection, page)
    _prune(connection, page, VERSIONS_KEPT)
    return page


def erase_content(connection: Connection, page: Page) -> Page:
    """With its history."""
    page = update_page(connection, page, version=None, asked="", seen="")
    republish(connection, page)
    _prune(connection, page, 0)
    return page


def delete_page(connection: Connection, page: Page) -> None:
    """For good: no import or restore brings it back."""
    lines = connection.scalars(select(page_lines.c.id).filter_by(project_id=page.project_id, page=page.id))
    exclude(connection, page.project_id, [page.id, *lines])
    erase_content(connection, page)
    connection.execute(pages.delete().filter_by(project_id=page.project_id, id=page.id))


def _prune(connection: Connection, page: Page, keep: int) -> None:
    project = page.project_id
    versions = select(page_versions.c.id).filter_by(project_id=project, ref=page.id)
    newest_first = versions.order_by(page_versions.c.number.desc())
    if not (old := [id_ for id_ in connection.scalars(newest_first).all()[keep:] if id_ != page.version]):
        return
    connection.execute(page_versions.delete().filter_by(project_id=project).where(page_versions.c.id.in_(old)))
    connection.execute(page_layout.delete().filter_by(project_id=project).where(page_layout.c.version.in_(old)))
    used = select(page_layout.c.ref).filter_by(project_id=project).where(page_layout.c.version.in_(versions))
    unused = select(page_lines.c.id).filter_by(project_id=project, page=page.id).where(page_lines.c.id.not_in(used))
    for batch in batches(connection.scalars(unused).all()):
        for table, column in ((page_lines, "id"), (evidence, "citer"), (forgettings, "ref")):
            connection.execute(table.delete().filter_by(project_id=project).where(table.c[column].in_(batch)))


def republish(connection: Connection, page: Page) -> None:
    if apply := unpublished(connection, page):
        apply(connection)


def unpublished(connection: Connection, page: Page) -> Callable[[Connection], None] | None:
    """The change that would bring search into line with the page, if any."""
    project = page.project_id
    if page.hidden or page.kind not in ("knowledge", "summary"):
        return None
    lines = read_lines(connection, page) if page.enabled else []
    wanted = {each.ref: each for each in _findable(connection, page, [line for line in lines if line.shown])}
    own = [page.id, *connection.scalars(select(page_lines.c.id).filter_by(project_id=project, page=page.id))]
    texts, ends = texts_of(connection, project, own), _ends(connection, project, own)
    kept = {ref for ref, each in wanted.items() if (texts.get(ref), ends.get(ref)) == (each.text, each.valid_to)}
    going = texts.keys() - kept - {line.id for line in lines if line.hidden}
    coming = [each for ref, each in wanted.items() if ref not in kept]

    def apply(connection: Connection) -> None:
        erase(connection, project, going)
        publish(connection, project, coming)

    return apply if going or coming else None


def _findable(connection: Connection, page: Page, lines: Sequence[Line]) -> list[Findable]:
    """A digest only repeats its sources, so it is found by its name and question and never in their place."""
    written = [line for line in lines if line.origin != "digest"]
    ends = _ends(connection, page.project_id, [ref for line in written for ref in line.cites])
    now, state = clock.now(), "archived" if page.kind == "summary" else "live"
    findable = [
        Findable(
            "page",
            line.id,
            line.text,
            now,
            valid_from=now,
            valid_to=min((ends[ref] for ref in line.cites if ref in ends), default=None),
            known_from=now,
            weight=1.0 if line.origin == "person" else _WEIGHT,
            state=state,
        )
        for line in written
    ]
    if lines and page.kind == "knowledge":
        heading = page.name if page.question == page.name else f"{page.name}: {page.question}"
        findable.append(Findable("page", page.id, heading, now, valid_from=now, known_from=now, weight=_WEIGHT))
    return findable


def _ends(connection: Connection, project: str, refs: Sequence[str]) -> dict[str, int]:
    query = select(passages.c.ref, passages.c.valid_to).filter_by(project_id=project, part=0)
    rows = (row for batch in batches(refs) for row in connection.execute(query.where(passages.c.ref.in_(batch))))
    return {row.ref: row.valid_to for row in rows if row.valid_to is not None}
