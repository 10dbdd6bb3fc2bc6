"""Claude Code keeps user-wide MCP servers in `.claude.json` and hooks in `settings.json`."""

from pathlib import Path

from remora.hosts.config_file import Config, ConfigFile
from remora.hosts.hooked import HOOK_SECONDS, SERVER, HookedHost, words_of


class ClaudeCode(HookedHost):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    variable = "CLAUDE_CONFIG_DIR"
    servers_key = "mcpServers"
    # Its MCP calls do not say which conversation they come from. This hook does.
    events = HookedHost.events | {"PreToolUse": f"mcp__{SERVER}__.*"}
    next_step = "Restart Claude Code if it is running."

    def __init__(self) -> None:
        super().__init__()
        self.mcp_file = ConfigFile((self.root if self.named else self.root.parent) / ".claude.json")
        self.hooks_file = ConfigFile(self.root / "settings.json")

    def history(self) -> Path:
        return self.root / "projects"

    def handler(self, event: str, command: list[str]) -> Config:
        # With `args` no shell is involved, so any path works on any system.
        return {"type": "command", "command": command[0], "args": command[1:], "timeout": HOOK_SECONDS}

    def command_of(self, handler: Config) -> list[str]:
        return words_of(handler)

    def why_hooks_stay_off(self, hooks: Config) -> str | None:
        if self.hooks_file.load().get("disableAllHooks"):
            return f"`disableAllHooks` is set in {self.hooks_file.path}"
        return None
