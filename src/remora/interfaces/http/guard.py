"""Turns away every request that is not from a program on this machine holding a token, or let in by a door."""

import json
import secrets
import time
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from remora.errors import Forbidden, RemoraError
from remora.files import write_atomic
from remora.home import Home
from remora.interfaces.http.doors import PANEL, Doors


class Tokens(NamedTuple):
    owner: str
    agent: str

    @classmethod
    def of(cls, home: Home) -> "Tokens":
        """They outlast a restart, since a client on a fixed port has its token in a configuration file."""
        try:
            return cls(**json.loads(home.tokens.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            tokens = cls(secrets.token_urlsafe(32), secrets.token_urlsafe(32))
            write_atomic(home.tokens, json.dumps(tokens._asdict()))
            return tokens


def error_response(error: RemoraError) -> JSONResponse:
    message = str(error).encode("utf-8", "replace").decode()
    return JSONResponse({"error": {"code": error.code, "message": message}}, error.status)


class Guard:
    """Sets `by_agent` in the scope of what it lets through."""

    def __init__(self, inner: ASGIApp, tokens: Tokens, doors: Doors, port: int) -> None:
        self._inner = inner
        self._tokens = tokens
        self._doors = doors
        self._hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        self._busy = 0
        self._last_used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0.0 if self._busy else time.monotonic() - self._last_used

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._inner(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_origin(headers)
            if not scope["path"].startswith(PANEL):
                scope["by_agent"] = self._is_agent(headers)
            elif at_the_door := self._doors.answer(HTTPConnection(scope)):
                return await at_the_door(scope, receive, send)
        except RemoraError as error:
            return await error_response(error)(scope, receive, send)
        self._busy += 1
        try:
            return await self._inner(scope, receive, send)
        finally:
            self._busy -= 1
            self._last_used = time.monotonic()

    def _check_origin(self, headers: Headers) -> None:
        # A web page can reach loopback, and through DNS rebinding even under its own name.
        if headers.get("host", "").lower() not in self._hosts:
            raise Forbidden("The Host header does not name this service.")
        origin = headers.get("origin")
        if origin is not None and origin.lower().removeprefix("http://") not in self._hosts:
            raise Forbidden("Requests from another origin are refused.")

    def _is_agent(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        for is_agent, token in ((False, self._tokens.owner), (True, self._tokens.agent)):
            if scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode()):
                return is_agent
        raise RemoraError(
            "Send the token from service.json as `Authorization: Bearer`.", code="unauthorized", status=401
        )
