"""`POST /v1/<name>` for every operation, and the agent tools at `/mcp`."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from remora import __version__
from remora.app import App
from remora.errors import NotFound, RemoraError
from remora.interfaces.http.doors import Doors
from remora.interfaces.http.guard import call_of, error_response, require_owner
from remora.interfaces.http.openapi import openapi
from remora.interfaces.http.running import operation_named, read_body, read_fields, watched
from remora.interfaces.mcp.http import McpEndpoint
from remora.operation import OPERATIONS, Call, Operation
from remora.remote.news import project_shown
from remora.screening.blocks import PAST_REFERENCE, block

_THREADS = 40


def create_api(app: App, doors: Doors, stop: Callable[[], None], jobs_only: bool = False) -> Starlette:
    pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="operations")

    async def run(request: Request) -> Response:
        operation = operation_named(request.path_params["name"])
        call, rendered = call_of(app, request.scope), "rendered" in request.query_params
        work = pool.submit(_answer, operation, call, await read_body(request), rendered)
        return Response(await asyncio.wrap_future(work), media_type="application/json")

    async def run_for_mcp(name: str, fields: dict[str, Any], person: str | None) -> tuple[str, dict[str, Any]]:
        """A model is behind every MCP call, whichever token its client holds."""
        body = bytearray(json.dumps(fields).encode())
        work = pool.submit(_answer, OPERATIONS[name], Call(app, True, person), body, True)
        reply = json.loads(await asyncio.wrap_future(work))
        return reply["text"], reply["data"]

    async def ping(_: Request) -> Response:
        return JSONResponse({"version": __version__})

    async def stop_service(request: Request) -> Response:
        require_owner(request.scope, "stop the service")
        stop()
        return JSONResponse({})

    async def link_to_panel(request: Request) -> Response:
        require_owner(request.scope, "open the panel")
        workspace = read_fields(await read_body(request)).get("workspace")
        project = await asyncio.to_thread(project_shown, app, str(workspace)) if workspace else None
        return JSONResponse({"path": doors.invite(project)})

    async def panel(request: Request) -> Response:
        # Imported on first use, since most services never show it.
        routes = await asyncio.to_thread(import_module, "remora.interfaces.panel.routes")
        response: Response = await routes.answer(app, request)
        return response

    def describe(_: Request) -> Response:
        return JSONResponse(openapi())

    routes = [
        Route("/v1/{name}", run, methods=["POST"]),
        Route("/v1/service/ping", ping, methods=["POST"]),
        Route("/v1/service/stop", stop_service, methods=["POST"]),
        Route("/v1/service/link", link_to_panel, methods=["POST"]),
        Route("/panel/{door}/{path:path}", panel, methods=["GET", "POST"]),
        Route("/openapi.json", describe),
        Route("/mcp", McpEndpoint(app.home, run_for_mcp)),
    ]
    if jobs_only:
        routes = [each for each in routes if each.endpoint in (ping, stop_service)]
        routes.append(Route("/{path:path}", _no_api, methods=["GET", "POST"]))
    return Starlette(routes=routes, exception_handlers={RemoraError: _refuse, HTTPException: _refuse})


async def _no_api(_: Request) -> Response:
    raise NotFound("This home runs `remora worker`, which has no API. Use the home of a `remora serve`.")


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = RemoraError(error.detail, code=error.detail.lower().replace(" ", "_"), status=error.status_code)
    assert isinstance(error, RemoraError)
    return error_response(error)


def _answer(operation: Operation, call: Call, body: bytearray, rendered: bool) -> str:
    with watched(operation, call):
        reply = operation.run(call, read_fields(body))
        if not rendered:
            return reply.model_dump_json()
        text = reply.render()
        text = block("memory", PAST_REFERENCE, text) if call.by_agent and reply.quotes_memory else text
        return f'{{"text":{json.dumps(text)},"data":{reply.model_dump_json()}}}'
