"""Turns away every request that holds no token and was not let in by a door."""

import asyncio
import json
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Set
from contextlib import nullcontext
from typing import NamedTuple

from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from remora import limits
from remora.app import App
from remora.errors import Forbidden, RemoraError, TooLarge, Unavailable
from remora.files import write_atomic
from remora.home import Home
from remora.interfaces.http.doors import PANEL, Doors
from remora.interfaces.http.listening import LOOPBACK
from remora.interfaces.http.throttle import Allowance, Throttled
from remora.operation import Call
from remora.people.tokens import PREFIX, Holder, holder_of

log = logging.getLogger(__name__)

AGENT_HEADER = "remora-agent"
"""A forwarder says with it that an agent is behind a call. It can only take rights away."""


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
    headers = {"retry-after": str(error.retry_after)} if isinstance(error, Throttled) else None
    return JSONResponse({"error": {"code": error.code, "message": message}}, error.status, headers)


def call_of(app: App, scope: Scope) -> Call:
    """For a request that the guard has let through with a token."""
    return Call(app, scope["by_agent"], scope["person"])


def require_owner(scope: Scope, what: str) -> None:
    if scope["person"]:
        raise Forbidden(f"Only the server's owner can {what}.")
    if scope["by_agent"]:
        raise Forbidden(f"Only a person can {what}.")


class Guard:
    """Sets `by_agent` and `person` in the scope of what it lets through.

    The home's own tokens and the panel work only on the loopback port. Any other is the public one.
    """

    def __init__(
        self, app: App, inner: ASGIApp, tokens: Tokens, doors: Doors, port: int, public_hosts: Set[str] = frozenset()
    ) -> None:
        self._app = app
        self._inner = inner
        self._tokens = tokens
        self._doors = doors
        self._hosts = {f"{name}:{port}" for name in (LOOPBACK, "localhost")}
        self._port = port
        self._public_hosts = public_hosts
        self._allowances: defaultdict[str, Allowance] = defaultdict(Allowance)
        self._busy = 0
        self._last_used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0.0 if self._busy else time.monotonic() - self._last_used

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._inner(scope, receive, send)
        headers = Headers(scope=scope)
        public, allowance = tuple(scope["server"]) != (LOOPBACK, self._port), None
        scope["public"] = public
        try:
            self._check_origin(headers, public)
            if public or not scope["path"].startswith(PANEL):
                allowance = await self._identify(scope, headers)
            elif at_the_door := self._doors.answer(HTTPConnection(scope)):
                return await at_the_door(scope, receive, send)
        except RemoraError as error:
            return await error_response(error)(scope, receive, send)
        self._busy += 1
        try:
            if allowance is None:
                return await self._inner(scope, receive, send)
            # An MCP client keeps a GET open for as long as it runs.
            async with nullcontext() if (scope["method"], scope["path"]) == ("GET", "/mcp") else allowance.turns:
                return await self._inner(scope, _counted(receive, allowance), send)
        finally:
            self._busy -= 1
            self._last_used = time.monotonic()

    def _check_origin(self, headers: Headers, public: bool) -> None:
        hosts = self._public_hosts if public else self._hosts
        # A web page can reach loopback, and through DNS rebinding even under its own name.
        if headers.get("host", "").lower() not in hosts:
            raise Forbidden("The Host header does not name this service.")
        origin = headers.get("origin")
        if origin is not None and (public or origin.lower().removeprefix("http://") not in hosts):
            raise Forbidden("Requests from another origin are refused.")

    async def _identify(self, scope: Scope, headers: Headers) -> Allowance | None:
        """Only a person's token has an allowance."""
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        scope.update(by_agent=AGENT_HEADER in headers, person=None)
        for is_agent, token in () if scope["public"] else ((False, self._tokens.owner), (True, self._tokens.agent)):
            if secrets.compare_digest(given.encode(), token.encode()):
                scope["by_agent"] |= is_agent
                return None
        if not (scope["public"] or given.startswith(PREFIX)):
            raise _unauthorized("Send the token from service.json as `Authorization: Bearer`.")
        if (holder := await self._holder_of(given)) is None:
            raise _unauthorized("The token is missing, unknown or revoked. The server's owner issues one.")
        if scope["path"].startswith(PANEL):
            raise Forbidden("The panel is for the server's owner, on its own machine.")
        scope["person"], allowance = holder.person, self._allowances[holder.token_id]
        allowance.count_request()
        _check_size(int(headers.get("content-length", 0)))
        return allowance

    async def _holder_of(self, token: str) -> Holder | None:
        try:
            return await asyncio.to_thread(holder_of, self._app, token) if token.startswith(PREFIX) else None
        except (RemoraError, SQLAlchemyError):
            log.exception("A token cannot be checked")
            raise Unavailable("The server cannot reach its database.") from None


def _unauthorized(message: str) -> RemoraError:
    return RemoraError(message, code="unauthorized", status=401)


def _check_size(size: int) -> None:
    if size > limits.PERSON_REQUEST_BYTES:
        raise TooLarge(f"A request to a server may hold at most {limits.PERSON_REQUEST_BYTES >> 20} MiB.")


def _counted(receive: Receive, allowance: Allowance) -> Receive:
    total = 0

    async def counting() -> Message:
        nonlocal total
        message = await receive()
        allowance.count_bytes(size := len(message.get("body", b"")))
        _check_size(total := total + size)
        return message

    return counting
