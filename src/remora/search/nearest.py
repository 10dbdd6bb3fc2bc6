"""One model's vectors by passage row, and the search for those nearest a direction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import simsimd

from remora.search.arrays import Array, Arrays, largest

BLOCK_ROWS = 1 << 15
# Up to here every vector is compared. Beyond, one bit a component picks the share that is then compared exactly.
EXACT_ROWS = BLOCK_ROWS
SHORTLIST_SHARE = 0.01
SHORTLIST_LEAST = 2000


@dataclass(eq=False)
class Block:
    """The vectors of up to BLOCK_ROWS rows. It grows as it fills, since a node may hold thousands of small ones."""

    data: Array
    scale: Array
    """What makes each vector a unit vector; zero where a row has none."""
    signs: Array | None = None
    file: str | None = None

    def reach(self, rows: int) -> None:
        if rows > (held := len(self.scale)):
            more = min(rows * 3 // 2, BLOCK_ROWS) - held
            self.data, self.scale = np.pad(self.data, ((0, more), (0, 0))), np.pad(self.scale, (0, more))
            self.signs = None

    def arrays(self) -> Arrays:
        used = np.flatnonzero(self.scale).max(initial=-1) + 1
        return {"data": self.data[:used], "scale": self.scale[:used]}


class Vectors:
    def __init__(self, model: str = "", dimensions: int = 0) -> None:
        self.model = model
        self.dimensions = dimensions
        self.blocks: list[Block] = []
        self.count = 0
        self.total = np.zeros(dimensions)
        """The sum of the unit vectors."""
        self._centre = np.zeros(dimensions, np.int8)
        self._centred_at = 0

    def put(self, rows: Array, data: Array) -> None:
        while len(self.blocks) * BLOCK_ROWS <= rows.max(initial=-1):
            self.blocks.append(Block(np.zeros((0, self.dimensions), np.int8), np.zeros(0, np.float32)))
        for block, chosen, places in self._by_block(rows):
            self._tally(block, places, -1)
            block.data[places] = data[chosen]
            block.scale[places] = 1 / np.maximum(np.linalg.norm(data[chosen].astype(np.float32), axis=1), 1)
            block.file = None
            self._tally(block, places, 1)
            if block.signs is not None:
                block.signs[places] = self._signs(data[chosen])

    def restore_block(self, arrays: Arrays, file: str) -> None:
        self.blocks.append(Block(arrays["data"], arrays["scale"], file=file))

    def about(self, rows: Array, centre: Array) -> Array:
        """The unit vectors from `centre` towards the rows' vectors; zeros for a row that has none."""
        data, scale = self._take(rows)
        offsets = data.astype(np.float32)
        offsets *= scale[:, None]
        offsets -= centre
        offsets *= ((scale > 0) / np.sqrt(np.vecdot(offsets, offsets) + np.float32(1e-9)))[:, None]
        return offsets

    def nearest(self, direction: Array, allowed: Array, count: int) -> tuple[Array, Array]:
        """Rows among which are the `count` allowed ones that point furthest in `direction`, and how far each does."""
        total = int(np.count_nonzero(allowed))
        if not self.count or not total:
            return np.empty(0, np.intp), np.empty(0)
        if len(allowed) <= EXACT_ROWS:
            self.blocks[0].reach(len(allowed))
            scale = self.blocks[0].scale[: len(allowed)]
            rows = np.flatnonzero(allowed & (scale > 0))
            return rows, (_dots(direction, self.blocks[0].data[: len(allowed)]) * scale)[rows]
        wanted = max(SHORTLIST_LEAST, 2 * count, int(total * SHORTLIST_SHARE))
        rows = np.flatnonzero(allowed) if total <= wanted else self._shortlist(direction, allowed, wanted)
        data, scale = self._take(rows)
        return rows[scale > 0], (_dots(direction, data) * scale)[scale > 0]

    def _take(self, rows: Array) -> tuple[Array, Array]:
        data = np.zeros((len(rows), self.dimensions), np.int8)
        scale = np.zeros(len(rows), np.float32)
        for block, chosen, places in self._by_block(rows):
            data[chosen], scale[chosen] = block.data[places], block.scale[places]
        return data, scale

    def _shortlist(self, direction: Array, allowed: Array, count: int) -> Array:
        if self.count > 2 * self._centred_at:
            self._recentre()
        asked = np.packbits(direction > 0)[None]
        agreement = np.zeros(len(allowed), np.int16)
        for start, block in zip(range(0, len(allowed), BLOCK_ROWS), self.blocks, strict=False):
            if not allowed[start : start + BLOCK_ROWS].any():
                continue
            part = agreement[start : start + BLOCK_ROWS]
            block.reach(len(part))
            if block.signs is None:
                block.signs = self._signs(block.data)
            differing = simsimd.cdist(asked, block.signs[: len(part)], "hamming", dtype="bin8", out_dtype="float32")
            part[:] = self.dimensions + 1 - np.asarray(differing)[0]
            part *= block.scale[: len(part)] > 0
        agreement *= allowed
        rows = largest(agreement, count)
        return np.sort(rows[agreement[rows] > 0])

    def _recentre(self) -> None:
        """A sign says most when it is taken about the middle of the data."""
        sample = np.concatenate([block.data[np.flatnonzero(block.scale)[::32]] for block in self.blocks])
        self._centre, self._centred_at = sample.mean(axis=0).round().astype(np.int8), self.count
        for block in self.blocks:
            block.signs = None

    def _signs(self, data: Array) -> Array:
        return np.packbits(data > self._centre, axis=1)

    def _tally(self, block: Block, places: Array, sign: int) -> None:
        self.count += sign * int(np.count_nonzero(block.scale[places]))
        self.total += sign * np.einsum("i,ij->j", block.scale[places], block.data[places])

    def _by_block(self, rows: Array) -> Iterator[tuple[Block, Array, Array]]:
        numbers = rows // BLOCK_ROWS
        for number, block in enumerate(self.blocks):
            chosen = np.flatnonzero(numbers == number)
            if len(chosen):
                places = rows[chosen] % BLOCK_ROWS
                block.reach(int(places.max()) + 1)
                yield block, chosen, places


def _dots(direction: Array, data: Array) -> Array:
    if not len(data):
        return np.zeros(0, np.float32)
    step = max(float(np.abs(direction).max()), 1e-9) / 127
    whole = np.rint(direction / step).astype(np.int8)
    dots: Array = np.asarray(simsimd.cdist(whole[None], data, "dot", out_dtype="float32"))[0]
    return dots * np.float32(step)
