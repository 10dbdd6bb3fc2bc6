"""Reading archives that hold one JSON record a line and only ever grow."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from remora import clock, limits
from remora.sources.reading import UnreadableArchive

# The hosts' lists of typed prompts, of titles and of workflow steps are no conversations.
_INDEXES = {"history.jsonl", "session_index.jsonl", "journal.jsonl"}

Record = dict[str, Any]


def read_lines(stream: BinaryIO) -> Iterator[bytes]:
    """The last one has no line end if the host is still writing it."""
    while line := stream.readline(limits.LINE_BYTES + 1):
        check_line(len(line))
        yield line


def check_line(size: int) -> None:
    if size > limits.LINE_BYTES:
        raise UnreadableArchive(f"too large: a line is longer than {limits.LINE_BYTES >> 20} MiB")


def parse(line: bytes) -> Record:
    try:
        record = json.loads(line.decode("utf-8-sig", "surrogatepass"))
    except (ValueError, RecursionError) as error:
        raise UnreadableArchive(f"damaged: a line is not JSON in UTF-8 ({error})") from error
    if not isinstance(record, dict):
        raise UnreadableArchive("damaged: a line is not a JSON object")
    return record


class Records:
    """The records after `offset` whose line holds one of `types`. Most lines are not worth parsing.

    A host that is killed leaves a torn line and later writes on after it, so such a line is passed over.
    """

    def __init__(self, stream: BinaryIO, offset: int = 0, types: tuple[str, ...] = ()) -> None:
        self._stream = stream
        self._wanted = re.compile(rb'"type"\s*:\s*"(?:%b)"' % "|".join(types).encode() if types else b"")
        self.end = offset if offset <= os.fstat(stream.fileno()).st_size else 0
        """Where the next read starts."""
        self.damage: str | None = None
        """Set by a line in another encoding, as when an editor has saved the file."""

    def __iter__(self) -> Iterator[Record]:
        self._stream.seek(self.end)
        for line in read_lines(self._stream):
            if line.endswith(b"\n"):
                self.end += len(line)
            if self._wanted.search(line):
                try:
                    yield parse(line)
                except UnreadableArchive as error:
                    if isinstance(error.__cause__, UnicodeError) and line.rstrip().endswith(b"}"):
                        self.damage = str(error)


@contextmanager
def expecting_shapes() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UnreadableArchive(f"damaged: a record has an unexpected shape ({error!r})") from error


def files_below(path: Path, *folders: str) -> Iterator[Path]:
    """The file itself, or the `.jsonl` files in those of `folders` that it has, or else in all of it."""
    if path.is_file():
        yield path
        return
    for top in [path / name for name in folders if (path / name).is_dir()] or [path]:
        for folder, _, names in os.walk(top):
            yield from (Path(folder, name) for name in sorted({*names} - _INDEXES) if name.lower().endswith(".jsonl"))


def time_of(record: Record) -> int:
    moment = datetime.fromisoformat(record["timestamp"])
    return in_calendar(clock.to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC)))


def in_calendar(millis: float) -> int:
    with suppress(OverflowError):
        if clock.to_datetime(int(millis)).year in limits.YEARS:
            return int(millis)
    raise ValueError("a time is out of range")


def well_formed(value: str) -> str:
    """JavaScript strings may hold half a surrogate pair, which no database accepts."""
    return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def identifier(value: str) -> str:
    """One that a request could not name would be beyond reading and forgetting."""
    if not 0 < len(value := optional(value) or "") <= limits.NAME_CHARS:
        raise ValueError("an id is empty or too long")
    return value


def optional(value: str | None) -> str | None:
    """No path or name holds NUL."""
    return well_formed(value).replace("\0", "\ufffd") if value else None
