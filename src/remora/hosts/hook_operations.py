"""What hooks tell the service."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from remora import __version__
from remora.archive.messages import read_messages
from remora.archive.tables import messages
from remora.hosts.hook_jobs import read_again_soon, read_transcript
from remora.hosts.hooked import HOOKS, MCP
from remora.hosts.sightings import note_sighting
from remora.llm.provider import warning
from remora.operation import Call, LocalPath, Name, Reply, Request, operation
from remora.projects.finding import existing_project
from remora.remote.news import news_for
from remora.sources import claude_code, codex
from remora.sources.reading import UnreadableArchive

_OPENINGS = {claude_code.AGENT: claude_code.opening, codex.AGENT: codex.opening}
_PROOF_OF = {"SessionStart": HOOKS, "tool": MCP}


class HookEvent(Request):
    host: Literal["claude-code", "codex"]
    event: Name = Field(description="The host's name for it, or `tool` ahead of an MCP call.")
    session: Name
    folder: LocalPath = Field(description="The workspace, unless the transcript names the one where it began.")
    transcript: LocalPath | None = None


class Conversation(Reply):
    workspace: str
    previous: str = Field(description="The user's newest captured message.")
    model_warning: str | None = Field(description="Why the language model cannot be used, for the user.")
    news: str | None = Field(None, description="About the team's server, for the user. It is given once.")


@operation(hosts=True)
def hook_event(call: Call, request: HookEvent) -> Conversation:
    """Keep what is new in a conversation's transcript, and say which workspace it belongs to."""
    app, workspace = call.app, request.folder
    if request.transcript:
        file = Path(request.transcript).resolve()
        read_transcript(app, request.host, file)
        if request.event == "Stop":
            read_again_soon(app, request.host, file)
        # The import has noted an unreadable file for doctor. Recall goes on without it.
        with suppress(OSError, UnreadableArchive):
            opening = _OPENINGS[request.host](file)
            workspace = (opening and opening.workspace) or workspace
    if place := _PROOF_OF.get(request.event):
        note_sighting(app, request.host, place, __version__)
    said = []
    if request.event == "UserPromptSubmit" and (project := existing_project(app, workspace)):
        by_user = (messages.c.session == request.session, messages.c.role == "user")
        with app.db.read() as connection:
            said = read_messages(connection, project, *by_user, newest_first=True, limit=1)
    news = news_for(app, workspace, request.session) if request.event == "UserPromptSubmit" else None
    previous = said[0].text if said and not app.login else ""
    return Conversation(workspace=workspace, previous=previous, model_warning=warning(app), news=news)
