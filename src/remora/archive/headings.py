"""What a session is known by: its title and the names of its attachments."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import BindParameter, Connection, Row, bindparam, select

from remora.archive.attachment_tables import attachments
from remora.archive.tables import messages, sessions
from remora.operation import Model
from remora.screening.blocks import one_line
from remora.search.tables import passages

_TITLE_CHARS = 60

_FIRST_SAID = (
    select(messages.c.id)
    .where(messages.c.project_id == sessions.c.project_id, messages.c.session == sessions.c.id)
    .where(messages.c.role == "user", ~messages.c.hidden)
    .order_by(messages.c.time, messages.c.position)
    .limit(1)
    .correlate(sessions)
    .scalar_subquery()
)
_OPENING = (
    select(passages.c.text)
    .where(passages.c.project_id == sessions.c.project_id, passages.c.ref == _FIRST_SAID, passages.c.part == 0)
    .scalar_subquery()
)
_AMONG: BindParameter[Any] = bindparam("ids", expanding=True)
_OPENINGS = select(sessions.c.id, _OPENING).where(
    sessions.c.project_id == bindparam("project"), sessions.c.id.in_(_AMONG)
)
_ATTACHED = (
    select(*attachments.c["session", "digest", "id", "name"])
    .where(attachments.c.project_id == bindparam("project"), attachments.c.session.in_(_AMONG), ~attachments.c.hidden)
    .order_by(attachments.c.time, attachments.c.name)
)


class AttachmentName(Model):
    id: str
    name: str


class Heading(Model):
    title: str = ""
    attachments: list[AttachmentName] = Field([])


def headings_of(connection: Connection, rows: Sequence[Row[Any]]) -> list[Heading]:
    """For each of these sessions. One without a title goes by the start of the user's first message."""
    found = {(row.project_id, row.id): Heading(title=row.title or "") for row in rows}
    for project in {project for project, _ in found}:
        own = {id_: heading for (owner, id_), heading in found.items() if owner == project}
        if untitled := [id_ for id_, heading in own.items() if not heading.title]:
            for id_, opening in connection.execute(_OPENINGS, {"project": project, "ids": untitled}):
                line = one_line(opening or "")
                own[id_].title = line[:_TITLE_CHARS] + "…" * (len(line) > _TITLE_CHARS)
        attached = connection.execute(_ATTACHED, {"project": project, "ids": list(own)})
        for each in {(each.session, each.digest, each.name): each for each in attached}.values():
            own[each.session].attachments.append(AttachmentName(id=each.id, name=each.name))
    return [found[row.project_id, row.id] for row in rows]


def attached_line(names: Sequence[AttachmentName], most: int) -> str:
    listed = ", ".join(f"{each.name} [{each.id}]" for each in names[:most])
    return f"attached: {listed}" + (f" and {len(names) - most} more" if len(names) > most else "")
