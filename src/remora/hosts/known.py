"""The hosts that Remora can be set up in."""

from remora.hosts.claude_code import ClaudeCode
from remora.hosts.codex import Codex
from remora.hosts.dsh.install import Dsh
from remora.hosts.host import Host


def known_hosts() -> list[Host]:
    return [Dsh(), ClaudeCode(), Codex()]
