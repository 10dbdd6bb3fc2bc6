"""The Python client. It starts the service when needed, imports nothing heavy, and never uses a proxy."""

from __future__ import annotations

import _socket
import json
import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from remora import __version__
from remora.errors import Invalid, RemoraError, Unavailable
from remora.home import Home

# Importing `typing` would add a tenth to a hook's time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A caller that set no timeout has the service examined after this long without an answer.
_SILENCE_SECONDS = 30.0


class NotRunning(Unavailable):
    code = "not_running"


class Client:
    """Calls operations by name: `Client().call("search", workspace="/home/me/shop", query="backups")`.

    An error reply raises `RemoraError`, with its `code` and `status`. Safe to share between threads.
    """

    def __init__(
        self,
        home: Home | str | os.PathLike[str] | None = None,
        *,
        as_agent: bool = False,
        timeout: float | None = None,
        start: bool = True,
    ) -> None:
        self.home = home if isinstance(home, Home) else Home(os.fspath(home or ""))
        self._address_file = self.home.agent_address if as_agent else self.home.owner_address
        self._timeout = timeout
        self._may_start = start
        self.headers: dict[str, str] = {}

    def call(self, operation: str, /, **fields: Any) -> dict[str, Any]:
        return self._send(f"/v1/{operation}", fields)

    def rendered(self, operation: str, /, **fields: Any) -> tuple[str, dict[str, Any]]:
        """The reply as text for a person or a model, and as data."""
        reply = self._send(f"/v1/{operation}?rendered=1", fields)
        return reply["text"], reply["data"]

    def address(self) -> dict[str, Any]:
        try:
            address: dict[str, Any] = json.loads(self._address_file.read_bytes())
            pid = int(address["pid"])
        except (OSError, ValueError, KeyError, TypeError):
            raise NotRunning("The service is not running.") from None
        # After a kill the file stays, and another program may have taken the port.
        if not _alive(pid):
            raise NotRunning("The service is not running.")
        return address

    def _send(self, path: str, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            address = self.address()
            if not (self._may_start and is_outdated(address)):
                return self._post(address, path, fields)
        except NotRunning:
            if not self._may_start:
                raise
        self._start()
        return self._post(self.address(), path, fields)

    def _start(self) -> None:
        if self._may_start:
            from remora.launcher import start_service

            start_service(self.home, self._timeout)

    def _post(self, address: dict[str, Any], path: str, fields: dict[str, Any]) -> dict[str, Any]:
        headers = {"authorization": f"Bearer {address['token']}", "content-type": "application/json", **self.headers}
        body = json.dumps(fields, default=_as_text).encode()
        try:
            host = address["url"].removeprefix("http://")
            # Starting replaces a service that hangs, which ends the wait, and leaves one that is merely busy.
            head, answer = _exchange(host, path, headers, body, self._timeout, self._start)
            if b"\r\nremora-version:" not in head:
                raise NotRunning("Another program answers where the service was.")
            status, reply = int(head.split()[1]), dict(json.loads(answer))
        except ConnectionRefusedError:
            raise NotRunning("The service is not running.") from None
        except (OSError, ValueError) as error:
            raise Unavailable(f"The service did not answer ({error}). Its log is {self.home.log}.") from None
        if status >= 400:
            raise RemoraError(reply["error"]["message"], code=reply["error"]["code"], status=status)
        return reply


def is_outdated(address: dict[str, Any]) -> bool:
    """Whether the service that wrote this address is of an earlier release than the caller."""
    if (running := address.get("version", __version__)) == __version__:
        return False
    from packaging.version import Version

    return Version(running) < Version(__version__)


def _exchange(
    host: str, path: str, headers: dict[str, str], body: bytes, timeout: float | None, on_silence: Callable[[], None]
) -> tuple[bytes, bytes]:
    """The head and body of the reply to one request. Importing `http.client` would add half to a hook's CPU time."""
    name, _, port = host.partition(":")
    lines = [f"POST {path} HTTP/1.0", f"host: {host}", f"content-length: {len(body)}"]
    lines += [f"{header}: {value}" for header, value in headers.items()]
    if not all(map(str.isprintable, lines)):
        raise Invalid("An operation's name or a header holds a control character.")
    # `socket` only wraps this, and builds its enumerations on every import.
    with closing(_socket.socket()) as connection:
        connection.settimeout(timeout)
        connection.connect((name, int(port)))
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        connection.settimeout(timeout or _SILENCE_SECONDS)
        parts: list[bytes] = []
        while not parts or parts[-1]:
            try:
                parts.append(connection.recv(1 << 20))
            except TimeoutError:
                if timeout:
                    raise
                on_silence()
        reply = b"".join(parts)
    if not reply:
        raise ConnectionError("it closed the connection")
    head, _, answer = reply.partition(b"\r\n\r\n")
    return head, answer


def _as_text(value: Any) -> str:
    """Paths, dates and times."""
    if isinstance(value, os.PathLike):
        return str(Path(value).absolute())
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    raise TypeError(f"A {type(value).__name__} cannot be sent to Remora.")


def _alive(pid: int) -> bool:
    if sys.platform == "win32":
        import psutil

        return psutil.pid_exists(pid)
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
