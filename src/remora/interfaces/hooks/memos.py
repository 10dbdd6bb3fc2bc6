"""The little that one hook process leaves for the next, or for the MCP server. It holds nothing that was said."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from remora.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEPT_SECONDS = 30 * 24 * 3600


class Memo:
    """About a conversation or a tool call, by the host's id for it. Losing one costs only a repeated brief."""

    def __init__(self, home: Home, id_: str) -> None:
        self._home = home
        name = "".join(each if each.isascii() and (each.isalnum() or each in "-_") else "+" for each in id_[-120:])
        self._file = home.root / "hooks" / f"for-{name}.json"

    def load(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def take(self) -> dict[str, Any]:
        memo = self.load()
        with suppress(OSError):
            self._file.unlink()
        return memo

    def save(self, memo: dict[str, Any]) -> None:
        if not self._file.parent.is_dir():
            self._home.create()
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
        # Written over in place, which works on a full disk too.
        with os.fdopen(os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(json.dumps(memo).encode())
            file.truncate()

    def sweep_others(self) -> None:
        for file in self._file.parent.glob("for-*.json"):
            with suppress(OSError):
                if file != self._file and file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()
