"""Where each system is, by its own config files and variables, and which key belongs to that address."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from remora import limits
from remora.errors import Invalid
from remora.hosts.dsh.install import Dsh
from remora.hosts.dsh.profile import PATCH_FILE
from remora.migrating.fields import Object, count, mapping, objects, text, texts

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SPELLINGS = ({"baseUrl", "environmentUrl", "endpoint"}, {"apiKey", "auth"})
_VARIABLE = re.compile(r"\$\{(\w+)\}|process\.env\.(\w+)(?:\s*(?:\?\?|\|\|)\s*['\"](.*)['\"])?")


@dataclass(frozen=True)
class Config:
    url: str = ""
    key: str = field(default="", repr=False)
    why_no_key: str = ""
    banks: tuple[str, ...] = ()
    """For a key that may not list them."""
    folders: dict[str, str] = field(default_factory=dict)
    """The folder that a bank is for."""
    users: tuple[str, ...] = ()
    assistants: tuple[str, ...] = ()


def config_for(source: str, url: str | None, key: str | None = None) -> Config:
    """`url` and `key` are what the user gave. A key that was found goes only to the address that it was found with."""
    read, url_variables, key_variables, default = _SOURCES[source]
    found = [replace(each, url=_address(source, each.url)) for each in read() if each.url]
    loose = Config(_first_variable(*url_variables), _first_variable(*key_variables))
    if loose.url:
        found.append(replace(loose, url=_address(source, loose.url)))
    elif loose.key and not found:
        # No address is configured for it, so it is for the one that the user names.
        found.append(replace(loose, url=_address(source, url or default)))
    if not (url or found):
        raise Invalid(f"No {source} address is configured here. Give it: remora import {source} URL")
    # What is set for one command comes before what is saved.
    address = _address(source, url or loose.url) if url or loose.url else found[0].url
    here = [each for each in found if _place(each.url) == _place(address)]
    key = (key or next((each.key for each in here if each.key), "")).strip()
    if not (key.isascii() and key.isprintable()):
        raise Invalid(f"The {source} key holds a character that no key has.")
    elsewhere = next((each.url for each in found if each.key), None)
    return Config(
        address,
        key,
        f"The one that is configured is for {elsewhere}, and was not sent." if elsewhere else "None is configured.",
        banks=tuple(dict.fromkeys(bank for each in here for bank in each.banks)),
        folders={bank: folder for each in reversed(here) for bank, folder in each.folders.items()},
        users=tuple(user for each in here for user in each.users),
        assistants=tuple(name for each in here for name in each.assistants),
    )


def is_local(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def _address(source: str, url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        fits = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        fits = fits and url.isprintable() and not any(mark in url for mark in " ?#") and "@" not in parts.netloc
    except ValueError:
        fits = False
    if not fits:
        # It is not repeated, since it may hold a password.
        raise Invalid(f"A {source} address is http:// or https:// and a host, with no user name, password or query.")
    return url.removesuffix("/v3") if source == "honcho" else url


def _place(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return parts.scheme, _LOOPBACK[0] if is_local(url) else parts.hostname, port, parts.path


def _honcho() -> Iterator[Config]:
    for row in _dsh_rows("honcho-memory"):
        yield _honcho_config(row, _value(row, "baseUrl") or "http://127.0.0.1:8000", _value(row, "apiKey"))
    if root := mapping(_load(Path.home() / ".honcho" / "config.json", json.loads)):
        for own in _layers(root, "hosts"):
            endpoint = mapping(own.get("endpoint"))
            url = _value(own, "baseUrl", "environmentUrl") or _value(endpoint, "baseUrl")
            url = url or ("http://localhost:8000" if endpoint.get("environment") == "local" else "")
            key = _value(own, "apiKey") or _value(mapping(own.get("auth")), "apiKey")
            yield _honcho_config(own, *_completed("honcho", url, key))


def _honcho_config(own: Object, url: str, key: str) -> Config:
    banks, users = texts(_value(own, "workspace")) or ["dsh"], texts(_value(own, "userPeer", "peerName"))
    return Config(url, key, banks=tuple(banks), users=tuple(users), assistants=tuple(texts(_value(own, "aiPeer"))))


def _hindsight() -> Iterator[Config]:
    folder = Path.home() / ".hindsight"
    file = Path(_first_variable("HINDSIGHT_CONFIG") or folder / "coding-agent.json").expanduser()
    root = mapping(_load(file, json.loads))
    for own in _layers(root, "harnesses") if root else [{}] * bool(_first_variable("HINDSIGHT_SERVER_MODE")):
        url = _value(own, "apiUrl")
        if (_value(own, "serverMode") or _first_variable("HINDSIGHT_SERVER_MODE")) == "daemon":
            url = f"http://127.0.0.1:{count(own.get('apiPort') or _first_variable('HINDSIGHT_API_PORT')) or 9077}"
        paths = [(text(bank), path) for path, bank in mapping(own.get("mapPathToBank")).items()]
        # A bank that several folders share is none's own.
        folders = {bank: path for bank, path in paths if sum(bank == other for other, _ in paths) == 1}
        banks = texts([own.get("bankId"), *(bank for bank, _ in paths)])
        yield Config(*_completed("hindsight", url, _value(own, "apiToken")), banks=tuple(banks), folders=folders)
    if own := mapping(_load(folder / "config", lambda data: tomllib.loads(data.decode("utf-8-sig")))):
        yield Config(_value(own, "api_url") or "http://localhost:8888", _value(own, "api_key"))


def _exomind() -> Iterator[Config]:
    own = mapping(_load(Path.home() / ".exomind" / "config.json", json.loads))
    url, key = _value(own, "base_url"), _value(own, "api_key")
    for row in _dsh_rows("exomind-flywheel"):
        if _value(row, "baseUrl", "apiKey"):
            yield Config(*_completed("exomind", _value(row, "baseUrl") or url, _value(row, "apiKey") or key))
    if url or key:
        yield Config(*_completed("exomind", url, key))


_SOURCES = {
    "honcho": (_honcho, ("HONCHO_URL", "HONCHO_BASE_URL"), ("HONCHO_API_KEY",), "https://api.honcho.dev"),
    "hindsight": (
        _hindsight,
        ("HINDSIGHT_API_URL",),
        ("HINDSIGHT_API_TOKEN", "HINDSIGHT_API_KEY"),
        "https://api.hindsight.vectorize.io",
    ),
    "exomind": (_exomind, ("EXOMIND_BASE_URL",), ("EXOMIND_API_KEY",), "https://youhuale.cn"),
}


def _completed(source: str, url: str, key: str) -> tuple[str, str]:
    """What a file leaves out comes from the variables, unless those are meant for another address."""
    _, url_variables, key_variables, default = _SOURCES[source]
    loose = _first_variable(*url_variables)
    url = url or loose or default
    return url, key or ("" if loose and loose != url else _first_variable(*key_variables))


def _layers(root: Object, section: str) -> list[Object]:
    """The settings as each host has them, DSH first."""
    hosts = mapping(root.get(section))
    others = [own for host, own in hosts.items() if host != "dsh"]
    layers = [mapping(own) for own in (hosts.get("dsh"), None, *others)]
    # Honcho has several spellings for each of these, and a host's own outranks all of the root's.
    hidden = [{name for names in _SPELLINGS if own.keys() & names for name in names} for own in layers]
    return [
        {name: root[name] for name in root.keys() - out} | dict(own) for own, out in zip(layers, hidden, strict=True)
    ]


def _dsh_rows(id_: str) -> Iterator[Object]:
    """A plugin's settings in DSH's patch files, where the last one written counts."""
    root = Dsh().root
    for patch in (root / PATCH_FILE, *sorted(root.glob(f"profiles/*/{PATCH_FILE}"))):
        # The base loader reads DSH's `!!js` expressions as plain text.
        entries = objects(_load(patch, lambda data: yaml.load(data, yaml.BaseLoader)))
        rows = [row for entry in entries for row in (entry, *objects(entry.get("insert"))) if row.get("id") == id_]
        if configs := [mapping(row["config"]) for row in rows if "config" in row]:
            yield configs[-1]


def _load(file: Path, parse: Callable[[bytes], Any]) -> Any:
    if not file.is_file():
        return None
    if file.stat().st_size > limits.CONFIG_BYTES:
        raise Invalid(f"{file} is too large for a config file.")
    try:
        return parse(data) if (data := file.read_bytes()).strip() else None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        # YAML's own message quotes the line, which may hold the key.
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}" if mark else "nested too deep" if isinstance(error, RecursionError) else error
        raise Invalid(f"{file} cannot be read ({cause}). Repair it, or move it aside.") from None


def _value(own: Object, *names: str) -> str:
    """The first of these that is set, or the variable that it stands for."""
    value = next(filter(None, (text(own.get(name)) for name in names)), "")
    named = _VARIABLE.fullmatch(value)
    return _first_variable(named[1] or named[2]) or named[3] or "" if named else value


def _first_variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
