"""What setup, uninstall and doctor need to know about a host."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from remora.home import Home


@dataclass(frozen=True)
class Mount:
    """One place where Remora is, or should be, wired into a host."""

    place: str
    mounted: bool
    version: str | None = None
    problem: str | None = None


class Host(Protocol):
    name: str
    """Also the name of its reader and of its assistant."""
    title: str

    def found(self) -> bool: ...

    def history(self) -> Path:
        """The folder that holds its archives."""

    def install(self, home: Home) -> list[str]:
        """Merge Remora into the host's configuration. Returns lines for the user."""

    def uninstall(self) -> list[str]: ...

    def inspect(self) -> list[Mount]: ...
