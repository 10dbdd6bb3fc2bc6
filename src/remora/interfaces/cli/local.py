"""The commands that run in this process. Their options are declared here, so that help imports none of them."""

from argparse import SUPPRESS
from collections.abc import Mapping
from typing import Any, NamedTuple

from remora.interfaces.cli.parsing import Parser, absolute


class Local(NamedTuple):
    target: str
    """`module:function` under `remora.interfaces`. It takes the options, prints for a person, and returns the data."""
    summary: str
    options: Mapping[str, Mapping[str, Any]] = {}
    json_help: str = "Print the result as JSON."

    def parser(self, command: str) -> Parser:
        parser = Parser(command, self.summary)
        for names, details in self.options.items():
            parser.add_argument(*names.split(), **details)
        return parser.finish(self.json_help)


def _flag(text: str) -> dict[str, Any]:
    return {"action": "store_true", "help": text}


def _optional(text: str) -> dict[str, Any]:
    return {"nargs": "?", "help": text}


def _banks(unit: str) -> dict[str, Any]:
    return {"--bank": {"action": "append", "metavar": "NAME", "help": f"Only this {unit}. Can be repeated."}}


_SERVER = {
    "url": _optional("Its API's address; the configured one by default."),
    "--key": _flag("Ask for its key, or read that from the input."),
}
_IMPORTING = {
    "--dry-run": _flag("Only say what would come over."),
    "--workspace": {"type": absolute, "metavar": "FOLDER", "help": "Put it all into this folder's project."},
    "--project": {"help": "Put it all into this project; `user` is seen in every project."},
}
_SETTING = {"name": {"help": "A setting's name. `remora config` lists them."}}
_HOME = {"--home": {"metavar": "FOLDER", "help": "In place of REMORA_HOME, which hosts may withhold."}}
_LOGS_JSON = "Log as JSON lines, as the setting json_logs does."
_SPEAKS_JSON = "Changes nothing: this command always speaks JSON."

LOCAL = {
    "setup": Local(
        "cli.setup:setup",
        "Connect Remora to the agents on this machine.",
        {"-y --yes": _flag("Download the model and index history without asking.")},
    ),
    "uninstall": Local("cli.setup:uninstall", "Disconnect Remora from the agents. The memory stays."),
    "demo": Local("cli.demo:demo", "Show what Remora does, in a throwaway home."),
    "completion": Local(
        "cli.completion:script",
        "Print the script that makes Tab complete commands and options. Its first line says where it goes.",
        {"shell": {"choices": ("bash", "zsh", "fish", "powershell"), "help": "Your shell."}},
    ),
    "quiz": Local(
        "cli.quiz:quiz",
        "Go through the facts and entities that are due for a refresher.",
        {
            "--limit": {"type": int, "help": "The most items; 12 by default."},
            "--project": {"help": "A project's name, alias or id, in place of this folder's."},
        },
    ),
    "import honcho": Local(
        "cli.migrate:honcho", "Bring over the memory in a Honcho server.", _SERVER | _banks("workspace") | _IMPORTING
    ),
    "import hindsight": Local(
        "cli.migrate:hindsight", "Bring over the memory in a Hindsight server.", _SERVER | _banks("bank") | _IMPORTING
    ),
    "import exomind": Local(
        "cli.migrate:exomind", "Bring over the memory in an ExoMind account.", _SERVER | _IMPORTING
    ),
    "import cognition": Local(
        "cli.migrate:cognition",
        "Bring over the memory in dsh-cognition-engine's folder.",
        {"path": _optional("Its folder or one file; the usual one by default.") | {"type": absolute}} | _IMPORTING,
    ),
    "ui": Local("cli.service:ui", "Open the panel in a browser.", {"--no-open": _flag("Only print the link.")}),
    "config": Local("cli.config:show", "List every setting, with its value and its source."),
    "config get": Local("cli.config:get", "Print one setting's value.", _SETTING),
    "config set": Local(
        "cli.config:change",
        "Change one setting.",
        _SETTING | {"value": _optional("Left out, it is asked for, which keeps a key out of the shell's history.")},
    ),
    "config unset": Local("cli.config:unset", "Take one setting back to its default.", _SETTING),
    "config edit": Local("cli.config:edit", "Open the settings in your editor, and save them only if they are valid."),
    "move": Local(
        "cli.moving:move",
        "Move this home's memory into an empty PostgreSQL database.",
        {
            "url": _optional("postgresql://user:password@host/database. Left out, it is asked for."),
            "--switch": _flag("Also set database_url, before the service can restart."),
        },
    ),
    "serve": Local(
        "cli.service:serve", "Run the service in the foreground.", {"--on-demand": _flag(SUPPRESS)}, _LOGS_JSON
    ),
    "worker": Local("cli.service:worker", "Run only the background jobs of a shared database.", {}, _LOGS_JSON),
    "start": Local("cli.service:start", "Start the service in the background."),
    "stop": Local("cli.service:stop", "Stop the service."),
    "mcp": Local(
        "mcp.stdio:mcp",
        "Serve the agent tools over MCP on standard input and output.",
        {"--workspace": {"metavar": "FOLDER", "help": "The project's folder, for a client that does not tell it."}}
        | _HOME,
        _SPEAKS_JSON,
    ),
    # Declared for its help. `main` runs it without a parser.
    "hook": Local(
        "hooks.command:hook",
        "Answer a hook of Claude Code or Codex, whose event is on standard input. Setup wires this.",
        {"host": {"choices": ("claude-code", "codex"), "help": "The agent that calls."}} | _HOME,
        _SPEAKS_JSON,
    ),
}

# Their standard output is a protocol's or a log's, so `--json` must leave it alone.
STREAMING = ("serve", "worker", "mcp")
