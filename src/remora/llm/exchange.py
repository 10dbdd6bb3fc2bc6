"""What passes between Remora and a provider, whichever the route."""

from dataclasses import dataclass
from typing import Any, Literal

from remora.errors import Unavailable
from remora.jobs.queue import NotNow


class NoModel(Unavailable, NotNow):
    """No provider is chosen or reachable, or the day's budget is spent. A job that lets this out just waits."""

    code = "no_model"


class BadReply(Unavailable):
    """The model could make nothing usable of this text."""

    code = "bad_reply"


@dataclass(frozen=True)
class Query:
    system: str
    text: str
    max_tokens: int
    schema: dict[str, Any]
    """Of the reply."""


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    output: int = 0
    cached: int = 0
    """Part of `input`."""
    reasoning: int = 0
    """Part of `output`."""


@dataclass(frozen=True)
class Answer:
    text: str
    model: str
    tokens: Tokens | None
    """None if the provider did not say."""
    cut_off: bool = False


Cause = Literal[
    "passing",  # Worth another try.
    "silent",  # Sent but never answered, so perhaps billed.
    "account",  # The key, the balance or the address.
    "request",  # What was sent.
    "absent",  # No host took it.
    "left",  # The host took it and closed.
]


class Failure(Exception):
    def __init__(self, cause: Cause, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause, self.retry_after = cause, retry_after


def cause_of_status(status: int) -> Cause:
    if status in (400, 413, 422):
        return "request"
    return "passing" if status in (408, 409, 429) or status >= 500 else "account"
