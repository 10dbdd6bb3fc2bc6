"""The catalogue's tools as an MCP server. Both transports use it."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio.to_thread
import mcp_types as types
from mcp.server.lowlevel import Server

from remora import __version__
from remora.errors import Forbidden, Invalid, NotFound, RemoraError, Unavailable
from remora.home import Home
from remora.interfaces.catalog import GUIDANCE, read_catalog
from remora.interfaces.mcp.asker import ROOTS, Asker, Context, asker_of, roots_of

Relay = Callable[[str, dict[str, Any], str | None], Awaitable[tuple[str, dict[str, Any]]]]
"""Runs an operation as the agent of this person, or of the owner, and gives its reply as text and as data."""

_INSTRUCTIONS = f"{GUIDANCE} Outside DSH, Claude Code and Codex, only what you store is kept."
_FROM_HOST = ("session", "agent", "zone", "project")
_ASK = "the absolute path of the project folder that the user is working in. If you do not know it, ask the user."
# Hosts ask the user before a tool that does not say what it is.
_READING = ("remora_search", "remora_read", "remora_context", "remora_status")
_ADDING = ("remora_store",)


def create_server(home: Home, relay: Relay, workspace: str | None = None) -> Server[Any]:
    tools = _Tools(home, relay, workspace)
    return Server(
        "remora",
        version=__version__,
        instructions=_INSTRUCTIONS,
        # No parameter is mirrored in a header, and finding that out must not cost a listing on each call.
        get_tool_input_schema=lambda _: None,
        on_list_tools=tools.describe,
        on_call_tool=tools.call,
    )


class _Tools:
    def __init__(self, home: Home, relay: Relay, workspace: str | None) -> None:
        self._home, self._relay, self._workspace = home, relay, workspace

    @cached_property
    def _catalogued(self) -> dict[str, dict[str, Any]]:
        return {each["tool"]["name"]: each for each in read_catalog(self._home)["operations"] if each["tool"]}

    async def _operations(self) -> dict[str, dict[str, Any]]:
        # Before the service's first start, this imports all of it.
        return await anyio.to_thread.run_sync(lambda: self._catalogued)

    async def describe(self, context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        asker = asker_of(context, self._home, self._workspace)
        roots = None if asker.configured or asker.started_in or asker.project else await roots_of(context)
        asking = roots is not None and len(roots) != 1
        return types.ListToolsResult(
            tools=[_tool(each["tool"], asking) for each in (await self._operations()).values()]
        )

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        arguments = {name: value for name, value in (params.arguments or {}).items() if value not in (None, "")}
        try:
            if (operation := (await self._operations()).get(params.name)) is None:
                raise NotFound(f"There is no tool {params.name}.")
            if withheld := [name for name in _FROM_HOST if name in arguments]:
                raise Forbidden(f"The host sets {' and '.join(withheld)}. Call again without.")
            asker = asker_of(context, self._home, self._workspace)
            known = await self._known_workspace(asker)
            folders = [known] if known else [] if asker.project else await roots_of(context, params.input_responses)
            if folders is None:
                return types.InputRequiredResult(input_requests={ROOTS: types.ListRootsRequest()})
            workspace = known if asker.project else _chosen(folders, arguments.get("workspace"))
            identity = {"workspace": workspace, "session": asker.session, "agent": asker.agent}
            if asker.project and "project" in operation["schema"]["properties"]:
                identity["project"] = asker.project
            text, _ = await self._relay(operation["name"], arguments | identity, asker.person)
        except Unavailable as error:
            return _result(f"Memory is unavailable. {error} Carry on without it.", failed=True)
        except RemoraError as error:
            return _result(str(error), failed=True)
        return _result(text)

    async def _known_workspace(self, asker: Asker) -> str | None:
        began = None
        if asker.conversation:
            # Also captures the user's newest words, against which a `quote` is checked.
            event = {"host": asker.agent, "event": "tool", **asker.conversation}
            _, reply = await self._relay("hook_event", event, None)
            began = reply["workspace"]
        return asker.configured or began or asker.started_in


def _tool(tool: dict[str, Any], asking: bool) -> types.Tool:
    name, schema = tool["name"], tool["parameters"]
    if asking:
        workspace = {"type": "string", "description": f"Give {_ASK}"}
        schema = schema | {
            "properties": schema["properties"] | {"workspace": workspace},
            "required": [*schema.get("required", []), "workspace"],
        }
    hints = types.ToolAnnotations(
        read_only_hint=name in _READING, destructive_hint=name not in (*_READING, *_ADDING), open_world_hint=False
    )
    return types.Tool(name=name, description=tool["description"], input_schema=schema, annotations=hints)


def _chosen(folders: list[str], named: Any) -> str:
    """The model names a folder only where the client does not, and then only among the client's own."""
    if named is None and len(folders) == 1:
        return folders[0]
    if not isinstance(named, str) or not Path(named).is_absolute():
        among = f" It is one of: {', '.join(folders)}." if folders else ""
        raise Invalid(f"Memory is kept by project. Call again with `workspace`: {_ASK}{among}")
    if folders and Path(named) not in map(Path, folders):
        raise Forbidden(f"This conversation's workspace is {' or '.join(folders)}. It cannot use another.")
    return named


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)
