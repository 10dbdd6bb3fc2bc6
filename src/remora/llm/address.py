"""The address and key of an OpenAI-style endpoint, for a language model or an embedding model."""

import ipaddress

import httpx

from remora.errors import Invalid


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def endpoint_url(setting: str, given: str, path: str) -> httpx.URL:
    """People give it with the path or without."""
    try:
        base = httpx.URL(given.strip())
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise Invalid(f"{setting} must be an address that begins with http:// or https://.")
    return base.copy_with(path=base.path.rstrip("/").removesuffix(path) + path)


def key_headers(setting: str, key: str | None) -> dict[str, str]:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Invalid(f"{setting} has characters that a key cannot have.")
    return {"Authorization": f"Bearer {key}"} if key else {}
