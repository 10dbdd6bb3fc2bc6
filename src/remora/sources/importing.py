"""Reads what is new in a host's archives."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Row, select

from remora import clock
from remora.app import App
from remora.archive.capture import capture
from remora.errors import Invalid, TooLarge
from remora.sources.copies import reading_order, without_copies
from remora.sources.reading import Reading, UnreadableArchive
from remora.sources.tables import archives
from remora.store.database import upsert

_PROGRESS_BATCH = 200
# A file's time can be earlier than the write: by milliseconds on Linux, by seconds on FAT and network drives.
_FILE_TIME_LAG = 60 * clock.SECOND


class Reader(Protocol):
    """A module in this package, named after its host."""

    def find(self, path: Path) -> Iterator[Path]: ...

    def read(self, file: Path, offset: int = 0) -> Reading: ...


@dataclass
class Tally:
    archives: int = 0
    changed: int = 0
    added: int = 0
    waiting: int = 0
    paused: int = 0
    skipped: dict[str, str] = field(default_factory=dict)


def import_archives(
    app: App, host: str, path: Path, since: int = 0, prepare: Callable[[App], None] | None = None
) -> Tally:
    """Messages from before `since` stay out. `prepare` runs once, and only if there is news."""
    reader: Reader = import_module(f"remora.sources.{host.replace('-', '_')}")
    which = [archives.c.host == host, *([archives.c.path == str(path)] if path.is_file() else [])]
    with app.db.read() as connection:
        known = {row.path: row for row in connection.execute(select(archives).where(*which))}
    files = sorted(_with_stats(reader.find(path)), key=lambda each: reading_order(host, each[1]))
    tally, progress = Tally(archives=len(files)), []
    try:
        for done, (file, stat) in enumerate(files):
            before = known.get(str(file))
            if (
                before is not None
                and (before.size, before.modified) == (stat.st_size, stat.st_mtime_ns)
                and before.since <= since
            ):
                if before.problem:
                    tally.skipped[str(file)] = before.problem
            elif stat.st_mtime_ns // 1_000_000 + _FILE_TIME_LAG >= since:
                if prepare:
                    prepare(app)
                    prepare = None
                app.activity[host] = f"Reading {host} archives: {done} of {len(files)}"
                if place := _import_file(app, reader, file, _resume_at(before, stat, since), since, tally):
                    progress.append(
                        {"path": str(file), "host": host, "size": stat.st_size, "modified": stat.st_mtime_ns} | place
                    )
                if len(progress) >= _PROGRESS_BATCH:
                    _save(app, progress)
    finally:
        app.activity.pop(host, None)
        _save(app, progress)
    return tally


def _with_stats(files: Iterator[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for file in files:
        try:
            yield file, file.stat()
        except FileNotFoundError:
            continue


def _resume_at(before: Row[Any] | None, stat: os.stat_result, since: int) -> int:
    return 0 if before is None or before.since > since or stat.st_size < before.offset else int(before.offset)


def _import_file(app: App, reader: Reader, file: Path, offset: int, since: int, tally: Tally) -> dict[str, Any] | None:
    """Where to go on next time, or None to try the same again."""
    try:
        reading = _read(reader, file, offset)
        if reading.transcript:
            transcript = without_copies(app, reading.transcript)
            said = [each for each in transcript.messages if each.time >= since]
            attached = [each for each in transcript.attachments if each.time >= since]
            # The title comes from the first messages, which the user chose to leave out.
            title = transcript.title if len(said) == len(transcript.messages) else None
            outcome = capture(app, replace(transcript, messages=said, attachments=attached, title=title))
            tally.added += outcome.added
            tally.waiting += outcome.waiting
            tally.paused += outcome.paused
            if outcome.paused:
                return None
    except OSError as error:
        tally.skipped[str(file)] = error.strerror or str(error)
        return None
    except (UnreadableArchive, Invalid, TooLarge) as error:
        tally.skipped[str(file)] = str(error)
        return {"offset": 0, "since": since, "problem": str(error)}
    tally.changed += 1
    if reading.damage:
        problem = tally.skipped[str(file)] = f"{reading.damage}. The readable part was kept."
        return {"offset": 0, "since": since, "problem": problem}
    return {"offset": reading.offset, "since": since, "problem": None}


def _read(reader: Reader, file: Path, offset: int) -> Reading:
    if offset:
        with suppress(UnreadableArchive):
            if not (reading := reader.read(file, offset)).damage:
                return reading
    # Also if the file was replaced, so that the old offset means nothing.
    return reader.read(file)


def _save(app: App, progress: list[dict[str, Any]]) -> None:
    if progress:
        save = upsert(archives)
        with app.db.write() as connection:
            connection.execute(save.on_conflict_do_update([archives.c.path], set_=dict(save.excluded)), progress)
        progress.clear()
