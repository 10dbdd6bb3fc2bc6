"""Logging in and out, and the seams through which work then goes to the server. The rest is loaded on first use."""

from typing import Any

from pydantic import Field, SecretStr

from remora import limits
from remora.app import App
from remora.archive import capture
from remora.archive.transcript import Transcript
from remora.errors import Forbidden
from remora.login import Login
from remora.operation import DETOURS, Call, FromHost, LocalPath, Operation, Reply, Request, operation
from remora.store.ids import derived_id


def _detour(declared: Operation, call: Call, request: Any) -> Reply | None:
    relayed = request.relayed if isinstance(request, FromHost) else None
    if call.person:
        if relayed and relayed.once:
            from remora.remote.receipts import Receipt

            receipt = Receipt(call, derived_id("w", call.person, relayed.once))
            return receipt.once(lambda: declared.handler(call, request))
        return None
    if relayed:
        raise Forbidden("relayed: only a machine that is logged in to this one sets that.")
    # These two must work when the login's file is damaged.
    if declared.name in ("log_in", "log_out") or (login := call.app.login) is None:
        return None
    from remora.remote.forwarding import forward

    return forward(login, declared, call, request)


def _send(app: App, login: Login, transcript: Transcript, project: str) -> capture.Outcome:
    from remora.remote.account import account_of
    from remora.remote.conversations import send_transcript

    return send_transcript(account_of(app, login), transcript, project)


DETOURS.append(_detour)
capture.SENDERS.append(_send)


class LoginRequest(Request):
    workspace: LocalPath | None = Field(None, description="A folder to look for a project for.")
    url: str | None = Field(
        None, max_length=limits.PATH_CHARS, description="The server's address. Left out, only the token changes."
    )
    token: SecretStr = Field(max_length=limits.NAME_CHARS, description="Token", json_schema_extra={"x-option": True})
    ca: LocalPath | None = Field(None, description="A PEM file with the certificate of a private CA.")
    allow_http: bool = Field(False, description="Accept plain HTTP to another machine.")


class LoginReply(Reply):
    url: str | None = Field(description="Null when logged out.")
    person: str | None
    notes: list[str]

    def render(self) -> str:
        return "\n".join([f"Logged in to {self.url} as {self.person}."] * bool(self.url) + self.notes)


@operation(command="login", arguments=("url",))
def log_in(call: Call, request: LoginRequest) -> LoginReply:
    """Keep memory on a team's server from now on. Asks for your token."""
    from remora.remote.logging_in import enter

    token = request.token.get_secret_value()
    login, notes = enter(call.app, request.url, token, request.ca, request.allow_http, request.workspace)
    return LoginReply(url=login.url, person=login.person, notes=notes)


@operation(command="logout")
def log_out(call: Call, request: Request) -> LoginReply:
    """Delete the token, and keep memory on this machine again."""
    from remora.remote.logging_in import leave

    return LoginReply(url=None, person=None, notes=leave(call.app))
