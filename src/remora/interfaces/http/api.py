"""`POST /v1/<name>` for every operation, and the agent tools at `/mcp`."""

import asyncio
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from remora import __version__, limits
from remora.app import App
from remora.errors import Forbidden, Invalid, NotFound, RemoraError, TooLarge
from remora.health.failures import Failures, cause_of
from remora.interfaces.http.guard import error_response
from remora.interfaces.http.openapi import openapi
from remora.interfaces.mcp.http import McpEndpoint
from remora.operation import OPERATIONS, Call, Operation
from remora.screening.blocks import PAST_REFERENCE, block

log = logging.getLogger(__name__)

_THREADS = 40


def create_api(app: App, stop: Callable[[], None]) -> Starlette:
    pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="operations")

    async def run(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in OPERATIONS:
            raise NotFound(f"There is no operation {name!r}. GET /openapi.json lists them.")
        call, rendered = Call(app, request.scope["by_agent"]), "rendered" in request.query_params
        work = pool.submit(_answer, OPERATIONS[name], call, await _body(request), rendered)
        return Response(await asyncio.wrap_future(work), media_type="application/json")

    async def run_for_mcp(name: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """A model is behind every MCP call, whichever token its client holds."""
        body = bytearray(json.dumps(fields).encode())
        work = pool.submit(_answer, OPERATIONS[name], Call(app, by_agent=True), body, True)
        reply = json.loads(await asyncio.wrap_future(work))
        return reply["text"], reply["data"]

    async def ping(_: Request) -> Response:
        return JSONResponse({"version": __version__})

    async def stop_service(request: Request) -> Response:
        if request.scope["by_agent"]:
            raise Forbidden("Only a person can stop the service.")
        stop()
        return JSONResponse({})

    def describe(_: Request) -> Response:
        return JSONResponse(openapi())

    routes = [
        Route("/v1/{name}", run, methods=["POST"]),
        Route("/v1/service/ping", ping, methods=["POST"]),
        Route("/v1/service/stop", stop_service, methods=["POST"]),
        Route("/openapi.json", describe),
        Route("/mcp", McpEndpoint(app.home, run_for_mcp)),
    ]
    return Starlette(routes=routes, exception_handlers={RemoraError: _refuse, HTTPException: _refuse})


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = RemoraError(error.detail, code=error.detail.lower().replace(" ", "_"), status=error.status_code)
    assert isinstance(error, RemoraError)
    return error_response(error)


async def _body(request: Request) -> bytearray:
    body = bytearray()
    declared = int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        body += chunk
        if max(declared, len(body)) > limits.REQUEST_BYTES:
            raise TooLarge(f"A request may hold at most {limits.REQUEST_BYTES >> 20} MiB.")
    return body


def _answer(operation: Operation, call: Call, body: bytearray, rendered: bool) -> str:
    try:
        with call.app.part(Failures).watch(operation, call):
            reply = operation.run(call, _fields(body))
        if not rendered:
            return reply.model_dump_json()
        text = reply.render()
        text = block("memory", PAST_REFERENCE, text) if call.by_agent and reply.quotes_memory else text
        return f'{{"text":{json.dumps(text)},"data":{reply.model_dump_json()}}}'
    except RemoraError:
        raise
    except Exception as error:
        log.exception("%s failed", operation.name)
        raise RemoraError(
            f"{operation.name} failed: {cause_of(error)}. See {call.app.home.log}.", code="internal", status=500
        ) from None


def _fields(body: bytearray) -> dict[str, Any]:
    try:
        fields = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Invalid("The body must be a JSON object.")
    return fields
