"""Small NumPy helpers that the indexes and the ranking share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Arrays = Mapping[str, Array]

NOBODY = -1


class Columns:
    """A table that grows at its end, held as one array a column."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self._columns = {name: np.zeros(0, dtype) for name, dtype in types.items()}
        self._size = 0
        self.files: list[str] = []
        """Where the slices of it that can no longer change are saved."""

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self._size]

    def grow(self, count: int) -> None:
        """Adds `count` rows of zeros."""
        for name, column in self._columns.items():
            if len(column) < self._size + count:
                # The spare room costs no memory until it is written.
                self._columns[name] = np.zeros((self._size + count) * 3 // 2, column.dtype)
                self._columns[name][: self._size] = column[: self._size]
        self._size += count

    def slice(self, start: int, end: int) -> Arrays:
        return {name: self[name][start:end] for name in self._columns}

    def restore(self, size: int, slices: Iterable[Arrays]) -> None:
        self.grow(size)
        start = end = 0
        for arrays in slices:
            for name in self._columns:
                end = start + len(arrays[name])
                self[name][start:end] = arrays[name]
            start = end


class Lookup:
    """Finds the last row of a table that has a given value in a column whose values never change."""

    _MOST_RECENT = 4096

    def __init__(self, table: Columns, column: str) -> None:
        self._table, self._column = table, column
        self._order = np.empty(0, np.intp)
        # Rows added since the order was made, so that one more row costs no pass over the table.
        self._recent: dict[int, int] = {}
        self._seen = 0

    def find(self, keys: Array) -> Array:
        values = self._table[self._column]
        if len(values) - len(self._order) > self._MOST_RECENT:
            order = np.append(self._order, np.arange(len(self._order), len(values)))
            self._order, self._recent = order[np.argsort(values[order], kind="stable")], {}
        else:
            self._recent.update(zip(values[self._seen :].tolist(), range(self._seen, len(values)), strict=True))
        self._seen = len(values)
        found = np.array([self._recent.get(key, NOBODY) for key in keys.tolist()], np.intp)
        if len(self._order):
            rows = self._order[values[: len(self._order)].searchsorted(keys, "right", self._order) - 1]
            found = np.where((found == NOBODY) & (values[rows] == keys), rows, found)
        return found


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges of these starts and lengths, joined."""
    ends = lengths.cumsum()
    joined: Array = (starts - ends + lengths).repeat(lengths)
    joined += np.arange(len(joined))
    return joined


def largest(values: Array, count: int) -> Array:
    """The places of the `count` largest values, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    places = None
    if len(values) > 64 * count:
        # The best of an even sample bound the answer from below, which spares partitioning nearly everything.
        places = np.flatnonzero(values >= np.partition(values[::16], -count)[-count])
        values = values[places]
    best = np.argpartition(values, -count)[-count:]
    return best if places is None else places[best]


def distinct(values: Array) -> Array:
    """The sorted distinct values; several times quicker than `np.unique` on a few hundred."""
    values = np.sort(values)
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def firsts(values: Array) -> Array:
    """Where each distinct value first occurs, in ascending order."""
    ordered = np.sort(values)
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(len(values))
    return np.sort(np.unique(values, return_index=True)[1])


def share_of_best(values: Array) -> Array:
    scaled: Array = values / max(float(values.max(initial=0)), 1e-6)
    return scaled
