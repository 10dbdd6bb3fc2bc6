"""The parser that every command shares: short help, and errors that say what to do next."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

from remora.errors import Usage


class Parser(ArgumentParser):
    def __init__(self, command: str, summary: str, **options: Any) -> None:
        # An abbreviation would stop working when an option is added, and `--pur` should not purge.
        super().__init__(f"remora {command}", description=summary, allow_abbrev=False, add_help=False, **options)
        self.common = self.add_argument_group("common options")

    def finish(self, json_help: str = "Print the reply as JSON.") -> "Parser":
        self.common.add_argument("--json", action="store_true", default=False, help=json_help)
        self.common.add_argument("-h", "--help", action="help", default=SUPPRESS, help="Show this help.")
        self.usage = " ".join([self.prog, *self.arguments(), "[options]"])
        return self

    def arguments(self) -> list[str]:
        """What the command needs besides its options, as the usage line shows it."""
        forms = {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}
        shown = []
        for action in self._actions:
            name = "|".join(action.choices) if action.choices else action.dest.upper()
            if not action.option_strings:
                shown.append(forms[action.nargs].format(name))  # type: ignore[index]
            elif action.required:
                shown.append(f"{action.option_strings[0]} {name}")
        return shown

    def options(self) -> list[str]:
        return [name for action in self._actions if action.help != SUPPRESS for name in action.option_strings]

    def read(self, words: list[str]) -> Namespace:
        options, left = self.parse_known_args(words)
        # What follows an unknown option may be a secret, so only the option is named.
        if unknown := next((word.partition("=")[0] for word in left if word.startswith("--")), None):
            near = nearest(unknown, self.options())
            self.error(f"unrecognized option {unknown}" + (f". Did you mean {near}?" if near else ""))
        if left:
            self.error("too many arguments. Put quotes around a text that has spaces")
        return options

    def error(self, message: str) -> NoReturn:
        missing = message.partition("the following arguments are required: ")[2].split(", ")
        wanted = [f"  {each.dest.upper()}: {each.help}" for each in self._actions if each.dest in missing]
        first = message[0].upper() + message[1:] + "." * (not message.endswith("?"))
        raise Usage("\n".join([first, *wanted, f"Usage: {self.usage}", f"`{self.prog} --help` says more."]))


def nearest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    # Any looser, and `correct` would be answered with `forget`.
    return next(iter(get_close_matches(word, list(known), 1, cutoff=0.7)), None)


def absolute(path: str) -> str:
    # Another platform's absolute path can name a workspace that came with an archive.
    return path if path.startswith("/") or path[1:3] in (":\\", ":/") else str(Path(path).expanduser().resolve())
