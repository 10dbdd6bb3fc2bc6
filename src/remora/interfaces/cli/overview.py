"""Help for the program and for a family of commands, and the answer to a command that does not exist."""

from collections.abc import Mapping
from textwrap import fill

from remora.errors import Usage
from remora.interfaces.cli.commands import Commands
from remora.interfaces.cli.parsing import nearest

_FIRST = {
    "setup": "Connect Remora to the agents on this machine",
    "search WORDS": "Look in this folder's memory",
    "store TEXT": "Remember a fact; with --supersedes ID, correct one",
    "forget ID": "Hide something; with --purge, remove it from disk",
    "ui": "See and correct memory in a browser",
    "doctor": "Check that everything works",
}
_GROUPS = {
    "Find": "search ask read sessions media documents why brief",
    "Keep": "store fact rule task topic page entity",
    "Look after": "review recalled tidy quiz forget forgotten unforget",
    "Control": "ui config switch project lock unlock",
    "In and out": "import export snapshot audit move",
    "Models": "model extract dream usage",
    "Teams": "login logout link upload outbox share unshare sharing grant members person token",
    "Install": "setup uninstall demo completion",
    "Service": "status doctor job log start stop serve worker mcp hook",
}
# What people try before they know the command.
_MEANT = {
    "search": "find recall query",
    "store": "remember add save",
    "store TEXT --supersedes ID": "correct edit update",
    "forget": "delete remove rm purge",
    "fact list": "list ls",
    "read": "show",
    "setup": "install init",
    "ui": "panel open web",
    "snapshot": "backup restore",
    "config": "settings",
    "--version": "version",
}
_WIDTH = 79


def grouped(commands: Commands) -> dict[str, list[str]]:
    """The commands' first words, under their headings."""
    groups = {title: words.split() for title, words in _GROUPS.items()}
    placed = {word for words in groups.values() for word in words}
    others = sorted({name.split()[0] for name in commands.summaries} - placed)
    return groups | ({"Other": others} if others else {})


def overview(commands: Commands) -> str:
    indent = " " * (max(map(len, _FIRST)) + 4)
    groups = [
        fill(", ".join(words), _WIDTH, initial_indent=f"  {title}".ljust(len(indent)), subsequent_indent=indent)
        for title, words in grouped(commands).items()
    ]
    return "\n".join(
        [
            "usage: remora COMMAND [options]\n\nLong-term memory for coding agents.\n\nTo begin with:",
            listing(_FIRST),
            "\nAll commands:",
            *groups,
            "\n`remora COMMAND --help` explains one, and lists those under it.",
            "Each takes --json. `remora --version` names the release.",
        ]
    )


def listing(summaries: Mapping[str, str]) -> str:
    width = max(map(len, summaries))
    return "\n".join(
        fill(summary, _WIDTH, initial_indent=f"  {name:{width}}  ", subsequent_indent=" " * (width + 4))
        for name, summary in summaries.items()
    )


def no_such_command(commands: Commands, words: list[str]) -> Usage:
    if family := commands.under(words[0]):
        asked, lister = " ".join(words[:2]), f"remora {words[0]} --help"
        action = nearest(words[1], [name.split()[1] for name in family])
        near = action and f"{words[0]} {action}"
    else:
        asked, lister = words[0], "remora --help"
        meant = next((command for command, tries in _MEANT.items() if asked in tries.split()), None)
        near = meant or nearest(asked, {name.split()[0] for name in commands.summaries})
    hint = f"Did you mean `remora {near}`?" if near else f"`{lister}` lists them."
    return Usage(f"There is no command {asked!r}. {hint}")
