"""Large files are written beside their place, and moved there once they are whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """An empty owner-only file, removed at the end unless it was moved."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".remora-", suffix=".tmp")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
