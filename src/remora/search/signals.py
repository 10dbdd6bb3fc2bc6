"""The signals that ranking weighs, each about 0 to 1 and computed for all candidates at once.

docs/ranking.md says what each one means.
"""

import numpy as np

from remora.clock import DAY
from remora.search.analysis import is_unspaced
from remora.search.arrays import NOBODY, Array, share_of_best
from remora.search.candidates import in_periods
from remora.search.cues import WANTS_AMOUNT, WANTS_ASSISTANT, WANTS_TIME, Cue
from remora.search.pool import Pool
from remora.search.question import Question

Signals = dict[str, Array]

# Messages longer than this many passages all count as equally long.
_LONG = 8
# What the previous message, the next, and the one beyond each count for in a message's context.
_SHARES = np.array([0.5, 0.3, 0.3, 0.15], np.float32)


def measure(pool: Pool, question: Question) -> Signals:
    items = pool.items
    around = _Neighbours(pool)
    # Where no passage has many of the question's words, words prove little.
    covered = pool.covered(question.weights)
    signals = _words(pool, around, float(covered.max(initial=0)))
    signals["speaker"] = items["named"]
    signals["period"] = in_periods(items["time"], question.periods)
    # What happened is mostly told in the days after.
    signals["near_period"] = in_periods(
        items["time"], [(start - DAY, end + 7 * DAY) for start, end in question.periods]
    )

    rough = 2 * (signals["context"] + signals["passage"] + signals["period"]) + 1.5 * signals["speaker"]
    rough -= items["by_assistant"] * (1 - covered**3)
    if pool.corpus.direction is not None:
        signals |= _meaning(pool, around, pool.corpus.direction, signals["passage"])
        # Words cannot match across languages, so there meaning has to speak for both.
        foreign = pool.has(Cue.UNSPACED) != is_unspaced(question.text)
        signals["translation"] = foreign * signals["meaning"].clip(0) ** 2
        rough += 2.5 * signals["meaning"] + 2 * signals["translation"]
    signals["session"] = share_of_best(around.session_best(rough))
    signals["session_words"] = around.session_best(signals["passage"])
    return signals | _manner(pool, question, 1 - covered**3)


class _Neighbours:
    """Reads values off each candidate's neighbours. What stands alone, as a fact does, is its own context."""

    def __init__(self, pool: Pool) -> None:
        items = pool.items
        self._session = items["session"]
        own = np.where(items["opens"] & items["closes"], np.arange(len(pool)), NOBODY)
        self.asked = np.where(items["asks"][items["previous"]] > 0, items["previous"], NOBODY)
        self.previous, self.next = np.maximum(items["previous"], own), np.maximum(items["next"], own)
        self.nearest = np.array([self.previous, self.next, _beyond(self.previous), _beyond(self.next)])
        self.earlier = items["previous"], _beyond(items["previous"])

    def session_best(self, values: Array) -> Array:
        best = np.zeros_like(values)
        np.maximum.at(best, self._session, values)
        return best[self._session]


def _beyond(links: Array) -> Array:
    return np.where(links == NOBODY, NOBODY, links[links])


def _padded(values: Array) -> Array:
    """With a row of zeros for NOBODY."""
    return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])


def _words(pool: Pool, around: _Neighbours, trust: float) -> Signals:
    items, passages, corpus = pool.items, pool.passages, pool.corpus
    counts = _padded(pool.counts)
    present = np.minimum(counts, 1)
    lengths = np.append(items["length"] / corpus.item_length, 1)
    others = counts.take(around.nearest, 0)
    window = pool.counts + (_SHARES[:, None, None] * others).sum(axis=0)
    span = lengths[:-1] + _SHARES @ lengths[around.nearest]
    nearby = np.maximum(present[:-1], ((_SHARES[:, None, None] + 0.2) * np.minimum(others, 1)).max(axis=0))
    passage = corpus.bm25(passages["counts"], passages["length"] / corpus.passage_length, 0.5)
    passage = trust * share_of_best(pool.per_item(np.maximum, passage))
    fresh = present[:-1] * (1 - np.maximum(*(present.take(places, 0) for places in around.earlier)))
    return {
        "passage": passage,
        "context": trust * share_of_best(corpus.bm25(window, span / 2.25, 0.5)),
        "coverage": trust * share_of_best(nearby @ corpus.worth),
        "raises": share_of_best(fresh @ corpus.worth),
        "answers": _padded(passage * ~items["by_assistant"])[around.asked] * ~items["by_assistant"],
    }


def _meaning(pool: Pool, around: _Neighbours, direction: Array, words: Array) -> Signals:
    corpus = pool.corpus
    top = max(float(pool.closeness.max()), 0.1)
    # What is not embedded yet, such as the last message written, is taken to mean what its words suggest.
    guess = np.where(pool.embedded, 0, words)
    meaning = pool.closeness / top + guess
    context = _closeness_in_context(pool.vectors, around, direction)
    # A word is on topic if the passages that have it are close in meaning.
    on_topic = np.maximum(pool.passage_closeness, 0) @ pool.present / (pool.present.sum(axis=0) + 1) + 1e-3
    lengths = pool.items["length"] / corpus.item_length
    return {
        "meaning": meaning,
        "close_meaning": (pool.closeness.clip(0) / 0.6) ** 3 + guess**3 * top,
        "context_meaning": np.where(pool.embedded, context / max(float(context.max()), 0.1), guess),
        "next_meaning": _padded(meaning)[around.next],
        "topic_words": share_of_best(corpus.bm25(pool.counts, lengths, emphasis=on_topic)),
    }


def _closeness_in_context(vectors: Array, around: _Neighbours, direction: Array) -> Array:
    """The cosine of each vector with its neighbours' added in. Worked out from products, which copies far less."""
    before, after = vectors.take(around.previous, 0), vectors.take(around.next, 0)
    early, late = _SHARES[0] * (around.previous != NOBODY), _SHARES[1] * (around.next != NOBODY)
    along, square = vectors @ direction, np.vecdot(vectors, vectors)
    along = along + early * along[around.previous] + late * along[around.next]
    square = square + early**2 * square[around.previous] + late**2 * square[around.next]
    square += 2 * (early * np.vecdot(vectors, before) + late * np.vecdot(vectors, after))
    square += 2 * early * late * np.vecdot(before, after)
    cosines: Array = along / np.sqrt(square + 1e-9)
    return cosines


def _manner(pool: Pool, question: Question, doubt: Array) -> Signals:
    """What sort of text it is. Nothing counts against one that has all the question's words."""
    items = pool.items
    assistant = items["by_assistant"]
    to_assistant = bool(WANTS_ASSISTANT.search(question.text))

    return {
        "asks": items["asks"],
        "long": doubt * np.log(np.minimum(items["row_count"], _LONG)) / np.log(_LONG),
        "about_listener": doubt * items["about_listener"],
        "gives_time": pool.has(Cue.TIME) & bool(WANTS_TIME.search(question.text)),
        "gives_amount": pool.has(Cue.AMOUNT) & ~assistant & bool(WANTS_AMOUNT.search(question.text)),
        "asked_of_assistant": assistant & to_assistant,
    }
