"""From a request's body to an operation's run, for the API and the panel alike."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.requests import Request

from remora import limits
from remora.errors import Invalid, NotFound, RemoraError, TooLarge
from remora.health.failures import Failures, cause_of
from remora.llm import BadReply, NoModel
from remora.meters import Meters
from remora.operation import OPERATIONS, Call, Operation
from remora.store.troubles import trouble_behind

log = logging.getLogger(__name__)

# Clients send these on a timer, so background work does not give way to them.
_POLLS = ("status", "glance", "dsh_model_wait")


def operation_named(name: str) -> Operation:
    if name not in OPERATIONS:
        raise NotFound(f"There is no operation {name!r}. GET /openapi.json lists them.")
    return OPERATIONS[name]


async def read_body(request: Request) -> bytearray:
    body = bytearray()
    declared = int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        body += chunk
        if max(declared, len(body)) > limits.REQUEST_BYTES:
            raise TooLarge(f"A request may hold at most {limits.REQUEST_BYTES >> 20} MiB.")
    return body


def read_fields(body: bytearray) -> dict[str, Any]:
    try:
        fields = json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}") from None
    if not isinstance(fields, dict):
        raise Invalid("The body must be a JSON object.")
    return fields


@contextmanager
def watched(operation: Operation, call: Call) -> Iterator[None]:
    """What is wrong with a server is told to its owner alone, as it names the server's files."""
    if operation.name not in _POLLS:
        call.app.wanted_at = time.monotonic()
    try:
        with _noted(operation, call):
            yield
    except RemoraError as error:
        is_fault = error.status >= 500 or error.code == "bad_settings"
        if not (call.person and is_fault) or isinstance(error, NoModel | BadReply):
            raise
        message = f"{operation.name} failed on the server. Its owner can run `remora doctor` there."
        raise RemoraError(message, code=error.code, status=error.status if error.status >= 500 else 503) from None


@contextmanager
def _noted(operation: Operation, call: Call) -> Iterator[None]:
    """Notes a failure for status, and turns an unforeseen one into an error that quotes no memory."""
    try:
        with call.app.part(Meters).operations.timing(operation.name), call.app.part(Failures).watch(operation, call):
            yield
    except RemoraError:
        raise
    except Exception as error:
        log.exception("%s failed", operation.name)
        if trouble := trouble_behind(error, call.app.home):
            # A connection that was opened meanwhile would stay read-only.
            call.app.db.engine.dispose()
            raise trouble from None
        raise RemoraError(
            f"{operation.name} failed: {cause_of(error)}. See {call.app.home.log}.", code="internal", status=500
        ) from None
