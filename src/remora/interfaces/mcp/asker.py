"""Who is calling a tool, and from which workspace, as far as the client says. Nothing here is guessed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from urllib.request import url2pathname

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from remora import limits
from remora.home import Home
from remora.interfaces.hooks.memos import Memo

Context = ServerRequestContext[Any, Any]

ROOTS = "roots"
_ROOTS_SECONDS = 3
# By the name that each gives itself. Both start a stdio server in the project.
_HOSTS = {"claude-code": "claude-code", "codex-mcp-client": "codex"}


@dataclass
class Asker:
    agent: str
    configured: str | None
    """The workspace that the user wrote into the client's configuration."""
    started_in: str | None
    session: str | None = None
    conversation: dict[str, Any] = field(default_factory=dict)
    """What the host's hooks said of it."""
    person: str | None = None
    project: str | None = None
    """As a person wrote it into the client's configuration."""


def asker_of(context: Context, home: Home, workspace: str | None) -> Asker:
    client = context.session.client_params
    name = (client.client_info.name if client else "")[: limits.NAME_CHARS] or "mcp"
    host = _HOSTS.get(name)
    if request := context.request:
        workspace = unquote(request.headers.get("remora-workspace", "")) or request.query_params.get("workspace")
    asker = Asker(host or name, workspace or None, _launch_folder(host) if host and not request else None)
    if request and (person := request.scope["person"]):
        # The hooks' notes are files of this machine, and say nothing of theirs.
        project = unquote(request.headers.get("remora-project", "")) or request.query_params.get("project")
        return replace(asker, person=person, project=project or None)
    meta: Mapping[str, Any] = context.meta or {}
    if host == "claude-code" and (call := meta.get("claudecode/toolUseId")):
        # Not CLAUDE_CODE_SESSION_ID, which goes stale on `/clear` and is wrong for `--continue`.
        asker.conversation = Memo(home, str(call)).take().get("where", {})
        asker.session = asker.conversation.get("session")
    elif host == "codex" and (session := meta.get("sessionId") or meta.get("threadId")):
        asker.session = str(session)
        asker.conversation = Memo(home, asker.session).load().get("where", {})
    return asker


def _launch_folder(host: str) -> str | None:
    folder = Path((host == "claude-code" and os.environ.get("CLAUDE_PROJECT_DIR")) or Path.cwd())
    # A desktop app with no project open starts its servers at the top of the disk.
    return None if folder == folder.parent else str(folder)


async def roots_of(context: Context, answers: types.InputResponses | None = None) -> list[str] | None:
    """The client's folders. None if it has some but must be asked in the reply to a call, as since protocol 2026."""
    capabilities = context.session.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return []
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        if (answer := (answers or {}).get(ROOTS)) is None:
            return None
    else:
        related = ServerMessageMetadata(related_request_id=context.request_id)
        try:
            answer = await context.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, _ROOTS_SECONDS, related
            )
        except (MCPError, ValidationError):
            return []
    roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
    return list(dict.fromkeys(_folder(root) for root in roots))


def _folder(root: types.Root) -> str:
    share = f"//{root.uri.host}" if root.uri.host else ""
    # Editors write a drive's colon as %3A, which url2pathname does not take for a drive.
    return str(Path(url2pathname(share + (root.uri.path or "/").replace("%3A", ":").replace("%3a", ":"))))
