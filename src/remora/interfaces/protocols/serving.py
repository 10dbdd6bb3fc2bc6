"""Where the protocols meet the service: their paths, and their form of error."""

import asyncio
import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from remora.app import App
from remora.interfaces.http.guard import call_of
from remora.interfaces.http.running import read_body
from remora.operation import Call

# Also those of endpoints that are not supported, so that their clients can read the refusal.
_ROOTS = {
    "honcho": ("/v2", "/v3"),
    "hindsight": ("/v1/default", "/health", "/version"),
    "exomind": (
        *("/search", "/entities", "/relations", "/query", "/ingest", "/keywords", "/pages", "/review", "/stats"),
        *("/knowledge-gaps", "/track", "/synthesize", "/suggest-topics", "/daily-summary", "/auth", "/drafts"),
    ),
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_THREADS = 40


def protocol_routes(app: App, protocols: Iterable[str]) -> list[Route]:
    pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="protocols")

    def translator(protocol: str) -> Callable[[Request], object]:
        async def translate(request: Request) -> Response:
            call, body = call_of(app, request.scope), await read_body(request)
            return await asyncio.wrap_future(pool.submit(_answer, protocol, call, request, body))

        return translate

    return [
        Route(path, translator(protocol), methods=_METHODS)
        for protocol in protocols
        for root in _ROOTS[protocol]
        for path in (root, f"{root}/{{rest:path}}")
    ]


def _answer(protocol: str, call: Call, request: Request, body: bytearray) -> Response:
    response: Response = import_module(f"{__package__}.{protocol}").API.answer(call, request, body)
    return response


class InTheirForm:
    """All three protocols give an error as `{"detail"}`. This stands outside the guard, whose refusals count too."""

    def __init__(self, inner: ASGIApp, protocols: Iterable[str]) -> None:
        self._inner = inner
        self._roots = tuple(f"{root}/" for protocol in protocols for root in _ROOTS[protocol])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not f"{scope['path']}/".startswith(self._roots):
            return await self._inner(scope, receive, send)
        refusal: Message = {}

        async def reworded(message: Message) -> None:
            if message.get("status", 0) >= 400 and (b"content-type", b"application/json") in message["headers"]:
                refusal.update(message)
            elif refusal:
                response = JSONResponse({"detail": json.loads(message["body"])["error"]["message"]}, refusal["status"])
                response.raw_headers += [each for each in refusal["headers"] if not each[0].startswith(b"content-")]
                await response(scope, receive, send)
            else:
                await send(message)

        return await self._inner(scope, receive, reworded)
