"""The official MCP client against the real server, over both transports and both eras of the protocol."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import PIPE
from urllib.parse import quote, urlencode

import httpx2
import mcp
import mcp_types as types
import pytest
from filelock import FileLock
from mcp.client.streamable_http import streamable_http_client

from remora.home import own_command
from remora.interfaces.catalog import GUIDANCE, read_catalog
from tests.agents.transcripts import ClaudeTranscript, CodexRollout
from tests.field import punctuation

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")]

FACT = "灰度发布前要先备份订单数据库 🙂"


@pytest.fixture
def anyio_backend():
    return "asyncio"


def over_stdio(home, *options, cwd=None, **client):
    program, *words = own_command()
    words += ["mcp", "--home", str(home.root), *options]
    env = os.environ | {"CLAUDE_PROJECT_DIR": "", "PYTHONIOENCODING": "gbk"}
    return mcp.Client(mcp.StdioServerParameters(command=program, args=words, cwd=cwd, env=env), **client)


@asynccontextmanager
async def over_http(service, query=None, headers=None, **client):
    """With the owner's token."""
    address = service.address()
    headers = {"authorization": f"Bearer {address['token']}"} | (headers or {})
    url = f"{address['url']}/mcp?{urlencode(query or {})}"
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        mcp.Client(streamable_http_client(url, http_client=http), **client) as connected,
    ):
        yield connected


def with_roots(*folders):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=Path(folder).as_uri()) for folder in folders])

    return {"list_roots_callback": roots}


async def use(client, tool, meta=None, **arguments):
    result = await client.call_tool(f"remora_{tool}", arguments, meta=meta)
    return ("error: " if result.is_error else "") + result.content[0].text


async def asks_for_workspace(client):
    return {"workspace" in tool.input_schema["properties"] for tool in (await client.list_tools()).tools} == {True}


