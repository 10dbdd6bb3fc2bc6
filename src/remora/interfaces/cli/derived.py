"""A command for each operation that declares one, with options made from its request."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from remora.client import Client
from remora.errors import Invalid, RemoraError
from remora.home import Home
from remora.interfaces.catalog import read_catalog
from remora.interfaces.cli.progress import showing_progress

_TYPES = {"integer": int, "number": float}
# Set by hosts. They work here too, but would crowd the help.
_UNLISTED = ("agent", "zone")
# As the last argument, these take the rest of the words without quotes.
_PHRASES = ("query", "text", "keywords")
# These are needed most when the service cannot open the database.
_RESCUES = ("list_snapshots", "restore_snapshot")


def run_operation(words: list[str], local: Mapping[str, str]) -> int:
    home = Home()
    commands = {each["command"]: each for each in read_catalog(home)["operations"] if each["command"]}
    length = next((length for length in (2, 1) if " ".join(words[:length]) in commands), None)
    if length is None:
        return _overview(words, {**local, **{name: each["summary"] for name, each in sorted(commands.items())}})
    operation = commands[" ".join(words[:length])]
    fields = vars(parser_for(operation).parse_args(words[length:]))
    as_json = fields.pop("json", False)
    for name, field in operation["schema"]["properties"].items():
        if field.get("format") == "password" and not isinstance(fields.get(name), str):
            wanted = name in operation["schema"]["required"] or fields.get(name)
            fields[name] = ask_secret(name, field) if wanted else None
        elif _is_phrase(operation, name):
            fields[name] = " ".join(fields[name]) if fields.get(name) else None
    text, data = _call(home, operation["name"], fields)
    print(json.dumps(data, ensure_ascii=False, indent=2) if as_json else printable(text))
    return 0 if data.get("ok", True) else 1


def _call(home: Home, name: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    client = Client(home)
    try:
        with showing_progress(client):
            return client.rendered(name, **fields)
    except RemoraError as error:
        if name not in _RESCUES or error.status < 500:
            raise
        from remora.interfaces.cli.rescue import without_service

        reply = without_service(home, name, fields, error)
        return reply.render(), reply.model_dump(mode="json")


def ask_secret(name: str, field: Mapping[str, Any]) -> str:
    """Unlike an option, this is seen neither by other programs nor by the shell's history."""
    if not sys.stdin.isatty():
        if not (line := sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")):
            raise Invalid(f"Type the {name} at a terminal, or give it as a line on standard input.")
        return line
    from getpass import getpass

    try:
        secret = getpass(f"{field['description']}: ")
        if field.get("confirm") and getpass("Once more: ") != secret:
            raise Invalid("The two differ, so nothing was changed.")
    except EOFError:
        raise Invalid(f"No {name} was given.") from None
    return secret


def _is_phrase(operation: Mapping[str, Any], name: str) -> bool:
    is_text = operation["schema"]["properties"][name].get("type") == "string"
    return name in _PHRASES and name in operation["arguments"][-1:] and is_text


def parser_for(operation: Mapping[str, Any]) -> ArgumentParser:
    parser = ArgumentParser(
        f"remora {operation['command']}", description=operation["summary"], argument_default=SUPPRESS
    )
    fields, required = operation["schema"]["properties"], operation["schema"]["required"]
    for name in operation["arguments"]:
        options = _options(fields[name])
        many = options.pop("action", None) == "append" or _is_phrase(operation, name)
        if name in required:
            parser.add_argument(name, **options, nargs="+" if many else None)
        else:
            parser.add_argument(name, **options, nargs="*" if many else "?", default=None)
    # What is particular to the command comes before what every command has.
    secrets = {name for name in fields if fields[name].get("format") == "password"}
    optional = [name for name in fields if name not in operation["arguments"] and name not in secrets & set(required)]
    for name in sorted(optional, key=lambda name: name in ("workspace", "project", "session")):
        options = _options(fields[name])
        if name == "workspace":
            options |= {"default": str(Path.cwd()), "help": "The folder whose project is meant; this one by default."}
        elif name in required:
            options["required"] = True
        elif name in secrets:
            options = {"action": "store_true", "help": f"{options['help']}. It is asked for, or read from the input."}
        if name in _UNLISTED:
            options["help"] = SUPPRESS
        parser.add_argument(f"--{name.replace('_', '-')}", **options)
    for name in (name for name in secrets if fields[name].get("x-option")):
        parser.add_argument(f"--{name}", help="For scripts; other programs can see it. Left out, it is asked for.")
    parser.add_argument("--json", action="store_true", help="Print the reply as JSON.")
    return parser


def _options(field: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"help": field.get("description", "").replace("%", "%%")}
    if field.get("type") == "boolean":
        return options | {"action": "store_true" if field.get("default") is False else BooleanOptionalAction}
    if field.get("type") == "array":
        options["action"] = "append"
        field = field["items"]
    if "enum" in field:
        options["choices"] = field["enum"]
    return options | {"type": absolute if field.get("format") == "path" else _TYPES.get(field.get("type", ""), str)}


def absolute(path: str) -> str:
    # Another platform's absolute path can name a workspace that came with an archive.
    return path if path.startswith("/") or path[1:3] in (":\\", ":/") else str(Path(path).expanduser().resolve())


def printable(text: str) -> str:
    """Remembered text must not send escape sequences to the terminal."""
    controls = {*range(0x20), *range(0x7F, 0xA0)} - {ord("\n"), ord("\t")}
    return text.translate(dict.fromkeys(controls))


def _overview(words: list[str], summaries: Mapping[str, str]) -> int:
    asked = [word for word in words if word not in ("-h", "--help", "help")]
    group = {name: summary for name, summary in summaries.items() if asked and name.split()[0] == asked[0]}
    unknown = len(asked) > bool(group)
    if unknown:
        from difflib import get_close_matches

        near = get_close_matches(" ".join(asked[: 1 + bool(group)]), summaries, 1)
        hint = f"Did you mean `remora {near[0]}`?" if near else "`remora --help` lists them."
        print(f"remora: there is no command {' '.join(asked[: 1 + bool(group)])!r}. {hint}", file=sys.stderr)
        return 2
    listed = group or summaries
    width = max(map(len, listed))
    print("usage: remora COMMAND [--help]\n")
    print("\n".join(f"  {name:{width}}  {summary.splitlines()[0]}" for name, summary in listed.items()))
    return 0
