"""What pages give to the brief. This runs before a prompt: each statement is indexed, and most are skipped."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, exists, func, select

from remora.archive.tables import messages
from remora.facts.fact import SHARED, USER
from remora.pages.lines import LAID_OUT, STANDS
from remora.pages.tables import page_layout, page_lines, pages
from remora.projects.scopes import SEEN, binding
from remora.projects.tables import evidence

MOST_LISTED = 12

_ACTIVE = (pages.c.project_id.in_(SEEN), pages.c.enabled, ~pages.c.hidden)
_SHOWN = (
    page_layout.c.project_id == pages.c.project_id,
    page_layout.c.version == pages.c.version,
    page_layout.c.hand != "struck",
    STANDS,
)
_FILLED = exists().select_from(LAID_OUT).where(*_SHOWN).correlate(pages)
_PAGES = select(*pages.c["id", "name"]).where(*_ACTIVE, _FILLED)
_LISTED = (
    _PAGES.where(pages.c.kind == "knowledge")
    .order_by(pages.c.key == "", pages.c.key, pages.c.created_at.desc())
    .limit(MOST_LISTED + 1)
)
_STILL_LISTED = _PAGES.where(pages.c.id.in_(bindparam("ids", expanding=True)))
_LATEST = (
    select(pages.c.key, pages.c.covered_until)
    .where(pages.c.project_id == bindparam("project"), pages.c.kind == "summary", pages.c.key != bindparam("session"))
    .where(pages.c.enabled, ~pages.c.hidden, pages.c.covered_until.between(bindparam("after"), bindparam("until")))
    .order_by(pages.c.covered_until.desc())
    .limit(1)
)
_OWN_SUMMARY = (pages.c.kind == "summary", pages.c.key == bindparam("session"))
_FIRST_CITED = select(func.min(evidence.c.ref)).where(evidence.c.citer == page_lines.c.id).scalar_subquery()
_VERSIONS = select(pages.c.version).where(*_ACTIVE)
# By way of a list of versions, or the database goes through every line of every page.
_CARD, _OF_SESSION = (
    select(page_lines.c.id, page_lines.c.origin, _FIRST_CITED.label("ref"))
    .select_from(LAID_OUT)
    .where(page_layout.c.project_id.in_(SEEN), page_layout.c.version.in_(_VERSIONS.where(*which)))
    .where(page_layout.c.hand != "struck", STANDS)
    .order_by(page_layout.c.project_id != bindparam("user_wide"), page_layout.c.version, page_layout.c.position)
    for which in (
        (pages.c.kind == "card", pages.c.key == USER, pages.c.observer.in_([SHARED, bindparam("viewer")])),
        _OWN_SUMMARY,
    )
)
_COVERED = select(func.max(pages.c.covered)).where(pages.c.project_id == bindparam("project"), *_OWN_SUMMARY)
_STANDING = (
    select(page_lines.c.id, page_lines.c.text, pages.c.key)
    .join(pages, (pages.c.project_id == page_lines.c.project_id) & (pages.c.id == page_lines.c.page))
    .where(page_lines.c.project_id.in_(SEEN), page_lines.c.id.in_(bindparam("ids", expanding=True)))
    .where(pages.c.enabled, STANDS)
)
_LAST_BEFORE = (
    select(messages.c.position)
    .where(messages.c.project_id == bindparam("project"), messages.c.session == bindparam("session"))
    .where(messages.c.time <= bindparam("time"))
    .order_by(messages.c.time.desc(), messages.c.position.desc())
    .limit(1)
)


def users_card(
    connection: Connection, projects: Sequence[str], viewer: str | None, now: int
) -> tuple[list[str], list[str]]:
    """The ids of its facts, and of the lines that a person wrote on it."""
    rows = connection.execute(_CARD, {**binding(projects[0]), "viewer": viewer, "now": now}).all()
    return [row.ref for row in rows if row.origin != "person"], [row.id for row in rows if row.origin == "person"]


def last_summary(
    connection: Connection, project: str, session: str | None, after: int, until: int, now: int
) -> tuple[list[str], int] | None:
    """The lines of the latest summary of another session that ends between these times, and where it ends."""
    asked = {"project": project, "session": session or "", "after": after + 1, "until": until}
    latest = connection.execute(_LATEST, asked).first()
    return (summary_lines(connection, project, latest.key, now), latest.covered_until) if latest else None


def said_before(connection: Connection, conversation: Row[Any]) -> int:
    """How many messages it had when it was compacted."""
    where = {"project": conversation.project_id, "session": conversation.id, "time": conversation.compacted_at}
    last = connection.scalar(_LAST_BEFORE, where)
    return 0 if last is None else int(last) + 1


def summary_lines(connection: Connection, project: str, session: str, now: int) -> list[str]:
    return list(connection.scalars(_OF_SESSION, {**binding(project), "session": session, "now": now}))


def messages_covered(connection: Connection, project: str, session: str) -> int:
    return connection.scalar(_COVERED, {"project": project, "session": session}) or 0


def listed(connection: Connection, projects: Sequence[str], ids: Sequence[str] | None, now: int) -> list[Row[Any]]:
    """The pages worth naming, or those of `ids` that still are."""
    scope = {**binding(projects[0]), "now": now}
    if ids is None:
        return list(connection.execute(_LISTED, scope))
    rows = connection.execute(_STILL_LISTED, scope | {"ids": list(ids)}) if ids else ()
    return sorted(rows, key=lambda row: ids.index(row.id))


def standing(connection: Connection, projects: Sequence[str], ids: Sequence[str], now: int) -> list[Row[Any]]:
    rows = connection.execute(_STANDING, {**binding(projects[0]), "ids": list(ids), "now": now}) if ids else ()
    return sorted(rows, key=lambda row: ids.index(row.id))
