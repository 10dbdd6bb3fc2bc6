"""Weighs a question against all the projects searched as if they were one, so that their scores compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from remora.search.analysis import codes
from remora.search.arrays import Array
from remora.search.index_files import Contents
from remora.search.passage_terms import TermFinder
from remora.search.question import Question
from remora.search.text_index import Committed

_MOST_TERMS = 48
# The background counts as this many passages of the mean, which keeps a tiny project from being its own norm.
_BACKGROUND_PASSAGES = 30
_SATURATION = 1.2


@dataclass(frozen=True)
class View:
    """One project as one search sees it."""

    contents: Contents
    committed: Committed
    recent_counts: Array
    """How often each row past the committed ones has each term."""


@dataclass(frozen=True)
class Corpus:
    passages: int
    passage_length: float
    item_length: float
    terms: list[str]
    """The question's terms that occur somewhere. The arrays below follow this list."""
    finder: TermFinder
    weights: Array
    frequencies: Array
    worth: Array
    """Weight times rarity."""
    centre: Array | None
    """The mean vector: what all passages have in common, which is taken off before any are compared."""
    direction: Array | None
    """The unit vector from the centre towards the question."""
    chatter: float
    """How close the question is to talk that has no subject."""

    def bm25(
        self, counts: Array, relative_length: Array, length_effect: float = 0.75, emphasis: Array | int = 1
    ) -> Array:
        damping = (_SATURATION * (1 - length_effect + length_effect * relative_length)).astype(np.float32)
        scores: Array = (counts / (counts + damping[:, None])) @ (self.worth * emphasis) * (_SATURATION + 1)
        return scores


def weigh(indexes: Sequence[Contents], question: Question, background: Array) -> tuple[Corpus, list[View]]:
    terms = list(question.weights)
    asked = TermFinder(np.array(codes(terms), np.uint32))
    frequencies = np.zeros(len(terms))
    seen = []
    for contents in indexes:
        committed = contents.text.committed
        counts = contents.terms.count(np.arange(committed.rows, len(contents.terms.rows)), asked)
        frequencies += committed.frequencies(asked.codes) + np.count_nonzero(counts, axis=0)
        seen.append((contents, committed, counts))

    passages = sum(len(contents.catalog.rows) for contents in indexes)
    length = max(sum(len(contents.terms.terms) for contents in indexes), 1)
    weights = np.fromiter(question.weights.values(), np.float32)
    worth = (weights * np.log1p((passages - frequencies + 0.5) / (frequencies + 0.5))).astype(np.float32)
    kept = np.flatnonzero(frequencies)
    kept = kept[np.argsort(-worth[kept], kind="stable")[:_MOST_TERMS]]

    centre = direction = None
    chatter = 0.0
    if question.vector is not None:
        # The less a model's vectors lean one way, the more of the chatter's mean is peculiar to chatter.
        usual = background.mean(axis=0)
        usual *= np.linalg.norm(usual)
        total = sum((contents.vectors.total for contents in indexes), usual * _BACKGROUND_PASSAGES)
        chatter = float((background @ question.vector).max())
        count = sum(contents.vectors.count for contents in indexes) + _BACKGROUND_PASSAGES
        centre = (total / count).astype(np.float32)
        direction = (question.vector - centre) / max(float(np.linalg.norm(question.vector - centre)), 1e-9)
    corpus = Corpus(
        passages=passages,
        passage_length=length / passages,
        item_length=length / sum(len(contents.catalog.items) for contents in indexes),
        terms=[terms[place] for place in kept],
        finder=TermFinder(asked.codes[kept]),
        weights=weights[kept],
        frequencies=frequencies[kept],
        worth=worth[kept],
        centre=centre,
        direction=direction,
        chatter=chatter,
    )
    return corpus, [View(contents, committed, counts[:, kept]) for contents, committed, counts in seen]
