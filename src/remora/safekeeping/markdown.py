"""The memory as a document to read. Remembered text never becomes markup, and what is forgotten is left out."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from sqlalchemy import Connection, select

from remora import clock
from remora.archive.messages import read_messages
from remora.archive.tables import messages, sessions
from remora.facts.fact import select_facts
from remora.facts.tables import facts
from remora.pages.finding import readable_pages
from remora.pages.lines import markdown
from remora.pages.tables import pages
from remora.projects.finding import all_projects
from remora.projects.scopes import is_user_wide, person_of, team_of
from remora.projects.tables import projects
from remora.projects.things import KINDS
from remora.screening.blocks import one_line

_MARKUP = re.compile(r"[\\`*_\[\]<>&~#|$]")


def markdown_blocks(connection: Connection, project: str | None, zone: tzinfo, title: str = "") -> Iterator[str]:
    names = {} if title else {row.id: row.name for row in connection.execute(select(projects))}
    for each in [project] if project else all_projects(connection):
        yield f"# {_inline(title or _title(each, names))}"
        yield from _section("Facts", _facts(connection, each, zone))
        for kind in KINDS.values():
            if kind.table not in (facts, sessions, messages, pages):
                rows = connection.execute(select(kind.table).filter_by(project_id=each, hidden=False)).all()
                words = ((row.id, kind.words(connection, row) or row._mapping.get("name")) for row in rows)
                lines = (f"- {_inline(id_)}: {_inline(text)}" for id_, text in words if text)
                yield from _section(f"{kind.name.capitalize()}s", lines)
        yield from _section("Pages", _pages(connection, each))
        yield from _section("Conversations", _conversations(connection, each, zone))


def _title(scope: str, names: dict[str, str]) -> str:
    name = "User-wide" if is_user_wide(scope) else names.get(team_of(scope), scope)
    return f"{name}, private to {person}" if (person := person_of(scope)) else name


def _section(title: str, blocks: Iterator[str]) -> Iterator[str]:
    if first := next(blocks, None):
        yield from (f"## {title}", first)
        yield from blocks


def _facts(connection: Connection, project: str, zone: tzinfo) -> Iterator[str]:
    for fact in select_facts(connection, project):
        until = "" if fact.valid_to is None else f" to {_when(fact.valid_to, zone)}"
        yield f"- {fact.id}, {fact.status(clock.now())}, {_when(fact.time, zone)}{until}: {_inline(fact.text)}"


def _conversations(connection: Connection, project: str, zone: tzinfo) -> Iterator[str]:
    query = select(sessions).filter_by(project_id=project, hidden=False).order_by(sessions.c.started_at)
    for session in connection.execute(query).all():
        yield f"### {_inline(session.title or session.id)}"
        for each in read_messages(connection, project, messages.c.session == session.id):
            heading = f"{each.id}, {_when(each.time, zone)}, {_inline(each.speaker or each.role)}:"
            yield f"{heading}\n{_fenced(each.text)}"


def _pages(connection: Connection, project: str) -> Iterator[str]:
    for page, lines in readable_pages(connection, [project], None, ("knowledge", "profile", "summary")):
        yield from (f"### {_inline(page.name)}", _fenced(markdown(lines)))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _when(time: int, zone: tzinfo) -> str:
    return f"{clock.to_datetime(time, zone):%Y-%m-%d %H:%M}"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
