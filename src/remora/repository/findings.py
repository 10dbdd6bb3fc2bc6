"""What the survey found. Each part is a document, and so can be searched, cited and forgotten."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from remora.documents.keeping import Draft, drop, keep
from remora.documents.tables import documents
from remora.errors import Refused
from remora.projects.things import Ref, cite
from remora.search.passages import texts_of

TITLES = {
    "layout": "Repository layout",
    "languages": "Programming languages",
    "manifests": "Manifests and dependencies",
    "commands": "Commands to build, test and run",
    "changed": "Most changed files",
    "docs": "Documentation files",
    "components": "Main components",
    "concepts": "Core concepts",
    "conventions": "Coding conventions",
}


class Finding(NamedTuple):
    id: str
    title: str
    text: str
    """A Markdown list."""


def findings(connection: Connection, project: str) -> dict[str, Finding]:
    """By part, in the order of TITLES."""
    query = select(documents.c.title, documents.c.id).filter_by(project_id=project, origin="survey", hidden=False)
    ids = {row.title: row.id for row in connection.execute(query)}
    texts = texts_of(connection, project, ids.values())
    return {
        part: Finding(ids[title], title, texts[ids[title]].removeprefix(title).strip())
        for part, title in TITLES.items()
        if ids.get(title) in texts
    }


def note_finding(
    connection: Connection, project: str, part: str, text: str, time: int, cites: Iterable[str] = ()
) -> bool:
    """Whether that changed anything. `text` must be clean; if it is empty, the part goes."""
    if not text:
        earlier = findings(connection, project).get(part)
        drop(connection, project, documents, [earlier.id] if earlier else [])
        return earlier is not None
    draft = Draft(title=TITLES[part], titled=True, text=text, origin="survey", time=time, tags=sorted(["survey", part]))
    try:
        kept = keep(connection, project, draft)
    except Refused:
        return False
    cite(connection, kept.id, [Ref(project, id_) for id_ in cites])
    return kept.outcome != "unchanged"
