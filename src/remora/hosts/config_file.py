"""A host's JSON or TOML configuration, changed without disturbing the rest of it."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from remora.errors import Invalid
from remora.files import write_atomic
from remora.hosts import json_text, toml_text

_BOM = "\ufeff"

Config = dict[str, Any]


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> Config:
        return self._parse(self._text())

    @contextmanager
    def editing(self) -> Iterator[Config]:
        """Saves what the block changes. A file with nothing left in it is removed."""
        text = self._text()
        config = self._parse(text)
        yield config
        if config == self._parse(text):
            return
        body = self._dump(text.removeprefix(_BOM), config)
        if body.strip() in ("", "{}") and not self.path.is_symlink():
            self.path.unlink()
        else:
            write_atomic(self.path, _BOM * text.startswith(_BOM) + body)

    def _text(self) -> str:
        try:
            return self.path.read_bytes().decode("utf-8")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise Invalid("it is not UTF-8") from None

    def _parse(self, text: str) -> Config:
        try:
            config = self._loads(text.removeprefix(_BOM))
        except (ValueError, RecursionError) as error:
            raise Invalid(f"it is not valid {self.path.suffix[1:].upper()} ({error})") from None
        if not isinstance(config, dict):
            raise Invalid("it does not hold an object")
        return config

    def _loads(self, text: str) -> Any:
        return json.loads(text) if text.strip() else {}

    def _dump(self, text: str, config: Config) -> str:
        return json_text.rewritten(text if text.strip() else "{}\n", config)


class TomlFile(ConfigFile):
    def _loads(self, text: str) -> Any:
        return tomllib.loads(text)

    def _dump(self, text: str, config: Config) -> str:
        return toml_text.rewritten(text, config)


def section(config: Config, name: str, kind: type[Any]) -> Any:
    """The value under `name`, or a new empty one that is not yet in `config`."""
    value = config.get(name, kind())
    if not isinstance(value, kind):
        raise Invalid(f"`{name}` is not {'a list' if kind is list else 'a table of names and values'}")
    return value


def set_section(config: Config, name: str, value: Any) -> None:
    if value:
        config[name] = value
    else:
        config.pop(name, None)
