"""Codex keeps MCP servers in `config.toml` and hooks in `hooks.json`."""

import re
import shlex
import sys
from pathlib import Path

from remora.errors import Invalid
from remora.hosts.config_file import Config, ConfigFile, TomlFile, section
from remora.hosts.hooked import HOOK_SECONDS, HookedHost

_WINDOWS = sys.platform == "win32"
_BARE = re.compile(r"[\w:\\/.-]+")
# PowerShell takes typographic quotes for quotes too.
_QUOTE = "['‘’‚‛]"
_WORD = re.compile(rf"'((?:(?!{_QUOTE}).|{_QUOTE}{{2}})*+)'|([^\s&]+)")


class Codex(HookedHost):
    name = "codex"
    title = "Codex"
    program = "codex"
    variable = "CODEX_HOME"
    servers_key = "mcp_servers"
    next_step = "Restart Codex and trust the hooks under /hooks. Until you do, Codex does not run them."

    def __init__(self) -> None:
        super().__init__()
        self.mcp_file = TomlFile(self.root / "config.toml")
        self.hooks_file = ConfigFile(self.root / "hooks.json")

    def history(self) -> Path:
        return self.root / "sessions"

    def handler(self, event: str, command: list[str]) -> Config:
        line = _windows_line(command) if _WINDOWS else shlex.join(command)
        # Remora has its own budgets, and Codex would otherwise cut the brief at 2,500 tokens.
        uncut = {"additionalContextLimit": 0} if event in ("SessionStart", "UserPromptSubmit") else {}
        return {"type": "command", "command": line, "timeout": HOOK_SECONDS} | uncut

    def command_of(self, handler: Config) -> list[str]:
        line = str(handler.get("command"))
        if _WINDOWS:
            return [bare or re.sub(rf"({_QUOTE})\1", r"\1", quoted) for quoted, bare in _WORD.findall(line)]
        try:
            return shlex.split(line)
        except ValueError:
            return []

    def why_hooks_stay_off(self, hooks: Config) -> str | None:
        try:
            config = self.mcp_file.load()
        except Invalid:
            return f"Codex cannot read {self.mcp_file.path}"
        if section(config, "features", dict).get("hooks") is False:
            return f"hooks are turned off under [features] in {self.mcp_file.path}"
        states = section(section(config, "hooks", dict), "state", dict)
        for event in self.events:
            group, index = self.our_places(hooks[event])[0]
            key = f"{self.hooks_file.path.name}:{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}"
            ours = (name for name in states if name.endswith(key) and _same_folder(name.removesuffix(key), self.root))
            state = section(states, next(ours, ""), dict)
            if "trusted_hash" not in state or state.get("enabled") is False:
                return f"Codex does not run the {event} hook until you trust and enable it under /hooks"
        return None


def _same_folder(name: str, folder: Path) -> bool:
    return Path(name).resolve() == folder.resolve()


def _windows_line(command: list[str]) -> str:
    """Codex hands it to PowerShell, or failing that to cmd. Bare words suit both."""
    if all(map(_BARE.fullmatch, command)):
        return " ".join(command)
    return "& " + " ".join("'" + re.sub(_QUOTE, r"\g<0>\g<0>", word) + "'" for word in command)
