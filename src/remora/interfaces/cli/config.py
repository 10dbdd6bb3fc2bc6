"""`remora config`. Editing needs no service, since an invalid file keeps the service from starting."""

import json
import os
import shlex
import subprocess
import sys
from argparse import Namespace
from getpass import getpass
from pathlib import Path
from typing import Any

from remora.client import Client
from remora.errors import Invalid, RemoraError
from remora.home import Home


def show(_: Namespace) -> dict[str, Any]:
    return _printed(*_call("show_config", workspace=Path.cwd()))


def get(options: Namespace) -> dict[str, Any]:
    text, data = _call("show_config", workspace=Path.cwd())
    if not data["problem"]:
        if not (data := next((each for each in data["settings"] if each["name"] == options.name), {})):
            raise Invalid(f"There is no setting named {options.name}. `remora config` lists them.")
        value = "hidden" if data["secret"] and data["source"] != "default" else data["value"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _printed(text, data)


def change(options: Namespace) -> dict[str, Any]:
    return _printed(*_call("set_config", values={options.name: _ask() if options.value is None else options.value}))


def unset(options: Namespace) -> dict[str, Any]:
    return _printed(*_call("set_config", values={options.name: None}))


def _call(operation: str, **fields: Any) -> tuple[str, dict[str, Any]]:
    try:
        return Client().rendered(operation, **fields)
    except RemoraError as error:
        if "config.toml" in str(error):
            raise RemoraError(f"{error}\n`remora config edit` opens it.", code=error.code) from None
        raise


def _printed(text: str, data: dict[str, Any]) -> dict[str, Any]:
    print(text)
    return data | {"ok": not data.get("problem")}


def _ask() -> str:
    value = getpass("Value: ") if sys.stdin.isatty() else sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not value:
        raise Invalid("No value was given. `remora config unset NAME` removes one.")
    return value


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def edit(_: Namespace) -> dict[str, Any]:
    from remora.settings import load_settings, parse_settings, replace_config

    home = Home()
    home.create()
    original = home.config.read_bytes() if home.config.exists() else b""
    draft = home.root / f"config.{os.getpid()}.toml"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    command = [word.strip('"') for word in shlex.split(editor, posix=os.name != "nt")]
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(original)
        while True:
            try:
                subprocess.run([*command, str(draft)], check=False)
            except FileNotFoundError:
                raise Invalid(f"There is no editor {command[0]}. Set EDITOR, or use `remora config set`.") from None
            try:
                parse_settings(text := draft.read_text(encoding="utf-8-sig"))
                break
            except (Invalid, UnicodeDecodeError) as error:
                problem = error if isinstance(error, Invalid) else "the file is not UTF-8"
                if not _agrees(f"Not saved: {problem}\nEdit it again?"):
                    return {"ok": False, "saved": False}
        if draft.read_bytes() == original:
            print("No setting changed.")
            return {"ok": True, "saved": False}
    finally:
        draft.unlink()
    try:
        load_settings(home)
    except Invalid:
        if not _agrees("The present file is invalid. Overwrite it?"):
            return {"ok": False, "saved": False}
    replace_config(home, text)
    print(f"Saved. The old file is {home.config_backup}." if original else "Saved.")
    return {"ok": True, "saved": True}
