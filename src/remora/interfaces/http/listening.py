"""The service's sockets: loopback always, and a public one for people's tokens if the settings ask for it."""

import asyncio
import socket
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from remora.errors import Invalid, Unavailable
from remora.settings import Settings

if TYPE_CHECKING:
    from ssl import SSLContext

    from uvicorn import Server

LOOPBACK = "127.0.0.1"


def bind(host: str, port: int, setting: str) -> socket.socket:
    # asyncio turns Nagle's delay off only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if sys.platform != "win32":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Unavailable(f"Cannot listen on port {port}: {error.strerror}. Change the setting `{setting}`.") from None
    return listener


@dataclass(frozen=True)
class Public:
    listener: socket.socket
    tls: "SSLContext | None"
    hosts: frozenset[str]
    """What the Host header may say."""

    @classmethod
    def of(cls, settings: Settings) -> "Public | None":
        if not settings.listen:
            return None
        host, _, port = settings.listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise Invalid("listen: give an address and a port, such as 0.0.0.0:8443.")
        hosts, tls = _hosts(settings), _tls(settings)
        return cls(bind(host.strip("[]"), int(port), "listen"), tls, hosts)

    async def join(self, server: "Server") -> None:
        """Uvicorn has one TLS setting for all of its sockets, and loopback must stay plain."""

        def connection() -> asyncio.Protocol:
            state = {"server_state": server.server_state, "app_state": server.lifespan.state}
            return server.config.http_protocol_class(config=server.config, **state)  # type: ignore[call-arg]

        loop, backlog = asyncio.get_running_loop(), server.config.backlog
        server.servers.append(await loop.create_server(connection, sock=self.listener, ssl=self.tls, backlog=backlog))


def _hosts(settings: Settings) -> frozenset[str]:
    scheme, _, rest = (settings.public_url or "").strip().lower().partition("://")
    if scheme not in (("https", "http") if settings.behind_proxy else ("https",)) or not rest.strip("/"):
        raise Invalid("`listen` needs `public_url`, the address that people use, such as https://memory.example.com.")
    usual = ":443" if scheme == "https" else ":80"
    name = urlsplit(f"//{rest}").netloc.removesuffix(usual)
    return frozenset({name, name + usual})


def _tls(settings: Settings) -> "SSLContext | None":
    if not settings.tls_certificate:
        if settings.behind_proxy:
            return None
        raise Invalid("`listen` needs `tls_certificate` and `tls_key`, or `behind_proxy` if a proxy does the TLS.")
    import ssl

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # An empty password makes an encrypted key an error, where OpenSSL would wait for someone to type.
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    except OSError as error:
        raise Invalid(f"`tls_certificate` and `tls_key` must be PEM files that match: {error.strerror}.") from None
    return context
