"""What a reader makes of a host's archive."""

from dataclasses import dataclass

from remora.archive.transcript import Transcript


class UnreadableArchive(Exception):
    """The file is damaged or in an unknown format. The message says which."""


@dataclass(frozen=True)
class Reading:
    transcript: Transcript | None
    """None for a file that holds no conversation yet."""
    offset: int
    """Where the next read starts: just past the last complete record."""
    damage: str | None = None
    """Why a part of the file was passed over."""
