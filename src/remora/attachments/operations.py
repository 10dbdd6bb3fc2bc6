from datetime import tzinfo
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row

from remora.archive.attachment_tables import attachments
from remora.archive.windows import InWindow, read_window
from remora.attachments.exporting import export_file, folder_within, make_folder
from remora.attachments.listing import Attachment, MediaKind, describe, visible
from remora.attachments.stored import NotTheFile
from remora.errors import Invalid, NotFound
from remora.operation import Call, InProject, LocalPath, Name, Reply, Tool, operation
from remora.projects.access import readable_projects
from remora.projects.things import locate
from remora.search.dates import zone_of

_AGENT_LINES = 20


class MediaRequest(InWindow):
    session: Name | None = Field(
        None, description="Only this session's, by its id or its beginning; or one attachment."
    )
    kind: MediaKind | None = Field(None, description="Only images, or only documents and other files.")
    name: Name | None = Field(None, description="Only those whose name contains this.")
    all_projects: bool = Field(False, description="Look in every project.")
    limit: int | None = Field(None, ge=1, le=2**31, description="Only the newest so many.")
    export: LocalPath | None = Field(None, description="Copy them into this folder.")


class MediaReply(Reply):
    quotes_memory = True

    attachments: list[Attachment]
    total: int = Field(description="How many match.")
    summary: str

    def render(self) -> str:
        return "\n".join([*(each.line() for each in self.attachments), self.summary])


@operation(command="media", people="read")
def media(call: Call, request: MediaRequest) -> MediaReply:
    """List the images and documents of past sessions, newest first, or copy them to a folder."""
    projects = readable_projects(call, request, request.all_projects)
    with call.app.db.read() as connection:
        try:
            chosen = _chosen(connection, projects, request.session, request.kind)
        except NotFound as error:
            return MediaReply(attachments=[], total=0, summary=str(error))
        rows = visible(connection, projects, *chosen, request.window().holds(attachments.c.time))
    rows = [row for row in rows if (request.name or "").casefold() in row.name.casefold()]
    folder = Path(request.export) if request.export else None
    return _reply(rows[: request.limit], len(rows), zone_of(request.zone), folder)


class AgentMediaRequest(InProject):
    id: Name | None = Field(None, description="A session or attachment id.")
    kind: MediaKind | None = None
    since: Name | None = Field(None, description="Such as '3 days ago'.")
    export: LocalPath | None = Field(None, description="A workspace folder to copy them to.")
    all_projects: bool = False


@operation(
    tool=Tool(
        "remora_media",
        "List or export images and documents attached in this project's sessions.",
        ("id", "kind", "since", "export", "all_projects"),
    ),
    people="read",
)
def agent_media(call: Call, request: AgentMediaRequest) -> MediaReply:
    """`media` for an agent, which can export only into its workspace."""
    projects = readable_projects(call, request, request.all_projects)
    folder = folder_within(request.workspace, request.export) if request.export else None
    recent = read_window(request, since=request.since).holds(attachments.c.time)
    with call.app.db.read() as connection:
        rows = visible(connection, projects, *_chosen(connection, projects, request.id, request.kind), recent)
    reply = _reply(rows if folder else rows[:_AGENT_LINES], len(rows), zone_of(request.zone), folder)
    del reply.attachments[_AGENT_LINES:]
    return reply


def _chosen(
    connection: Connection, projects: list[str], id_: str | None, kind: str | None
) -> list[ColumnElement[bool]]:
    where = [attachments.c.kind == kind] if kind else []
    if id_ is None:
        return where
    found, row = locate(connection, projects, id_)
    if found.name not in ("session", "attachment"):
        raise Invalid(f"{row.id} is a {found.name}, not a session or an attachment.")
    column = attachments.c.session if found.name == "session" else attachments.c.id
    return [*where, attachments.c.project_id == row.project_id, column == row.id]


def _reply(rows: list[Row[Any]], total: int, zone: tzinfo, folder: Path | None) -> MediaReply:
    return media_reply([describe(row, zone) for row in rows], total, folder)


def media_reply(listed: list[Attachment], total: int, folder: Path | None) -> MediaReply:
    """Exports them first, if there is a folder."""
    if not listed:
        summary = "No attachments."
    elif folder is None:
        summary = f"The newest {len(listed)} of {total}." if len(listed) < total else f"{total} in all."
    else:
        make_folder(folder)
        for each in listed:
            _export(each, folder)
        summary = f"Exported {sum(bool(each.exported) for each in listed)} of {total} to {folder}."
    return MediaReply(attachments=listed, total=total, summary=summary)


def _export(each: Attachment, folder: Path) -> None:
    try:
        each.exported = str(export_file(each.path, each.sha256, each.name, each.kind, each.time.date(), folder))
    except NotTheFile as error:
        each.not_exported = str(error)
    except OSError as error:
        each.not_exported = error.strerror or type(error).__name__
