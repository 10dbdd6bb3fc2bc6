"""The terms of all passages, end to end. A search reads a few hundred stretches, so most of a long list is on disk."""

import logging
import tempfile
import threading
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np

from remora.search.arrays import Array, Arrays, Columns, spans

log = logging.getLogger(__name__)

IN_MEMORY = 1 << 21
_CODE = np.dtype(np.uint32)


class TermCodes:
    """The older ones lie in a temporary file, which nothing else can change and which goes when this does."""

    def __init__(self, folder: Path) -> None:
        self.files: list[str] = []
        """Where the slices of it that can no longer change are saved."""
        self._folder = folder
        self._lock = threading.Lock()
        self._older: IO[bytes] | None = None
        self._moved = 0
        self._newer = Columns({"code": _CODE})
        self._room = IN_MEMORY

    def __len__(self) -> int:
        return self._moved + len(self._newer)

    def append(self, codes: Array) -> None:
        with self._lock:
            held = len(self._newer)
            self._newer.grow(len(codes))
            self._newer["code"][held:] = codes
            if len(self._newer) > self._room:
                self._move_to_disk()

    def read(self, start: int, end: int) -> Array:
        with self._lock:
            newer = self._newer["code"][max(start - self._moved, 0) : max(end - self._moved, 0)]
            if self._older is None or start >= self._moved:
                return newer
            self._older.seek(start * _CODE.itemsize)
            older = self._older.read((min(end, self._moved) - start) * _CODE.itemsize)
            return np.concatenate([np.frombuffer(older, _CODE), newer])

    def take(self, starts: Array, lengths: Array) -> Array:
        """These stretches, joined."""
        ends = starts + lengths
        breaks = starts[1:] != ends[:-1]
        if not breaks.any():
            return self.read(int(starts[0]), int(ends[-1]))
        with self._lock:
            if starts.min() >= self._moved:
                return self._newer["code"].take(spans(starts - self._moved, lengths))
        runs = starts[np.append(True, breaks)].tolist(), ends[np.append(breaks, True)].tolist()
        return np.concatenate(list(map(self.read, *runs)))

    def slice(self, start: int, end: int) -> Arrays:
        return {"code": self.read(start, end)}

    def restore(self, size: int, slices: Iterable[Arrays]) -> None:
        for arrays in slices:
            self.append(arrays["code"])

    def _move_to_disk(self) -> None:
        try:
            if self._older is None:
                self._older = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
                weakref.finalize(self, self._older.close)
            self._older.seek(self._moved * _CODE.itemsize)
            if self._older.write(self._newer["code"].data) != self._newer["code"].nbytes:
                raise OSError("the disk is full")
        except OSError as error:
            log.warning("Part of a search index could not be moved to %s, and stays in memory: %s", self._folder, error)
            self._room *= 2
        else:
            self._moved, self._newer = len(self), Columns({"code": _CODE})
