"""Finding past sessions by the keywords that all occur in them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, bindparam, exists, or_, select

from remora import clock, limits
from remora.archive.headings import AttachmentName, attached_line, headings_of
from remora.archive.tables import messages, sessions
from remora.archive.windows import Window
from remora.errors import Invalid
from remora.operation import Call, InProject, Model, Reply
from remora.projects.access import readable_projects
from remora.screening.blocks import one_line
from remora.search.analysis import normalise
from remora.search.dates import zone_of
from remora.search.searcher import Searcher
from remora.search.snippets import snippet
from remora.search.tables import passages
from remora.store.database import batches

MOST_KEYWORDS = 32
_AGENT_SESSIONS = 8
_SNIPPETS = 3
_SNIPPET_CHARS = 200
_NAMES_SHOWN = 8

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
    total: int = Field(description="How many match, of which the newest are listed.")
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
        if self.total > len(self.sessions):
            lines.append(f"The newest {len(self.sessions)} of {self.total}.")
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
    keywords = list(dict.fromkeys(filter(None, map(one_line, keywords))))
    if len(keywords) > MOST_KEYWORDS or any(len(keyword) > limits.NAME_CHARS for keyword in keywords):
        raise Invalid(f"Give at most {MOST_KEYWORDS} keywords, of at most {limits.NAME_CHARS} characters each.")
    projects = readable_projects(call, request, everywhere)
    with call.app.db.read() as connection:
        titles = _eligible(connection, projects, window, folder, request.session if call.by_agent else None)
    hits = _matching(call.app.part(Searcher), titles, keywords)
    listed = [key for key in titles if key in hits][: min(limit, _AGENT_SESSIONS) if call.by_agent else limit]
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
    return SessionsReply(sessions=found, total=len(hits), all_projects=everywhere)


def _eligible(
    connection: Connection, projects: Sequence[str], window: Window, folder: str | None, asking: str | None
) -> dict[Key, str | None]:
    """The titles of the sessions that pass the filters, newest first."""
    query = select(*sessions.c["project_id", "id", "title", "workspace"])
    query = query.where(sessions.c.project_id.in_(projects), ~sessions.c.hidden)
    if window != Window():
        # A session that was resumed months later does not belong to the time between.
        own = (messages.c.project_id == sessions.c.project_id, messages.c.session == sessions.c.id)
        query = query.where(
            or_(window.holds(sessions.c.updated_at), exists().where(*own, window.holds(messages.c.time)))
        )
    if asking:
        # It always matches, having just named the keywords, and the model has it in view until it is compacted.
        query = query.where(or_(sessions.c.id != asking, sessions.c.compacted_at.is_not(None)))
    rows = connection.execute(query.order_by(sessions.c.updated_at.desc())).all()
    if folder:
        part = _as_path(folder).rstrip("/")
        rows = [row for row in rows if part in _as_path(row.workspace or "")]
    return {(project, id_): title for project, id_, title, _ in rows}


def _matching(searcher: Searcher, titles: dict[Key, str | None], keywords: list[str]) -> dict[Key, list[int]]:
    """With the passages that hold the keywords. A keyword may also be in the title alone."""
    if not keywords:
        return {key: [] for key in titles}
    found = searcher.sources_with(list({project for project, _ in titles}), keywords)
    hits = {key: ids for key, ids in found.items() if key in titles}
    folded = {keyword: _folded(keyword) for keyword in keywords}
    lacking: dict[tuple[str, ...], list[Key]] = defaultdict(list)
    for key, title in titles.items():
        if title and key not in hits:
            plain = _folded(title)
            if len(rest := [keyword for keyword in keywords if folded[keyword] not in plain]) < len(keywords):
                lacking[tuple(rest)].append(key)
    for others, keys in lacking.items():
        found = searcher.sources_with(list({project for project, _ in keys}), others) if others else {}
        hits |= {key: found.get(key, []) for key in keys if key in found or not others}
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
