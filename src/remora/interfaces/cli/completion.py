"""Tab completion. The shell runs `remora` again with argcomplete's variables set; no other run imports this."""

from argparse import ArgumentParser, Namespace
from typing import Any

import argcomplete
from argcomplete.shell_integration import shellcode

from remora.interfaces.cli.commands import Commands

_HOW = {
    "bash": 'Put this in ~/.bashrc: eval "$(remora completion bash)"',
    "zsh": 'Put this in ~/.zshrc, after compinit: eval "$(remora completion zsh)"',
    "fish": "Put this in ~/.config/fish/config.fish: remora completion fish | source",
    "powershell": "Put this in $PROFILE: remora completion powershell | Out-String | Invoke-Expression",
}


def script(options: Namespace) -> dict[str, Any]:
    text = f"# {_HOW[options.shell]}\n{shellcode(['remora'], shell=options.shell)}"
    print(text)
    return {"shell": options.shell, "script": text}


def complete() -> None:
    """Answers the shell, and ends the process."""
    commands, root = Commands(), ArgumentParser("remora")
    root.add_argument("--version", action="store_true", help="Name the release.")
    first_words = root.add_subparsers()

    def add(words: Any, name: str) -> Any:
        own = commands.parser(name) if name in commands.summaries else None
        # The argument of `job ID` would swallow the word in `job list`.
        parents = [own] if own and not (own.arguments() and commands.under(name)) else []
        summary = commands.summaries.get(name) or ", ".join(each.split()[1] for each in commands.under(name))
        return words.add_parser(name.split()[-1], parents=parents, add_help=not parents, help=summary)

    for word in sorted({name.split()[0] for name in commands.summaries}):
        parser = add(first_words, word)
        if family := commands.under(word):
            second_words = parser.add_subparsers()
            for name in family:
                add(second_words, name)
    argcomplete.autocomplete(root, always_complete_options=False)
