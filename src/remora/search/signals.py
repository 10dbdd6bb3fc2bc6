"""The signals that ranking weighs, each about 0 to 1 and computed for all candidates at once."""

import numpy as np

from remora.search.arrays import NOBODY, Array, share_of_best
from remora.search.candidates import Pool, in_periods
from remora.search.question import Question

Signals = dict[str, Array]


def measure(pool: Pool, question: Question) -> Signals:
    items, corpus = pool.items, pool.corpus
    counts, length = pool.per_item(np.add, pool.passages["counts"]), items["length"] / corpus.item_length
    previous, following = items["previous"], items["next"]

    def at(values: Array, places: Array) -> Array:
        return np.concatenate([values, np.zeros_like(values[:1])])[places]

    previous2, following2 = np.append(previous, NOBODY)[previous], np.append(following, NOBODY)[following]
    s: Signals = {}
    s["words"] = share_of_best(corpus.bm25(counts, length))
    window = counts.copy()
    for places, share in (previous, 0.5), (following, 0.3), (previous2, 0.3), (following2, 0.15):
        window += share * at(counts, places)
    s["context"] = share_of_best(corpus.bm25(window, length, 0.5))
    s["speaker"] = items["named"] * 1.0
    s["period"] = in_periods(items["time"], question.periods) * 1.0
    s["assistant"] = items["by_assistant"] * 1.0
    if corpus.direction is not None:
        s["meaning"] = share_of_best(closeness(pool))
    return s


def closeness(pool: Pool) -> Array:
    if pool.corpus.direction is None:
        return np.zeros(len(pool))
    return pool.per_item(np.maximum, pool.passages["vector"] @ pool.corpus.direction)
