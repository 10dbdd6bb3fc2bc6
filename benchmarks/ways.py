"""The ways in to an operation. Each says what it offers, and times one call as its user would wait for it."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import httpx
import httpx2
import mcp
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp.client.streamable_http import streamable_http_client

import remora
from benchmarks.client import Client
from benchmarks.homes import PROJECT, workspace
from benchmarks.measuring import seconds
from benchmarks.service import Service
from remora.home import own_command
from remora.operation import Operation
from tests.dsh.harness import Chat

NAMES = ("DSH tool", "MCP, stdio", "MCP, HTTP", "CLI", "HTTP", "Panel")
_TEMPLATES = Path(remora.__file__).parent / "interfaces" / "panel" / "templates"


def address(service: Service, file: str = "service.json") -> dict:
    return json.loads((service.home / file).read_bytes())


def command(service: Service, *words: str, stdin: str = "") -> bytes:
    options = {"cwd": workspace(service), "env": service.environment(), "capture_output": True, "timeout": 600}
    done = subprocess.run([*own_command(), *words], input=stdin.encode(), check=False, **options)
    # A doctor who finds something also ends with 1, but says nothing on standard error.
    if done.returncode and done.stderr:
        raise RuntimeError(done.stderr.decode())
    return done.stdout


class Http:
    name = "HTTP"

    def __init__(self, service: Service, token: str | None = None, project: str | None = None) -> None:
        found = address(service)
        self._client = Client(found["url"], token or found["token"])
        self._where = {"project": project} if project else {"workspace": str(workspace(service))}

    def offers(self, operation: Operation) -> bool:
        return True

    def call(self, operation: Operation, body: dict) -> dict:
        where = self._where if "workspace" in operation.request.model_fields else {}
        return self._client.post(f"/v1/{operation.name}", where | body)

    def milliseconds(self, operation: Operation, body: dict) -> float:
        return seconds(self.call, operation, body) * 1000


class Cli:
    name = "CLI"

    def __init__(self, service: Service) -> None:
        self._service = service

    def offers(self, operation: Operation) -> bool:
        return bool(operation.command)

    def milliseconds(self, operation: Operation, body: dict) -> float:
        options = dict(body)
        secret = options.pop("passphrase", "")
        words = [str(each) for name in operation.arguments for each in _listed(options.pop(name, []))]
        for name, value in options.items():
            flag = name.replace("_", "-")
            for each in _listed(value):
                words.append(f"--{flag}" if each is True else f"--no-{flag}" if each is False else f"--{flag}={each}")
        return seconds(partial(command, self._service, *operation.command.split(), *words, stdin=secret)) * 1000


def _listed(value: object) -> list:
    return value if isinstance(value, list) else [value]


class Panel:
    """As its buttons and forms call an operation. The views are timed in panel.py."""

    name = "Panel"

    def __init__(self, service: Service) -> None:
        found = address(service, "panel.json")
        headers = {"authorization": f"Bearer {found['token']}", "x-remora-panel": "1"}
        self.browser = httpx.Client(
            base_url=f"{found['url']}/panel/host/", headers=headers, trust_env=False, timeout=600
        )
        self.project = service.call("glance", PROJECT)["project"]
        templates = "".join(file.read_text(encoding="utf-8") for file in _TEMPLATES.rglob("*.html"))
        self._named = set(re.findall(r"""\b(?:ask\(|attempt\(|posts\(|act\([^\n]*?, )["'](\w+)["']""", templates))

    def offers(self, operation: Operation) -> bool:
        return operation.name in self._named

    def milliseconds(self, operation: Operation, body: dict) -> float:
        started = time.perf_counter()
        response = self.browser.post(f"do/{operation.name}?project={self.project}", json=body)
        if response.is_error:
            raise RuntimeError(response.text)
        return (time.perf_counter() - started) * 1000


class _Tools:
    def offers(self, operation: Operation) -> bool:
        return bool(operation.tool)

    def arguments(self, operation: Operation, body: dict) -> dict:
        return {name: value for name, value in body.items() if name in operation.tool.fields}


class DshTool(_Tools):
    name = "DSH tool"

    def __init__(self, chat: Chat) -> None:
        self._chat, self._calls = chat, 0

    def milliseconds(self, operation: Operation, body: dict) -> float:
        """From the call to its result, by DSH's own record, which has whole milliseconds."""
        self._calls += 1
        step = {"call": (operation.tool.name, self.arguments(operation, body))}
        turn = self._chat.say(f"Go ahead with step {self._calls}.", step)
        called, answered = (event for event in turn.events if event["type"] in ("tool/call", "tool/result"))
        if '"isError": true' in json.dumps(answered):
            raise RuntimeError(turn.tool_results)
        return float(answered["time"] - called["time"])


class Mcp(_Tools):
    def __init__(self, name: str, portal: BlockingPortal, client: mcp.Client) -> None:
        self.name, self._portal, self._client = name, portal, client

    def milliseconds(self, operation: Operation, body: dict) -> float:
        started = time.perf_counter()
        result = self._portal.call(self._client.call_tool, operation.tool.name, self.arguments(operation, body))
        if result.is_error:
            raise RuntimeError(result.content)
        return (time.perf_counter() - started) * 1000


@contextmanager
def mcp_over(transport: str, service: Service) -> Iterator[Mcp]:
    """Returns once the tools are listed."""
    folder = str(workspace(service))
    with start_blocking_portal() as portal, ExitStack() as stack:
        if transport == "stdio":
            program, *words = own_command()
            words += ["mcp", "--workspace", folder]
            server = mcp.StdioServerParameters(command=program, args=words, env=service.environment())
        else:
            found = address(service, "agent.json")
            http = httpx2.AsyncClient(
                headers={"authorization": f"Bearer {found['token']}"}, trust_env=False, timeout=600
            )
            stack.enter_context(portal.wrap_async_context_manager(http))
            server = streamable_http_client(f"{found['url']}/mcp?{urlencode({'workspace': folder})}", http_client=http)
        client = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))
        portal.call(client.list_tools)
        try:
            yield Mcp(f"MCP, {transport}", portal, client)
        finally:
            # Thrown into the client's task groups, an error would come out wrapped in six others.
            stack.close()
