"""Finding and reading `$DSH_HOME/sessions/<project>/<session>/session[.vN].jsonl[.zstd]`."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import zstandard

from remora import limits
from remora.sources.dsh.events import EVENT_TYPES, Event, ends_seed, transcribe
from remora.sources.lines import check_line, expecting_shapes, parse, read_lines
from remora.sources.reading import Reading, UnreadableArchive

# zstd expands up to 32,768-fold and its streaming call has no output limit, so the input is rationed.
_FEED_BYTES = 1024
_SCAN_BYTES = 1 << 16

_FILE_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?", re.I)
_WANTED = re.compile(rb'"type": ?"(%b)"' % "|".join(EVENT_TYPES).encode())

# Whole lines, and the offset after them if a later read may start there.
Piece = tuple[bytes, int | None]
# In place of an offset: what came since the last one is damaged.
_GAP = -1


def find(path: Path) -> Iterator[Path]:
    """The archives in a DSH home, its sessions folder, a project's or a session's folder, or the one file given."""
    if path.is_file():
        yield path
    else:
        sessions = path / "sessions"
        yield from _walk(str(sessions if sessions.is_dir() else path), depth=2)


def _walk(folder: str, depth: int) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    versions = [(int(found[1] or 0), entry.path) for entry in entries if (found := _FILE_NAME.fullmatch(entry.name))]
    if versions:
        # A migration leaves the older file beside the new one.
        yield Path(max(versions)[1])
    elif depth:
        for entry in entries:
            if entry.is_dir():
                yield from _walk(entry.path, depth - 1)


def read(file: Path, offset: int = 0) -> Reading:
    """What the archive holds after `offset`, which is 0 or comes from an earlier reading."""
    pieces = _frames if file.suffix.lower() == ".zstd" else _lines
    with file.open("rb") as stream:
        header = _header(pieces(stream))
        if header is None:
            return Reading(None, 0)
        if offset > os.fstat(stream.fileno()).st_size:
            offset = 0
        stream.seek(offset)
        end, in_seed = offset, offset == 0 and bool(header.get("isSeeded"))
        damage: list[str] = []

        def events() -> Iterator[Event]:
            nonlocal end, in_seed
            held: list[bytes] = []
            for lines, boundary in pieces(stream):
                held += _wanted(lines)
                if boundary == _GAP:
                    damage.append(f"damaged: no valid zstd data after byte {end}")
                    held = []
                # DSH discards a torn frame, so a frame's lines count only once it is whole.
                elif boundary is not None:
                    for line in held:
                        try:
                            event = parse(line)
                            if in_seed:
                                with expecting_shapes():
                                    in_seed = not ends_seed(event)
                        except UnreadableArchive as error:
                            damage.append(str(error))
                        else:
                            yield event
                    held, end = [], boundary

        transcript = transcribe(header, events(), _home_of(file), damage)
    if damage and (in_seed or not transcript.messages):
        raise UnreadableArchive(damage[0])
    # Until a fork's copy of its parent is complete, nothing in it is its own.
    return Reading(None, 0) if in_seed else Reading(transcript, end, next(iter(damage), None))


def _home_of(file: Path) -> Path:
    return file.resolve().parent.parent.parent.parent


def _header(pieces: Iterator[Piece]) -> Event | None:
    for lines, boundary in pieces:
        if boundary == _GAP:
            raise UnreadableArchive("damaged: it does not begin with valid zstd data")
        if first := lines.removeprefix(BOM_UTF8).lstrip().partition(b"\n")[0]:
            header = parse(first)
            if header.get("type") != "session":
                raise UnreadableArchive("unknown format: the first line is not a DSH session header")
            return header
    return None


def _wanted(lines: bytes) -> Iterator[bytes]:
    """Most of an archive is prompts and tool output, which are not worth parsing."""
    end = 0
    while found := _WANTED.search(lines, end):
        start, end = lines.rfind(b"\n", 0, found.start()) + 1, lines.index(b"\n", found.end())
        if found[1] != b"tool/result" or lines.find(b'"attachmentId"', start, end) >= 0:
            yield lines[start:end]


def _lines(stream: BinaryIO) -> Iterator[Piece]:
    for line in read_lines(stream):
        # A last line with no end is still being written, unless it is whole: an editor may have dropped the end.
        with suppress(UnreadableArchive):
            if line.endswith(b"\n") or parse(line):
                yield line.removesuffix(b"\n") + b"\n", stream.tell()


def _frames(stream: BinaryIO) -> Iterator[Piece]:
    """Each frame stands alone, so after a damaged one the reading goes on at the next."""
    decompressor = zstandard.ZstdDecompressor()
    start = began = stream.tell()
    expanded = 0
    for _ in range(limits.DAMAGED_FRAMES):
        frame, position = decompressor.decompressobj(), stream.seek(began)
        unused, partial, broken = b"", bytearray(), False
        while compressed := unused or stream.read(_FEED_BYTES):
            try:
                output = frame.decompress(compressed)
            except zstandard.ZstdError:
                broken = True
                break
            unused = frame.unused_data
            position += len(compressed) - len(unused)
            expanded += len(output)
            if expanded > limits.LINE_BYTES + limits.EXPANSION * (position - start):
                raise UnreadableArchive(f"too large: it expands more than {limits.EXPANSION}-fold")
            lines = b""
            if cut := output.rfind(b"\n") + 1:
                lines, partial = bytes(partial) + output[:cut], bytearray()
            partial += output[cut:]
            check_line(len(partial))
            yield lines, position if frame.eof and not partial else None
            if frame.eof:
                frame, began = decompressor.decompressobj(), position
        # A frame that runs to the end of the file is still being written, unless it has swallowed others.
        following = _next_frame(stream, began + 1, None if broken else position)
        if broken or following:
            yield b"", _GAP
        if not following:
            return
        began = following


def _next_frame(stream: BinaryIO, position: int, before: int | None) -> int | None:
    while True:
        stream.seek(position)
        chunk = stream.read(_SCAN_BYTES)
        if (found := chunk.find(zstandard.FRAME_HEADER)) >= 0:
            return position + found if before is None or position + found < before else None
        if len(chunk) < _SCAN_BYTES:
            return None
        position += _SCAN_BYTES - len(zstandard.FRAME_HEADER)
