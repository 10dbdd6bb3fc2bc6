"""Each passage's terms, by row. Ranking counts in them, and new rows are searched here until tantivy has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from remora.search.arrays import Array, Columns
from remora.search.term_codes import TermCodes

_SIEVE = 1 << 16


class TermFinder:
    """Picks a query's terms out of a long array of terms."""

    def __init__(self, codes: Array) -> None:
        self.codes = codes
        self._order = np.argsort(codes)
        self._sieve = np.zeros(_SIEVE, np.bool_)
        self._sieve[codes.astype(np.uint16)] = True

    def find(self, haystack: Array) -> tuple[Array, Array]:
        """The places in `haystack` that hold a wanted term, and which term each holds."""
        places = np.flatnonzero(self._sieve.take(haystack.astype(np.uint16)))
        found = haystack[places]
        which = self._order.take(self.codes.searchsorted(found, sorter=self._order), mode="clip")
        real = self.codes[which] == found
        return places[real], which[real]


@dataclass
class PassageTerms:
    terms: TermCodes
    """Every row's terms, row after row."""
    rows: Columns
    """Where each row's terms `start`, and their `length`."""

    @classmethod
    def empty(cls, scratch: Path) -> "PassageTerms":
        return cls(TermCodes(scratch), Columns({"start": np.int64, "length": np.int32}))

    def append(self, passages: Sequence[Sequence[int]]) -> None:
        old_terms, old_rows = len(self.terms), len(self.rows)
        lengths = np.array([len(passage) for passage in passages])
        self.terms.append(np.fromiter(chain.from_iterable(passages), np.uint32))
        self.rows.grow(len(passages))
        self.rows["start"][old_rows:] = old_terms + lengths.cumsum() - lengths
        self.rows["length"][old_rows:] = lengths

    def count(self, rows: Array, finder: TermFinder) -> Array:
        """How often each of these rows has each wanted term."""
        width = len(finder.codes)
        if not len(rows) or not width:
            return np.zeros((len(rows), width), np.float32)
        starts, lengths = self.rows["start"][rows], self.rows["length"][rows]
        places, which = finder.find(self.terms.take(starts, lengths))
        cells = lengths.cumsum().searchsorted(places, "right") * width + which
        return np.bincount(cells, minlength=len(rows) * width).reshape(-1, width).astype(np.float32)
