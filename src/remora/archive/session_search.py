"""Finding past sessions by the keywords that all occur in them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, or_, select

from remora import clock, limits
from remora.app import App
from remora.archive.headings import AttachmentName, attached_line, headings_of
from remora.archive.session_matching import SessionMatcher
from remora.archive.tables import messages, sessions
from remora.archive.windows import Window
from remora.errors import Invalid
from remora.operation import Call, InProject, Model, Reply
from remora.projects.access import readable_projects
from remora.screening.blocks import one_line
from remora.search.analysis import normalise
from remora.search.dates import zone_of
from remora.search.snippets import snippet
from remora.search.tables import passages
from remora.store.database import batches

_AGENT_SESSIONS = 8
_SNIPPETS = 3
_SNIPPET_CHARS = 200
_NAMES_SHOWN = 8
# Up to this many candidates are looked up by id. More are met soon enough on the way back from the newest session.
_FEW = 500

_PASSAGES = select(*passages.c["id", "kind", "ref", "role", "text"]).where(
    passages.c.id.in_(bindparam("ids", expanding=True)), passages.c.state.in_(("live", "archived"))
)
_WHOLE = select(sessions).where(
    sessions.c.project_id == bindparam("project"), sessions.c.id.in_(bindparam("ids", expanding=True))
)

Key = tuple[str, str]
"""A project and a session."""


class Snippet(Model):
    id: str = Field(description="Of the message or attachment. Reading it gives the stretch around the hit.")
    role: str = Field(description="user, assistant or attachment.")
    text: str


class FoundSession(Model):
    id: str
    title: str
    project: str
    workspace: str | None
    agent: str
    started: datetime
    updated: datetime
    snippets: list[Snippet]
    attachments: list[AttachmentName]


class SessionsReply(Reply):
    quotes_memory = True

    sessions: list[FoundSession]
    more: bool = Field(description="Older sessions match too.")
    all_projects: bool

    def render(self) -> str:
        lines = []
        for each in self.sessions:
            days = " to ".join(dict.fromkeys(str(moment.date()) for moment in (each.started, each.updated)))
            place = f" in {each.workspace}" if self.all_projects and each.workspace else ""
            lines.append(one_line(f"- [{each.id} {days} {each.agent}{place}] {each.title}"))
            lines += [f"    [{piece.id} {piece.role}] {piece.text}" for piece in each.snippets]
            if each.attachments:
                lines.append(f"    {attached_line(each.attachments, _NAMES_SHOWN)}")
        if self.more:
            lines.append("Older sessions match too. Add a keyword or a time.")
        return "\n".join(lines) or "No session matches."


def find_sessions(
    call: Call,
    request: InProject,
    keywords: Sequence[str],
    window: Window,
    *,
    limit: int,
    everywhere: bool = False,
    folder: str | None = None,
) -> SessionsReply:
    """Newest first. `folder` is a part of the path in which the session began."""
    keywords = list(dict.fromkeys(keywords))
    if len(keywords) > limits.KEYWORDS or any(len(keyword) > limits.NAME_CHARS for keyword in keywords):
        raise Invalid(f"Give at most {limits.KEYWORDS} keywords, of at most {limits.NAME_CHARS} characters each.")
    projects = readable_projects(call, request, everywhere)
    limit = min(limit, _AGENT_SESSIONS) if call.by_agent else limit
    eligible = _eligible(window, request.session if call.by_agent else None)
    hits = _newest_matching(call.app, projects, keywords, eligible, folder, limit + 1)
    listed = list(hits)[:limit]
    with call.app.db.read() as connection:
        rows = _rows(connection, listed)
        headings = headings_of(connection, rows)
        wanted = batches(passage for key in listed for passage in hits[key])
        texts = {row.id: row for batch in wanted for row in connection.execute(_PASSAGES, {"ids": batch})}
    zone = zone_of(request.zone)
    found = [
        FoundSession(
            id=row.id,
            title=heading.title,
            project=row.project_id,
            workspace=row.workspace,
            agent=row.agent,
            started=clock.to_datetime(row.started_at, zone),
            updated=clock.to_datetime(row.updated_at, zone),
            snippets=_snippets([texts[id_] for id_ in hits[row.project_id, row.id] if id_ in texts], keywords),
            attachments=heading.attachments,
        )
        for row, heading in zip(rows, headings, strict=True)
    ]
    return SessionsReply(sessions=found, more=len(hits) > limit, all_projects=everywhere)


def _eligible(window: Window, asking: str | None) -> list[ColumnElement[bool]]:
    where: list[ColumnElement[bool]] = [~sessions.c.hidden]
    if window != Window():
        # A session that was resumed months later does not belong to the time between.
        own = (messages.c.project_id == sessions.c.project_id, messages.c.session == sessions.c.id)
        where.append(or_(window.holds(sessions.c.updated_at), exists().where(*own, window.holds(messages.c.time))))
    if asking:
        # It always matches, having just named the keywords, and the model has it in view until it is compacted.
        where.append(or_(sessions.c.id != asking, sessions.c.compacted_at.is_not(None)))
    return where


def _newest_matching(
    app: App, projects: list[str], keywords: list[str], where: list[ColumnElement[bool]], folder: str | None, count: int
) -> dict[Key, list[int]]:
    """Up to `count` sessions, or a few more, with the passages that hold the keywords."""
    matchers = {project: SessionMatcher(app, project, keywords) for project in projects}
    query = select(*sessions.c["project_id", "id", "workspace"]).where(sessions.c.project_id.in_(projects), *where)
    if keywords:
        possible = {id_ for matcher in matchers.values() for id_ in matcher.possible}
        query = query.where(sessions.c.id.in_(possible)) if len(possible) <= _FEW else query
    part = _as_path(folder or "").rstrip("/")
    hits: dict[Key, list[int]] = {}
    with app.db.read() as connection, connection.execute(query.order_by(sessions.c.updated_at.desc())) as rows:
        keys = (
            (project, id_)
            for project, id_, workspace in rows
            if (not keywords or id_ in matchers[project].possible) and part in _as_path(workspace or "")
        )
        for batch in batches(keys, count):
            sure = {
                project: matchers[project].among([id_ for own, id_ in batch if own == project])
                for project in {project for project, _ in batch}
            }
            hits |= {(project, id_): sure[project][id_] for project, id_ in batch if id_ in sure[project]}
            if len(hits) >= count:
                break
    return hits


def _rows(connection: Connection, keys: Sequence[Key]) -> list[Row[Any]]:
    found = {
        (project, row.id): row
        for project in {project for project, _ in keys}
        for row in connection.execute(_WHOLE, {"project": project, "ids": [id_ for own, id_ in keys if own == project]})
    }
    return [found[key] for key in keys if key in found]


def _snippets(rows: Sequence[Row[Any]], keywords: Sequence[str]) -> list[Snippet]:
    """Passages that show a keyword not yet shown go first."""
    folded = [_folded(keyword) for keyword in keywords]
    texts = {row: _folded(row.text) for row in rows}
    holding = {row: {keyword for keyword in folded if keyword in text} for row, text in texts.items()}
    chosen: list[Row[Any]] = []
    shown: set[str] = set()
    while holding and len(chosen) < _SNIPPETS:
        chosen.append(max(holding, key=lambda row: len(holding[row] - shown)))
        shown |= holding.pop(chosen[-1])
    query = " ".join(keywords)
    return [
        Snippet(id=row.ref, role=row.role or row.kind, text=snippet(one_line(row.text), query, _SNIPPET_CHARS))
        for row in sorted(chosen, key=lambda row: row.id)
    ]


def _folded(text: str) -> str:
    return normalise(text).casefold()


def _as_path(text: str) -> str:
    return text.replace("\\", "/").casefold()
