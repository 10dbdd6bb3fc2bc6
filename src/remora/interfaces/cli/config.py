"""`remora config`. Editing needs no service, since an invalid file keeps the service from starting."""

import json
import os
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from getpass import getpass
from pathlib import Path

from remora.client import Client
from remora.errors import Invalid, RemoraError
from remora.home import Home


def config(parser: ArgumentParser, words: list[str]) -> int:
    parser.add_argument("--json", action="store_true", help="Print the reply as JSON.")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", help="Without one, every setting is listed.")
    actions.add_parser("get", help="Print one value.").add_argument("name")
    change = actions.add_parser("set", help="Change one value. Leave a key out, and it is asked for.")
    change.add_argument("name")
    change.add_argument("value", nargs="?")
    actions.add_parser("unset", help="Go back to the default.").add_argument("name")
    actions.add_parser("edit", help="Open the file in your editor, and save it only if it is valid.")
    options = parser.parse_args([word for word in words if word != "--json"])
    if options.action == "edit":
        return _edit(Home())
    try:
        if options.action in ("set", "unset"):
            value = None if options.action == "unset" else _ask() if options.value is None else options.value
            text, data = Client().rendered("set_config", values={options.name: value})
        else:
            text, data = Client().rendered("show_config", workspace=Path.cwd())
    except RemoraError as error:
        if "config.toml" in str(error):
            raise RemoraError(f"{error}\n`remora config edit` opens it.", code=error.code) from None
        raise
    if options.action == "get" and not data["problem"]:
        if not (data := next((each for each in data["settings"] if each["name"] == options.name), {})):
            raise Invalid(f"There is no setting named {options.name}. `remora config` lists them.")
        value = "hidden" if data["secret"] and data["source"] != "default" else data["value"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    print(json.dumps(data, ensure_ascii=False, indent=2) if "--json" in words else text)
    return int(bool(data.get("problem")))


def _ask() -> str:
    value = getpass("Value: ") if sys.stdin.isatty() else sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not value:
        raise Invalid("No value was given. `remora config unset NAME` removes one.")
    return value


def _agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _edit(home: Home) -> int:
    from remora.settings import load_settings, parse_settings, replace_config

    home.create()
    original = home.config.read_bytes() if home.config.exists() else b""
    draft = home.root / f"config.{os.getpid()}.toml"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    command = [word.strip('"') for word in shlex.split(editor, posix=os.name != "nt")]
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(original)
        while True:
            subprocess.run([*command, str(draft)], check=False)
            try:
                parse_settings(text := draft.read_text(encoding="utf-8-sig"))
                break
            except (Invalid, UnicodeDecodeError) as error:
                problem = error if isinstance(error, Invalid) else "the file is not UTF-8"
                if not _agrees(f"Not saved: {problem}\nEdit it again?"):
                    return 1
        if draft.read_bytes() == original:
            print("No setting changed.")
            return 0
    finally:
        draft.unlink()
    try:
        load_settings(home)
    except Invalid:
        if not _agrees("The present file is invalid. Overwrite it?"):
            return 1
    replace_config(home, text)
    print(f"Saved. The old file is {home.config_backup}." if original else "Saved.")
    return 0
