"""Who may see the panel: a host that forwards its own guarded route, or a browser that came by a one-time link.

Neither credential is a token of the API, no token of the API is accepted here, and both end with the service.
"""

import secrets
from typing import NamedTuple
from urllib.parse import urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response

from remora import clock

PANEL = "/panel/"
COOKIE = "remora-panel"

_HOST_DOOR = "host"
_LINK_MILLIS = 5 * clock.MINUTE
_UNUSED_MILLIS = 12 * clock.HOUR
_HEADERS = {
    "content-security-policy": "default-src 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
}
_HEAD = '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>Remora</title>'
_REFUSAL = (
    f"{_HEAD}<p>Run <code>remora ui</code> to open the panel. Each link works once."
    '<p lang="zh-CN">请运行 <code>remora ui</code> 打开面板。每个链接只能使用一次。'
)


class _Pass(NamedTuple):
    value: str
    until: int


class Doors:
    def __init__(self) -> None:
        self.host_key = secrets.token_urlsafe(32)
        self._links: dict[str, _Pass] = {}
        self._browsers: dict[str, _Pass] = {}

    def invite(self, project: str | None) -> str:
        """The path of a link that opens this project."""
        now, code = clock.now(), secrets.token_urlsafe(32)
        self._links, self._browsers = (
            {key: each for key, each in passes.items() if each.until > now} for passes in (self._links, self._browsers)
        )
        self._links[code] = _Pass(urlencode({"project": project} if project else {}), now + _LINK_MILLIS)
        return f"{PANEL}enter?code={code}"

    def answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request through."""
        door, now = request.scope["path"].removeprefix(PANEL).partition("/")[0], clock.now()
        if door == "enter":
            link = self._links.pop(request.query_params.get("code", ""), None)
            if link and link.until > now:
                return self._admit(link.value)
        elif door == _HOST_DOOR:
            if _same(request.headers.get("authorization", ""), f"Bearer {self.host_key}"):
                return None
        elif (
            (held := self._browsers.get(door))
            and held.until > now
            and _same(request.cookies.get(COOKIE, ""), held.value)
        ):
            self._browsers[door] = _Pass(held.value, now + _UNUSED_MILLIS)
            return None
        return HTMLResponse(_REFUSAL, 401, _HEADERS)

    def _admit(self, query: str) -> Response:
        # A browser sends a cookie to every port of 127.0.0.1, so it is tied to a path that no other server can guess.
        door, secret = secrets.token_hex(8), secrets.token_urlsafe(32)
        self._browsers[door] = _Pass(secret, clock.now() + _UNUSED_MILLIS)
        # After an HTTP redirect from a link on another site, a strict cookie would be held back.
        onward = f'{_HEAD}<meta http-equiv="refresh" content="0; url={door}/overview?{query}">'
        response = HTMLResponse(onward, headers=_HEADERS)
        response.set_cookie(COOKIE, secret, path=f"{PANEL}{door}/", httponly=True, samesite="strict")
        return response


def _same(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())
