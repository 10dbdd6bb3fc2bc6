"""Writes that wait for the server, a file each.

They are not in the database, so that no snapshot copies them and no restore brings them back.
"""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from remora import clock
from remora.files import remove, write_atomic
from remora.store.ids import new_id

WAITING, REJECTED = ".waiting", ".rejected"


@dataclass(frozen=True)
class Entry:
    operation: str
    body: dict[str, Any]
    """Screened already."""
    project: str | None
    """This home's id of it."""
    by_agent: bool = False
    id: str = field(default_factory=lambda: new_id("w"))
    time: int = field(default_factory=lambda: clock.now())  # noqa: PLW0108
    optional: bool = False
    """It is done if the server has no such thing."""
    problem: str | None = None
    """Why the server turned it down for good."""

    @property
    def about(self) -> str:
        body = self.body
        if said := body.get("messages"):
            return f"session {body['session']}, {len(said):,} said: {said[0]['text']}"
        return str(body.get("file", {}).get("title") or body.get("text") or body.get("id") or body.get("session", ""))


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        files = sorted(file for file in folder.glob("[0-9]*") if file.suffix in (WAITING, REJECTED))
        self._next = int(files[-1].stem.partition(".")[0]) + 1 if files else 0
        self._files = {
            state: {file.stem.partition(".")[2]: file for file in files if file.suffix == state}
            for state in (WAITING, REJECTED)
        }
        # What a kill left half written was never acknowledged, and no purge would find it.
        for draft in folder.glob(".*.tmp"):
            draft.unlink()

    @property
    def waiting(self) -> int:
        return len(self._files[WAITING])

    @property
    def rejected(self) -> int:
        return len(self._files[REJECTED])

    def add(self, entry: Entry) -> None:
        """On disk when this returns."""
        state = REJECTED if entry.problem else WAITING
        with self._lock:
            file = self._folder / f"{self._next:012d}.{entry.id}{state}"
            write_atomic(file, json.dumps(vars(entry)))
            self._files[state][entry.id] = file
            self._next += 1

    def first(self) -> Entry | None:
        """The one that has waited longest."""
        with self._lock:
            while id_ := next(iter(self._files[WAITING]), None):
                if (entry := self._read(id_)).problem is None:
                    return entry
                self.reject(entry, entry.problem)
        return None

    def entries(self, state: str) -> Iterator[Entry]:
        with self._lock:
            ids = list(self._files[state])
        for id_ in ids:
            with self._lock:
                entry = self._read(id_) if id_ in self._files[state] else None
            if entry:
                yield entry

    def remove(self, id_: str) -> bool:
        with self._lock:
            if file := self._file(id_):
                remove(file)
                del self._files[file.suffix][id_]
            return file is not None

    def reject(self, entry: Entry, problem: str) -> None:
        with self._lock:
            # It may have been withdrawn, or cut, while it was being sent.
            if entry.id in self._files[WAITING]:
                kept = replace(self._read(entry.id), problem=problem)
                self._rewrite(kept)
                self._move(entry.id, WAITING, REJECTED)

    def retry_rejected(self) -> None:
        """They take their old places in the order."""
        with self._lock:
            for entry in self.entries(REJECTED):
                self._rewrite(replace(entry, problem=None))
                self._move(entry.id, REJECTED, WAITING)
            self._files[WAITING] = dict(sorted(self._files[WAITING].items(), key=lambda each: each[1].name))

    def revise(self, change: Callable[[Entry], Entry | None], *states: str) -> int:
        """Replaces each entry with what `change` makes of it; None removes it. Counts those that changed."""
        changed = 0
        with self._lock:
            for entry in (each for state in states for each in self.entries(state)):
                if (revised := change(entry)) is None:
                    self.remove(entry.id)
                elif revised != entry:
                    self._rewrite(revised)
                changed += revised != entry
        return changed

    def _file(self, id_: str) -> Path | None:
        return self._files[WAITING].get(id_) or self._files[REJECTED].get(id_)

    def _read(self, id_: str) -> Entry:
        file = self._file(id_)
        assert file
        try:
            return Entry(**json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return Entry("unknown", {}, None, id=id_, problem="Its file was damaged or deleted.")

    def _rewrite(self, entry: Entry) -> None:
        file = self._file(entry.id)
        assert file
        write_atomic(file, json.dumps(vars(entry)))

    def _move(self, id_: str, old: str, new: str) -> None:
        file = self._files[old][id_]
        self._files[new][id_] = file.replace(file.with_suffix(new))
        del self._files[old][id_]
