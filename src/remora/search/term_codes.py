"""The terms of all passages, end to end. A search reads a few hundred stretches, so most of a long list is on disk."""

import logging
import mmap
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

    def take(self, starts: Array, lengths: Array) -> Array:
        """These stretches, joined."""
        with self._lock:
            newer, starts = self._newer["code"], starts - self._moved
            if not self._moved or starts.min() >= 0:
                adjoining = (starts[1:] - starts[:-1] == lengths[:-1]).all()
                return newer[starts[0] : starts[-1] + lengths[-1]] if adjoining else newer.take(spans(starts, lengths))
            assert self._older is not None
            places = spans(starts, lengths)
            codes, old = np.empty(len(places), _CODE), places < 0
            codes[~old] = newer.take(places[~old])
            # Mapped only for the moment, so that no page stays resident. Hundreds of reads would each have to win
            # the interpreter back from whatever runs beside them.
            with mmap.mmap(self._older.fileno(), self._moved * _CODE.itemsize, access=mmap.ACCESS_READ) as older:
                codes[old] = np.frombuffer(older, _CODE).take(places[old])
            return codes

    def slice(self, start: int, end: int) -> Arrays:
        return {"code": self.take(np.array([start]), np.array([min(end, len(self)) - start]))}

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
