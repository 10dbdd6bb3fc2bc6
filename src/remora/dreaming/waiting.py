"""Waiting for a model no longer than a host waits for a tool."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")

# A host gives a tool 60 seconds, of which delivering the conversation can take 10.
TOOL_SECONDS = 45.0


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, the thread does not hold up the service's exit."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="thinking", daemon=True).start()
    return outcome
