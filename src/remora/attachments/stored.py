"""The host's copy of an attachment."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class NotTheFile(Exception):
    """Says why the stored file cannot be used."""


def stored_file(path: str) -> Path | None:
    place = Path(path)
    try:
        if not place.is_absolute():
            return None
        return next((file for file in (place.iterdir() if place.is_dir() else [place]) if file.is_file()), None)
    except (OSError, ValueError):
        return None


def stored_size(path: str) -> int | None:
    """None if the file is gone."""
    try:
        return file.stat().st_size if (file := stored_file(path)) else None
    except OSError:
        return None


@contextmanager
def open_stored(path: str, digest: str) -> Iterator[BinaryIO]:
    """Whoever reports an attachment chooses its path, so only the digest shows that they had this file."""
    if (file := stored_file(path)) is None:
        raise NotTheFile("the stored file is gone")
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
            raise NotTheFile("the stored file is not the one that was attached")
        stream.seek(0)
        yield stream
