"""Reading from another memory system over HTTP."""

import json
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any
from urllib.parse import quote

import httpx

from remora import clock, limits
from remora.errors import Invalid, RemoraError, Unavailable
from remora.migrating.configs import Config, is_local
from remora.migrating.fields import Object, mapping, number
from remora.migrating.records import Note
from remora.screening.blocks import one_line

_ATTEMPTS = 8
_LONGEST_WAIT_SECONDS = 300
_BUSY = (429, 502, 503, 504)


class Declined(RemoraError):
    """The source answered with an error. `status` is the source's own."""

    code = "source_error"

    def note(self, kind: str, key: str) -> Note:
        gone = self.status == 404
        reason = "the source no longer has it" if gone else f"the source answered {self.status}"
        return Note(kind=kind, key=key, reason=reason, fault=not gone)


def segment(name: str) -> str:
    """As one part of a path, even if it is `..`."""
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


class Server:
    """Follows no redirect, so the key goes to one address only."""

    def __init__(self, config: Config, tell: Callable[[str], None]) -> None:
        self.config = config
        self._tell = tell
        self._answered = False
        headers = {"authorization": f"Bearer {config.key}"} if config.key else {}
        self._http = httpx.Client(headers=headers, timeout=120, trust_env=not is_local(config.url))

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Object:
        return self._request("GET", path, query)

    def get_if_there(self, path: str, **query: Any) -> Object:
        """For what older servers lack."""
        try:
            return self.get(path, **query)
        except Declined as error:
            if error.status in (404, 405):
                return {}
            raise

    def post(self, path: str, **query: Any) -> Object:
        """Honcho's lists are posts."""
        return self._request("POST", path, query)

    def _request(self, method: str, path: str, query: dict[str, Any]) -> Object:
        for attempt in range(_ATTEMPTS):
            try:
                response, body = self._exchange(method, path, query)
            except httpx.RequestError as error:
                problem, asked = f"does not answer ({self._quoted(str(error)) or type(error).__name__})", None
                if not self._answered:
                    break
            else:
                self._answered = True
                if response.status_code not in _BUSY:
                    return self._read(path, response, body)
                problem, asked = f"is busy ({response.status_code})", _retry_after(response)
            seconds = 2.0**attempt if asked is None else asked
            if seconds > _LONGEST_WAIT_SECONDS:
                problem += f", and asks to be left alone for {seconds / 60:,.0f} minutes"
                break
            if attempt < _ATTEMPTS - 1:
                self._tell(f"{self.config.url} {problem}; waiting {seconds:.0f} s")
                sleep(seconds)
        raise Unavailable(f"{self.config.url} {problem}.", code="source_unavailable")

    def _exchange(self, method: str, path: str, query: dict[str, Any]) -> tuple[httpx.Response, bytearray]:
        url, body = self.config.url + path, bytearray()
        with self._http.stream(method, url, params=query, json={} if method == "POST" else None) as response:
            for piece in response.iter_bytes():
                body += piece
                if len(body) > limits.PEER_REPLY_BYTES:
                    raise Declined(f"The reply to {url} is over {limits.PEER_REPLY_BYTES >> 20} MiB.", status=413)
        return response, body

    def _read(self, path: str, response: httpx.Response, body: bytearray) -> Object:
        url, status = self.config.url, response.status_code
        if "remora-version" in response.headers:
            raise Invalid(f"{url} is Remora itself. Give the address of the system that you are leaving.")
        if response.has_redirect_location:
            target = self._quoted(response.headers["location"])
            raise Invalid(f"{url} redirects to {target}. If you trust that address, give it in place of this one.")
        if status in (401, 403):
            problem = f"refused the key for {path}" if self.config.key else f"wants a key. {self.config.why_no_key}"
            raise Declined(f"{url} {problem.rstrip('. ')}. --key asks for one.", status=status)
        if not response.is_success:
            raise Declined(
                f"{url}{path} answered {status}: {self._quoted(body.decode(errors='replace'))}", status=status
            )
        try:
            return mapping(json.loads(body))
        except (ValueError, RecursionError):
            raise Invalid(f"{url}{path} did not answer in JSON. Is that the address of the API?") from None

    def _quoted(self, text: str) -> str:
        return one_line(text.replace(self.config.key, "[key]") if self.config.key else text)[:200]


def listed(reply: Object, key: str, path: str) -> list[Any]:
    """A reply without its list must not pass for an empty memory."""
    if not isinstance(items := reply.get(key), list):
        raise Invalid(f"The reply to {path} has no list {key!r}. Is that the address of the API?")
    return items


def _retry_after(response: httpx.Response) -> float | None:
    header = response.headers.get("retry-after", "")
    if (seconds := number(header)) is None:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - clock.now() / clock.SECOND
        except (ValueError, OverflowError):
            return None
    return max(seconds, 0)
