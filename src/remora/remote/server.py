"""HTTP to the server, over connections that stay open."""

import json
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx

from remora.errors import Invalid, RemoraError, TooLarge
from remora.llm import BadReply, NoModel
from remora.llm.address import is_loopback
from remora.login import Login
from remora.remote.away import Away

_CONNECT_SECONDS = 3.0
_PATIENT_SECONDS = 600.0
# Under the idle time after which common proxies close a connection.
_IDLE_SECONDS = 55.0
_LONGEST_PAUSE_SECONDS = 60
_PAUSES = 5


def address_of(url: str, allow_http: bool) -> httpx.URL:
    """One spelling for each address. Its errors do not quote it, since it may hold a password."""
    url = url.strip()
    try:
        address = httpx.URL(url if "://" in url else f"https://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or not 0 < (address.port or 1) < 2**16:
        raise Invalid("The server's address must look like https://memory.example.com.")
    if address.userinfo or address.query or address.fragment:
        raise Invalid("The server's address takes no user, password or query. The token is asked for.")
    if address.scheme == "http" and not is_loopback(address.host) and not allow_http:
        raise Invalid(
            f"Plain HTTP would show your token and your memory to the network between here and {address.host}. "
            "Use https://, or add --allow-http if you trust that network.",
            code="plain_http",
        )
    return address.copy_with(path=address.path.rstrip("/"))


class Server:
    def __init__(self, login: Login) -> None:
        address = address_of(login.url, login.allow_http)
        if not (login.token.isascii() and login.token.isprintable() and login.token.split() == [login.token]):
            raise Invalid("That is no token: it is empty, or has spaces or unusual characters in it.")
        try:
            trusted = ssl.create_default_context(cadata=login.authority) if login.authority else None
        except (ssl.SSLError, TypeError):
            raise Invalid("The CA's file holds no certificate in PEM format.") from None
        secure = address.scheme == "https"
        self.url = login.url
        self._http = httpx.Client(
            base_url=address,
            headers={"authorization": f"Bearer {login.token}", "content-type": "application/json"},
            verify=trusted or secure,
            # A proxy could read the token unless TLS goes through it.
            trust_env=secure and not is_loopback(address.host),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS),
        )

    def post(
        self, path: str, body: Mapping[str, Any], headers: Mapping[str, str] | None = None, seconds: float | None = None
    ) -> dict[str, Any]:
        """Raises Away if the same request may succeed later. Without `seconds`, it also sits out a rate limit."""
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        response = self._exchange(path, content, headers, seconds or _PATIENT_SECONDS)
        for _ in range(0 if seconds else _PAUSES):
            if response.status_code != 429:
                break
            time.sleep(_pause(response))
            response = self._exchange(path, content, headers, _PATIENT_SECONDS)
        return self._read(response)

    def _exchange(self, path: str, content: bytes, headers: Mapping[str, str] | None, seconds: float) -> httpx.Response:
        timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            return self._http.post(f"/v1/{path}", content=content, headers=headers, timeout=timeout)
        except httpx.TimeoutException:
            raise Away(f"{self.url} did not answer in time.") from None
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Away(f"The certificate of {self.url} is not trusted. `login --ca` names a private CA.") from None
            cause = re.sub(r"^\[\w+ -?\d+\] ", "", str(error)).rstrip(".") or type(error).__name__
            raise Away(f"{self.url} cannot be reached ({cause}).") from None

    def _read(self, response: httpx.Response) -> dict[str, Any]:
        status, refusal = response.status_code, None
        with suppress(ValueError, KeyError, TypeError):
            reply = dict(response.json())
            if status == 200 and "remora-version" in response.headers:
                return reply
            refusal = RemoraError(str(reply["error"]["message"]), code=str(reply["error"]["code"]), status=status)
        if status == 401:
            raise Away(f"{self.url} does not accept the token. `remora login` takes a new one.", code="token_refused")
        if status == 429:
            raise Away(f"{self.url} asks for fewer requests.", pause=_pause(response))
        if response.is_redirect:
            raise Away(f"{self.url} redirects, and the token is not sent on. Log in at the server's own address.")
        # A server whose model fails still recalls and stores.
        if refusal and status >= 500 and refusal.code not in (NoModel.code, BadReply.code):
            raise Away(f"{self.url} failed: {refusal}", code="server_failed" if status == 500 else None)
        if refusal is None and status == 413:
            raise TooLarge(f"A proxy in front of {self.url} finds the request too large.")
        # A proxy's or a hotel's own page says nothing about the request.
        raise refusal or Away(f"{self.url} does not answer as a Remora server (HTTP {status}).")

    def close(self) -> None:
        self._http.close()


def _pause(response: httpx.Response) -> int:
    asked = response.headers.get("retry-after", "")
    return min(max(int(asked[:9]), 1), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else 1
