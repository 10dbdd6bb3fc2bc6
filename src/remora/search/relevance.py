"""Decides which ranked candidates are worth showing to someone who did not ask."""

import numpy as np

from remora.search.arrays import Array
from remora.search.question import Question
from remora.search.ranking import Ranking
from remora.search.signals import closeness


def worth_showing(ranking: Ranking, question: Question) -> Array:
    pool = ranking.pool
    covered = (
        (pool.per_item(np.add, pool.passages["counts"]) > 0)
        @ pool.corpus.weights
        / (sum(question.weights.values()) + 1e-6)
    )
    kept: Array = ranking.order[(covered * 0.6 + closeness(pool) > 0.33)[ranking.order]]
    return kept
