"""Memories that name something which is gone, for a person to look at."""

from contextlib import suppress

from sqlalchemy import Connection, select

from remora import clock
from remora.app import App
from remora.operation import Model
from remora.projects.anchor_notes import GONE, anchor_notes
from remora.projects.anchor_tables import anchors
from remora.repository.anchoring import refresh_anchors
from remora.repository.git import Git, GitError
from remora.screening.blocks import one_line
from remora.search.passages import texts_of
from remora.search.tables import passages


class StaleView(Model):
    id: str
    kind: str
    text: str
    note: str

    def line(self) -> str:
        return f"- [{self.id} {self.kind}, {self.note}] {one_line(self.text)[:300]}"


def look_again(app: App, project: str, workspace: str) -> None:
    """The code may have changed with no conversation to set off a sync. Status reports a git that fails."""
    if (git := Git.around(workspace)) and not git.is_everything:
        with suppress(GitError):
            refresh_anchors(app, project, git)


def stale_memories(connection: Connection, project: str) -> list[StaleView]:
    """Those that would otherwise still hold."""
    flagged = select(anchors.c.ref).where(anchors.c.project_id == project, GONE)
    query = select(passages.c.ref, passages.c.kind).filter_by(project_id=project, part=0, state="live")
    holds = passages.c.valid_to.is_(None) | (passages.c.valid_to > clock.now())
    kinds = {row.ref: row.kind for row in connection.execute(query.where(passages.c.ref.in_(flagged), holds))}
    texts, notes = texts_of(connection, project, kinds), anchor_notes(connection, [project], kinds)
    return [StaleView(id=ref, kind=kind, text=texts[ref], note=notes[ref].text) for ref, kind in kinds.items()]


def dismiss_stale(connection: Connection, project: str, ref: str) -> bool:
    """False if it was not flagged."""
    flagged = anchors.update().where(anchors.c.project_id == project, anchors.c.ref == ref, GONE)
    return connection.execute(flagged.values(dismissed=True)).rowcount > 0
