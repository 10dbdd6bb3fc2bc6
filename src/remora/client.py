"""The Python client. It starts the service when needed, imports nothing heavy, and never uses a proxy."""

import json
import os
import socket
import sys
from pathlib import Path
from typing import Any

from remora.errors import Invalid, RemoraError, Unavailable
from remora.home import Home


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
        except (OSError, ValueError):
            raise NotRunning("The service is not running.") from None
        # After a kill the file stays, and another program may have taken the port.
        if not _alive(address["pid"]):
            raise NotRunning("The service is not running.")
        return address

    def _send(self, path: str, fields: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._post(path, fields)
        except NotRunning:
            if not self._may_start:
                raise
        from remora.launcher import start_service

        start_service(self.home, self._timeout)
        return self._post(path, fields)

    def _post(self, path: str, fields: dict[str, Any]) -> dict[str, Any]:
        address = self.address()
        headers = {"authorization": f"Bearer {address['token']}", "content-type": "application/json", **self.headers}
        body = json.dumps(fields, default=_as_text).encode()
        try:
            head, answer = _exchange(address["url"].removeprefix("http://"), path, headers, body, self._timeout)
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


def _exchange(host: str, path: str, headers: dict[str, str], body: bytes, timeout: float | None) -> tuple[bytes, bytes]:
    """The head and body of the reply to one request. Importing `http.client` would add half to a hook's CPU time."""
    name, _, port = host.partition(":")
    lines = [f"POST {path} HTTP/1.0", f"host: {host}", f"content-length: {len(body)}"]
    lines += [f"{header}: {value}" for header, value in headers.items()]
    if not all(map(str.isprintable, lines)):
        raise Invalid("An operation's name or a header holds a control character.")
    with socket.socket() as connection:
        connection.settimeout(timeout)
        connection.connect((name, int(port)))
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        reply = b"".join(iter(lambda: connection.recv(1 << 20), b""))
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
