"""DSH's conversations, from its session archives or from live events."""

from remora.sources.dsh.archives import find, read
from remora.sources.dsh.events import transcribe

__all__ = ["find", "read", "transcribe"]
