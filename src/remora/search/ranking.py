"""Adds the weighted signals up and puts candidates in order."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from remora.search.arrays import Array, firsts, share_of_best
from remora.search.cues import Cue
from remora.search.pool import Pool
from remora.search.question import Question
from remora.search.signals import Signals, measure
from remora.search.updates import lifts
from remora.search.wording import is_question

Weights = Mapping[str, Mapping[str, float]]

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: Weights = json.loads(WEIGHTS_FILE.read_bytes())
"""Written by benchmarks/fit_ranking.py: `hybrid` for when there are vectors to compare, `keywords` for when not."""

_PRIOR = 1.0
# With no word in common, a match takes this much closeness in meaning. A question gets the nearest there is. Loose
# words that match nothing take most, since the model finds even gibberish a little like everything.
_CLOSE_TO_QUESTION = 0.02
_CLOSE = 0.12
_CLOSE_ALONE = 0.3


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    parts: Signals
    """The weighted signals."""
    scores: Array
    order: Array
    """The places in the pool of those that match, best first."""

    def explain(self, places: Array) -> list[dict[str, float]]:
        table = np.array([values[places] for values in self.parts.values()]).T.astype(float).round(4).tolist()
        return [{name: value for name, value in zip(self.parts, row, strict=True) if value} for row in table]

    def best_passage_ids(self, places: Array) -> list[int]:
        pool = self.pool
        fit = share_of_best(pool.present @ pool.corpus.worth) + pool.passage_closeness
        ids: list[int] = pool.passages["id"][pool.best_passages(fit)[places]].tolist()
        return ids


def mode_of(pool: Pool) -> str:
    return "keywords" if pool.corpus.direction is None else "hybrid"


def rank(pool: Pool, question: Question, weights: Weights = WEIGHTS) -> Ranking:
    signals = measure(pool, question)
    signals["weight"] = pool.items["weight"] - 1
    factors = {**weights[mode_of(pool)], "weight": _PRIOR}
    table = np.array([signals[name] for name in factors], float)
    table *= np.array([*factors.values()])[:, None]
    parts, scores = dict(zip(factors, table, strict=True)), table.sum(axis=0)
    order = _without_repeats(pool, _by_score(pool, scores, np.flatnonzero(_matching(pool, question, signals))))
    if len(order) > 1:
        # Whoever asks about a period wants what held then.
        rivals = order[signals["period"][order] >= signals["period"][order[0]]]
        parts["newer"] = lifts(pool, scores, rivals)
        if parts["newer"].any():
            scores = scores + parts["newer"]
            order = _by_score(pool, scores, order)
    return Ranking(pool, parts, scores, order)


def _matching(pool: Pool, question: Question, signals: Signals) -> Array:
    plain: Array = (signals["context"] > 0) | signals["period"]
    if is_question(question.text):
        plain |= pool.closeness >= _CLOSE_TO_QUESTION
        plain |= plain.any() & pool.embedded & pool.has(Cue.BARE_CHANGE)
    elif plain.any() or pool.closeness.max(initial=0) >= _CLOSE_ALONE:
        plain |= pool.closeness >= _CLOSE
    return plain


def _by_score(pool: Pool, scores: Array, places: Array) -> Array:
    return places[np.lexsort((-pool.age_order[places], -scores[places]))]


def _without_repeats(pool: Pool, order: Array) -> Array:
    """One of each text: the best placed, but a person's own before an assistant's echo of it."""
    people_first = np.argsort(pool.items["by_assistant"][order], kind="stable")
    return order[np.sort(people_first[firsts(pool.items["digest"][order[people_first]])])]
