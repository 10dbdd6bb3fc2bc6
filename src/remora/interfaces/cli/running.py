"""Runs one command line: its help, a local command, or an operation."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

from remora.interfaces.cli.commands import Commands
from remora.interfaces.cli.derived import print_json, run_operation
from remora.interfaces.cli.local import LOCAL, STREAMING
from remora.interfaces.cli.overview import listing, no_such_command, overview

_LEADING = {"help": "--help", "-h": "--help", "--help": "--help", "--json": "--json"}


def run(words: list[str]) -> int:
    commands = Commands()
    if not (understood := understand(commands, words)):
        return 0
    name, options = understood
    data = _run_local(name, options) if name in LOCAL else run_operation(commands.operations[name], options)
    return 0 if data.get("ok", True) else 1


def understand(commands: Commands, words: list[str]) -> tuple[str, Namespace] | None:
    """The command and its options, or nothing if help was printed in its place."""
    flags = []
    while words and words[0] in _LEADING:
        flags.append(_LEADING[words[0]])
        words = words[1:]
    if not (name := commands.named_by(words)):
        _list(commands, words, "--json" in [*flags, *words])
        return None
    rest, parser = [*flags, *words[len(name.split()) :]], commands.parser(name)
    if {"-h", "--help"} & set(rest[: rest.index("--")] if "--" in rest else rest):
        parser.print_help()
        if family := commands.under(name):
            print(f"\ncommands under it:\n{listing(family)}")
        return None
    if words[1:] and not words[1].startswith("-") and not parser.arguments() and commands.under(name):
        raise no_such_command(commands, words)
    return name, parser.read(rest)


def _list(commands: Commands, words: list[str], as_json: bool) -> None:
    asked = [word for word in words if word not in _LEADING]
    family = commands.under(asked[0]) if asked else {}
    if len(asked) > bool(family):
        raise no_such_command(commands, asked)
    if as_json:
        print_json({"commands": family or commands.summaries})
    else:
        print(f"usage: remora {asked[0]} COMMAND [options]\n\n{listing(family)}" if asked else overview(commands))


def _run_local(name: str, options: Namespace) -> dict[str, Any]:
    module, _, function = LOCAL[name].target.partition(":")
    command = getattr(import_module(f"remora.interfaces.{module}"), function)
    if name in STREAMING or not options.json:
        return command(options) or {}
    # Questions and progress are still for the person.
    with redirect_stdout(sys.stderr):
        data: dict[str, Any] = command(options)
    print_json(data)
    return data
