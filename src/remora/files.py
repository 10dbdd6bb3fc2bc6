"""Reading a file that a person saved, and changing one so that its readers see the old or the new, never a part."""

import io
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

_IN_USE = (5, 32)  # What Windows answers while a reader, a virus scanner or an indexer has the file open.
_PATIENCE_SECONDS = 5.0


def text_of(data: bytes) -> str:
    """Raises UnicodeError unless it is UTF-8. NUL marks what would pass for it: binary, or UTF-16 without a BOM."""
    if b"\0" in data:
        raise UnicodeError
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()


def write_atomic(path: Path, text: str) -> None:
    """A new file is owner-only. An existing one keeps its mode, and a link to it stays a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        replace(draft, path)
    finally:
        remove(draft)


def replace(draft: Path, path: Path) -> Path:
    _once_free(lambda: draft.replace(path))
    return path


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    _once_free(lambda: shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True))


def _once_free(change: Callable[[], object]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            change()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return