def found(service, workspace, query="备份"):
    return [hit["text"] for hit in service.call("search", workspace=workspace, query=query)["hits"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("way", ["option", "query", "header", "stdio roots", "http roots"])
async def test_the_catalogues_tools_are_listed_and_called_in_the_clients_workspace(service, tmp_path, way, mode):
    workspace = str(tmp_path / "我的 shop")
    connect = {
        "option": lambda: over_stdio(service.home, "--workspace", workspace, mode=mode),
        "query": lambda: over_http(service, {"workspace": workspace}, mode=mode),
        "header": lambda: over_http(service, headers={"Remora-Workspace": quote(workspace)}, mode=mode),
        "stdio roots": lambda: over_stdio(service.home, mode=mode, **with_roots(workspace)),
        "http roots": lambda: over_http(service, mode=mode, **with_roots(workspace)),
    }[way]
    declared = [each["tool"] for each in read_catalog(service.home)["operations"] if each["tool"]]
    async with connect() as client:
        assert client.instructions.startswith(GUIDANCE)
        listed = (await client.list_tools()).tools
        assert [(tool.name, tool.input_schema) for tool in listed] == [(t["name"], t["parameters"]) for t in declared]
        assert FACT in await use(client, "store", text=FACT)
        answer = await use(client, "search", query="备份")
        assert answer.startswith("<remora-memory>") and FACT in answer
        assert "cannot use another" in await use(client, "search", query="备份", workspace=str(tmp_path))
    assert found(service, workspace) == [FACT]


async def test_an_unknown_client_is_asked_and_the_launch_folder_is_not_taken(service, workspace, tmp_path):
    async with over_stdio(service.home, cwd=workspace) as client:
        assert await asks_for_workspace(client)
        for unclear in ({}, {"workspace": "."}, {"workspace": 7}):
            assert "Call again with `workspace`" in await use(client, "store", text=FACT, **unclear)
        await use(client, "store", text=FACT, workspace=str(tmp_path / "named"))
    assert (found(service, workspace), found(service, tmp_path / "named")) == ([], [FACT])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_among_several_roots_the_model_must_choose_one(service, tmp_path, mode):
    first, second = str(tmp_path / "a"), str(tmp_path / "b")
    async with over_http(service, mode=mode, **with_roots(first, second)) as client:
        assert f"one of: {first}, {second}" in await use(client, "store", text=FACT)
        assert "cannot use another" in await use(client, "store", text=FACT, workspace=str(tmp_path))
        await use(client, "store", text=FACT, workspace=second)
    assert (found(service, first), found(service, second)) == ([], [FACT])


async def test_the_owners_token_gives_only_an_agents_rights(service, workspace):
    old = service.call("store", workspace=workspace, text="Tests run with Jest.")["id"]
    async with over_http(service, {"workspace": workspace}) as client:
        assert "authority" in await use(client, "store", text="Tests run with Vitest.", supersedes=old)
        for name in ("session", "agent", "project"):
            refusal = await use(client, "search", query="tests", **{name: "other"})
            assert refusal.startswith("error") and name in refusal
        assert await use(client, "export") == "error: There is no tool remora_export."
        assert await use(client, "search") == "error: query: Field required"


def test_http_without_a_token_is_refused(service):
    assert httpx2.post(f"{service.address()['url']}/mcp", json={}, trust_env=False).status_code == 401


@pytest.mark.parametrize(("kind", "name"), [(ClaudeTranscript, "claude-code"), (CodexRollout, "codex-mcp-client")])
async def test_in_a_known_host_a_quote_is_checked_against_that_conversation(service, hook, tmp_path, kind, name):
    chat, said = kind(tmp_path, tmp_path / "shop"), "We moved the tests to Vitest."
    old = service.call("store", workspace=chat.workspace, text="Tests run with Jest.")["id"]
    hook(chat, "UserPromptSubmit", prompt=said)
    chat.user(said)

    def meta():
        if kind is CodexRollout:
            return {"sessionId": chat.id}
        assert hook(chat, "PreToolUse", tool_use_id="toolu_1") == {}
        return {"claudecode/toolUseId": "toolu_1"}

    info = types.Implementation(name=name, version="1")
    change = {"text": "Tests run with Vitest.", "supersedes": old}
    async with over_stdio(service.home, cwd=tmp_path, client_info=info) as client:
        assert not await asks_for_workspace(client)
        assert "authority" in await use(client, "store", meta(), quote="Tests run with Vitest now.", **change)
        assert "by user" in await use(client, "store", meta(), quote=said, **change)
        # With no word from the hooks, the folder that the host started the server in counts.
        await use(client, "store", text=FACT)
    assert change["text"] in found(service, chat.workspace, "tests")
    assert found(service, tmp_path) == [FACT]


async def test_the_handshake_and_the_list_need_no_service_and_a_call_says_why_there_is_none(home, workspace):
    home.create()
    home.config.write_text("capture = maybe")
    async with over_stdio(home, "--workspace", workspace) as client:
        assert (await client.list_tools()).tools
        assert not home.lock.exists()
        answer = await use(client, "search", query="backups")
    assert answer.startswith("error: Memory is unavailable") and "config.toml" in answer


def test_the_server_ends_when_its_input_closes_even_during_a_call(home, workspace):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remora_search", "arguments": {"query": "x"}}},
        {"id": 3, "method": "tools/list"},
    ]
    home.create()
    command = [*own_command(), "mcp", "--workspace", workspace]
    # The call waits for a service that seems to be starting.
    with FileLock(home.root / "start.lock"), subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        server.stdin.flush()
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 3]
        server.stdin.close()
        assert server.wait(20) == 0


def test_the_service_does_not_import_the_sdk_unasked():
    script = (
        "import sys, remora.assembly as a, remora.interfaces.http.service; a.load_declarations(); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "starlette" in modules and "mcp" not in modules


async def test_punctuation_in_a_query_is_plain_text(service, workspace):
    async with over_http(service, {"workspace": workspace}) as client:
        for text in punctuation.MEMORIES.values():
            await use(client, "store", text=text)
        for query, text in punctuation.MEMORIES.items():
            assert text in await use(client, "search", query=query)
