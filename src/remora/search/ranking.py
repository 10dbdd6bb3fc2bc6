"""Adds the weighted signals up and puts candidates in order."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from remora.search.arrays import Array, share_of_best
from remora.search.candidates import Pool
from remora.search.question import Question
from remora.search.signals import Signals, closeness, measure

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_bytes())
"""One set for when there is a vector to compare, and one for keywords alone."""


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    parts: Signals
    """The weighted signals."""
    scores: Array
    order: Array
    """Places in the pool, best first."""

    def explain(self, place: int) -> dict[str, float]:
        return {name: value for name, values in self.parts.items() if (value := float(values[place]))}

    def best_passage_ids(self, places: Array) -> list[int]:
        corpus, passages, counts = self.pool.corpus, self.pool.passages, self.pool.items["row_count"]
        fit = share_of_best(passages["counts"].clip(max=1) @ corpus.worth)
        if corpus.direction is not None:
            fit += passages["vector"] @ corpus.direction
        ends = counts.cumsum()[places]
        spans = zip((ends - counts[places]).tolist(), ends.tolist(), strict=True)
        return [int(passages["id"][start + fit[start:end].argmax()]) for start, end in spans]


def rank(pool: Pool, question: Question, weights: Mapping[str, Mapping[str, float]] = WEIGHTS) -> Ranking:
    signals = measure(pool, question)
    chosen = weights["hybrid" if "meaning" in signals else "keywords"]
    parts = {name: signals[name] * weight for name, weight in chosen.items()}
    scores = np.sum(list(parts.values()), axis=0)
    order = np.lexsort((-pool.items["time"], -scores))
    order = order[((signals["context"] > 0) | (signals["period"] > 0) | (closeness(pool) > 0.25))[order]]
    _, firsts = np.unique(pool.items["digest"][order], return_index=True)
    return Ranking(pool, parts, scores, order[np.sort(firsts)])
