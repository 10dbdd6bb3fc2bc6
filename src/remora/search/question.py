"""A query read into what the indexes are asked: weighted terms, a vector, periods and speakers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from remora.clock import to_millis
from remora.errors import Unavailable
from remora.search.analysis import content_terms, index_terms
from remora.search.arrays import Array
from remora.search.dates import find_periods
from remora.search.embedding import Model
from remora.search.query import Query
from remora.search.splitting import split
from remora.search.wording import edges, own_words

_MOST_TERMS = 400
_PASTED_WEIGHT = 0.3
_PREVIOUS_WEIGHT = 0.6
_PREVIOUS_CHARACTERS = 300
_SPEAKER_WEIGHT = 0.1


@dataclass(frozen=True)
class Question:
    text: str
    """The asker's own words."""
    weights: dict[str, float]
    pasted: frozenset[str]
    """The terms that occur only in pasted logs and code."""
    vector: Array | None
    periods: list[tuple[int, int]]
    speakers: list[str]
    """Those it names."""
    empty: bool
    """Whether it is nothing but stop words."""


def read_question(text: str, previous: str, query: Query, speakers: Iterable[str], model: Model | None) -> Question:
    text = edges(text)
    own = own_words(text)
    previous = own_words(edges(previous))[-_PREVIOUS_CHARACTERS:]
    asked = {term: weight * _PREVIOUS_WEIGHT for term, weight in content_terms(previous).items()}
    asked |= content_terms(own)
    if empty := not asked:
        asked = dict.fromkeys(index_terms(own), 1.0)
    pasted = {} if own == text else content_terms(text)
    weights = {term: weight * _PASTED_WEIGHT for term, weight in pasted.items() if term not in asked} | asked
    weights = dict(list(weights.items())[-_MOST_TERMS:])

    # A person rarely says their own name, and it would dominate the vector.
    named = _named(own, speakers)
    subject = f"{previous}\n{own}".strip()
    for name in named:
        weights |= {term: _SPEAKER_WEIGHT for term in content_terms(name) if term in weights}
        subject = _mention(name).sub("", subject)
    if model and subject.strip() and (model.name, subject) not in query.vectors:
        query.vectors[model.name, subject] = _embed(subject, model)
    return Question(
        own,
        weights,
        frozenset(weights.keys() - asked.keys()),
        query.vectors.get((model.name, subject)) if model else None,
        [(to_millis(period.start), to_millis(period.end)) for period in find_periods(own, query.now)],
        named,
        empty,
    )


def _embed(text: str, model: Model) -> Array | None:
    """The vector of a text's beginning and end."""
    pieces = split(text)
    try:
        vector: Array = sum(
            map(model.encode_query, [*pieces[:1], *pieces[1:][-1:]]), np.zeros(model.dimensions, np.float32)
        )
    except Unavailable:
        return None
    return vector / max(float(np.linalg.norm(vector)), 1e-9)


def _named(text: str, speakers: Iterable[str]) -> list[str]:
    folded = text.casefold()
    likely = (name for name in speakers if name.casefold() in folded and content_terms(name))
    return sorted(name for name in likely if _mention(name).search(text))


def _mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?:['’]s|的)?(?![A-Za-z0-9])", re.IGNORECASE)
