"""Changing a TOML text so that its comments and its other entries stay as they are."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from remora.errors import Invalid


def rewritten(text: str, new: dict[str, Any]) -> str:
    """A text that parses to `new`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    for draft in _drafts(text.replace(newline, "\n"), tomllib.loads(text), new):
        with suppress(ValueError):
            if tomllib.loads(draft) == new:
                return draft.replace("\n", newline)
    raise Invalid("it is laid out in a way that cannot be changed safely")


def _drafts(text: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    import tomlkit

    # tomlkit counts a comment as part of the table above it, so whole tables are added and removed as text.
    for name in old.keys() | new.keys():
        before, after = old.get(name, {}), new.get(name, {})
        if isinstance(before, dict) and isinstance(after, dict):
            for key in after.keys() - before.keys():
                yield text + "\n" * bool(text) + tomlkit.dumps({name: {key: after[key]}})
            for key in before.keys() - after.keys():
                table = rf"\[{re.escape(name)}\.{re.escape(key)}(?:\..*)?\].*(?:\n[^\[#\n].*)*\n?"
                yield re.sub(rf"\n{table}\Z|(?:\A|(?<=\n)\n?){table}", "", text)
    document = tomlkit.parse(text)
    _update(document, old, new)
    yield tomlkit.dumps(document)


def _update(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update(table[key], old[key], value)
        elif value != old.get(key):
            table[key] = value
