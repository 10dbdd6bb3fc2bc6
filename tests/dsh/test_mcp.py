"""The real DSH's own MCP row, beside the bundle."""

import json

import pytest

from remora.home import own_command
from tests.dsh.harness import RunningDsh


@pytest.fixture(scope="module")
def dsh_with_mcp(machine):
    program, *words = own_command()
    address = json.loads(machine.home.agent_address.read_bytes())
    stdio = {"command": program, "args": [*words, "mcp", "--home", str(machine.home.root)]}
    stdio["env"] = {"PYTHONPATH": machine.env["PYTHONPATH"]}
    http = {"url": f"{address['url']}/mcp", "headers": {"Authorization": f"Bearer {address['token']}"}}
    rows = [
        {"id": name, "name": "@deepseek-ai/dsh-mcp-client", "config": {"serverName": name, "transport": way} | config}
        for name, way, config in (("stdio", "stdio", stdio), ("http", "streamable-http", http))
    ]
    with RunningDsh(machine, {"insert": rows}) as running:
        yield running


@pytest.mark.parametrize("server", ["stdio", "http"])
def test_a_fact_stored_through_mcp_is_recalled_in_dsh(dsh_with_mcp, machine, workspace, server):
    fact, chat = "灰度发布前要先备份订单数据库。", dsh_with_mcp.chat(workspace)
    tools = {tool["name"]: tool["input_schema"] for tool in chat.say("Which tools are there?").requests[0]["tools"]}
    own = {name for name in tools if name.startswith("remora_")}
    assert own and own == {name.rpartition("__")[2] for name in tools if name.startswith(f"mcp__{server}__")}

    store = f"mcp__{server}__remora_store"
    assert "workspace" in tools[store]["required"]
    assert "workspace" in chat.use(store, text=fact)
    assert not machine.found(dsh_with_mcp.launch_folder, "备份")
    assert fact in chat.use(store, text=fact, workspace=str(workspace))
    assert fact in chat.use(f"mcp__{server}__remora_search", query="备份", workspace=str(workspace))
    assert fact in dsh_with_mcp.chat(workspace).say("灰度发布前要做什么？").prompt
