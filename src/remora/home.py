"""Where Remora keeps its state. Clients import this, so it stays light."""

import os
import sys
from pathlib import Path


class Home:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or os.environ.get("REMORA_HOME") or "~/.remora").expanduser().absolute()
        self.config = self.root / "config.toml"
        self.config_backup = self.root / "config.toml.bak"
        self.database = self.root / "remora.db"
        self.index = self.root / "index"
        self.snapshots = self.root / "snapshots"
        self.log = self.root / "logs" / "remora.log"
        self.lock = self.root / "service.lock"
        self.owner_address = self.root / "service.json"
        self.agent_address = self.root / "agent.json"
        self.panel_address = self.root / "panel.json"
        self.catalog = self.root / "catalog.json"
        self.tokens = self.root / "tokens.json"
        self.login = self.root / "login.json"
        self.remote = self.root / "remote"
        self.left_switches = self.root / "switches"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        self.log.parent.mkdir(mode=0o700, exist_ok=True)

    def withdraw_addresses(self) -> None:
        from remora.files import remove

        for file in (self.owner_address, self.agent_address, self.panel_address):
            remove(file)


def own_command() -> list[str]:
    """Runs this installation of Remora. `-P` keeps modules in the caller's folder from being imported."""
    return [sys.executable, "-P", "-m", "remora"]
