"""The candidates of one search, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from remora.search.arrays import Array
from remora.search.corpus import Corpus
from remora.search.cues import Cue

Table = dict[str, Array]


@dataclass(frozen=True)
class Pool:
    corpus: Corpus
    items: Table
    """Parallel arrays. `previous`, `next` and `session` are places in them."""
    passages: Table
    """The items' passages, item after item. `counts` has a column for each of the corpus's terms."""
    searched: int
    """How many passages the filter let through."""

    def __len__(self) -> int:
        return len(self.items["time"])

    def per_item(self, combine: np.ufunc, values: Array) -> Array:
        """Folds a value of each passage into one for each item."""
        combined: Array = combine.reduceat(values, self.items["first"])
        return combined

    def has(self, cue: Cue) -> Array:
        return self.items["cues"] & cue.value > 0

    def covered(self, weights: Mapping[str, float]) -> Array:
        """The share of a question's words that each item has in one passage."""
        return self.per_item(np.maximum, self.present @ self.corpus.weights) / max(sum(weights.values()), 1e-6)

    def best_passages(self, values: Array) -> Array:
        """For each item, the place of its first passage with the highest value."""
        places = np.flatnonzero(values == self.per_item(np.maximum, values).repeat(self.items["row_count"]))
        return places[places.searchsorted(self.items["first"])]

    @cached_property
    def present(self) -> Array:
        """Whether each passage has each term."""
        return np.minimum(self.passages["counts"], 1)

    @cached_property
    def counts(self) -> Array:
        """How often each item has each term."""
        return self.per_item(np.add, self.passages["counts"])

    @cached_property
    def item_present(self) -> Array:
        return np.minimum(self.counts, 1)

    @cached_property
    def age_order(self) -> Array:
        """Each item's place from the oldest to the newest."""
        return np.lexsort((self.passages["id"][self.items["first"]], self.items["time"])).argsort()

    @cached_property
    def passage_closeness(self) -> Array:
        """Each passage's cosine with the question, taken about the centre; zero without a vector."""
        if self.corpus.direction is None:
            return np.zeros(len(self.passages["id"]), np.float32)
        cosines: Array = self.passages["vector"] @ self.corpus.direction
        return cosines

    @cached_property
    def closeness(self) -> Array:
        return self.per_item(np.maximum, self.passage_closeness)

    @cached_property
    def vectors(self) -> Array:
        """For each item, the vector of its closest passage."""
        return self.passages["vector"].take(self.best_passages(self.passage_closeness), 0)

    @cached_property
    def embedded(self) -> Array:
        return self.per_item(np.logical_or, self.passage_closeness != 0)
