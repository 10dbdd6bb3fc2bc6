"""A command for each operation that declares one, with options made from its request."""

import json
import re
import sys
from argparse import SUPPRESS, BooleanOptionalAction, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from remora.client import Client
from remora.errors import Invalid, RemoraError
from remora.home import Home
from remora.interfaces.cli.parsing import Parser, absolute
from remora.interfaces.cli.progress import showing_progress

_TYPES = {"integer": int, "number": float}
# Set by hosts. They work here too, but would crowd the help.
_UNLISTED = ("agent", "zone")
# As the last argument, these take the rest of the words without quotes.
_PHRASES = ("query", "text", "keywords")
_COMMON = ("workspace", "project", "session")
# These are needed most when the service cannot open the database.
_RESCUES = ("list_snapshots", "restore_snapshot")


def run_operation(operation: Mapping[str, Any], options: Namespace) -> dict[str, Any]:
    fields = dict(vars(options))
    as_json = fields.pop("json")
    for name, field in operation["schema"]["properties"].items():
        if field.get("format") == "password" and not isinstance(fields.get(name), str):
            wanted = name in operation["schema"]["required"] or fields.get(name)
            fields[name] = ask_secret(name, field) if wanted else None
        elif _is_phrase(operation, name):
            fields[name] = " ".join(fields[name]) if fields.get(name) else None
    try:
        text, data = _call(Home(), operation["name"], fields)
    except RemoraError as error:
        raise RemoraError(_for_a_terminal(error, operation), code=error.code, status=error.status) from None
    if as_json:
        print_json(data)
    else:
        if operation["name"] == "doctor":
            from remora.interfaces.chinese import for_this_terminal

            text = for_this_terminal(text)
        print(printable(text), flush=True)
        # The usual reason is that the person is not where the conversations were.
        if "all_projects" in operation["schema"]["properties"] and _found_nothing_here(fields, data):
            where = printable(fields["workspace"])
            print(f"That is in the project of {where}. --all-projects looks everywhere.", file=sys.stderr)
    return data


def print_json(data: Mapping[str, Any]) -> None:
    print(json.dumps(data, ensure_ascii=False, indent=2))


def _found_nothing_here(fields: Mapping[str, Any], data: Mapping[str, Any]) -> bool:
    lists = [value for value in data.values() if isinstance(value, list)]
    return bool(lists) and not any(lists) and not fields.get("all_projects") and not fields.get("project")


def _for_a_terminal(error: RemoraError, operation: Mapping[str, Any]) -> str:
    """The service's message names fields, and cannot know which commands the caller has."""

    def as_typed(found: re.Match[str]) -> str:
        if (name := found[1]) not in operation["schema"]["properties"]:
            return name
        return name.upper() if name in operation["arguments"] else _option(name)

    message = re.sub(r"(?:^|(?<=; ))(\w+)(?=(?:\.\d+)?: )", as_typed, str(error))
    if "`remora " in message:
        return message
    if error.code == "not_found" and "id" in operation["arguments"]:
        return f"{message}\nIds are in the output of `remora search` and of the lists, run in their project's folder."
    return f"{message}\n`remora {operation['command']} --help` says more." if error.code == "invalid" else message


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


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def parser_for(operation: Mapping[str, Any]) -> Parser:
    parser = Parser(operation["command"], operation["summary"], argument_default=SUPPRESS)
    fields, required = operation["schema"]["properties"], operation["schema"]["required"]
    for name in operation["arguments"]:
        options = _options(fields[name])
        many = options.pop("action", None) == "append" or _is_phrase(operation, name)
        if name in required:
            parser.add_argument(name, **options, nargs="+" if many else None)
        else:
            parser.add_argument(name, **options, nargs="*" if many else "?", default=None)
    secrets = {name for name in fields if fields[name].get("format") == "password"}
    optional = [name for name in fields if name not in operation["arguments"] and name not in secrets & set(required)]
    for name in optional:
        options = _options(fields[name])
        if name == "workspace":
            options |= {"default": str(Path.cwd()), "help": "The folder whose project is meant; this one by default."}
            options["metavar"] = "FOLDER"
        elif name in required:
            options["required"] = True
        elif name in secrets:
            options = {"action": "store_true", "help": f"{options['help']}. It is asked for, or read from the input."}
        if name in _UNLISTED:
            options["help"] = SUPPRESS
        (parser.common if name in _COMMON and "workspace" in fields else parser).add_argument(_option(name), **options)
    for name in (name for name in secrets if fields[name].get("x-option")):
        parser.add_argument(f"--{name}", help="For scripts; other programs can see it. Left out, it is asked for.")
    return parser.finish()


def _options(field: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"help": field.get("description", "").replace("%", "%%")}
    if field.get("type") == "boolean":
        return options | {"action": "store_true" if field.get("default") is False else BooleanOptionalAction}
    if field.get("type") == "array":
        options["action"] = "append"
        options["help"] += " Can be repeated." * ("repeated" not in options["help"])
        field = field["items"]
    if "enum" in field:
        options["choices"] = field["enum"]
    return options | {"type": absolute if field.get("format") == "path" else _TYPES.get(field.get("type", ""), str)}


def printable(text: str) -> str:
    """Remembered text must not send escape sequences to the terminal."""
    controls = {*range(0x20), *range(0x7F, 0xA0)} - {ord("\n"), ord("\t")}
    return text.translate(dict.fromkeys(controls))
