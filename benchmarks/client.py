"""A JSON client that keeps its connection open and adds little to a timing."""

import http.client
import json
import time
from urllib.parse import urlsplit

# Servers drop an idle connection after a few seconds.
IDLE_SECONDS = 2


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=1800)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._used_at = 0.0

    def post(self, path: str, body: dict) -> dict:
        return self._send("POST", path, json.dumps(body, ensure_ascii=False).encode())

    def get(self, path: str) -> dict:
        return self._send("GET", path, None)

    def _send(self, method: str, path: str, body: bytes | None) -> dict:
        if time.monotonic() - self._used_at > IDLE_SECONDS:
            self._connection.close()
        self._connection.request(method, path, body, self._headers)
        response = self._connection.getresponse()
        reply = response.read()
        self._used_at = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}: {reply[:500].decode(errors='replace')}")
        return json.loads(reply)
