"""Decides whether a prompt that asked for no memory should be shown any, and which.

Ranking scores only compare candidates with each other. This takes absolute measures of the best few, and a very small
network, fitted by benchmarks/silence.py, turns them into the odds that the project has something on the prompt.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from remora.search.analysis import content_terms
from remora.search.arrays import Array
from remora.search.question import Question
from remora.search.ranking import Ranking, mode_of
from remora.search.stopwords import ROUTINE_WORDS
from remora.search.wording import is_question

Network = Mapping[str, Any]

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
CALIBRATION: Mapping[str, Network] = json.loads(CALIBRATION_FILE.read_bytes())

_LEADERS = 3
_ROUTINE = frozenset(content_terms(ROUTINE_WORDS))
_ROUTINE_WEIGHT = 0.3
# A project that has said each word of a routine request this often has only been doing the routine.
_HABITUAL = 5
# The network has seen no larger project, and is not trusted to extrapolate.
_LARGEST_FITTED = 12_000
_FAINT = 0.16
_SHORT_QUESTION = 8
_CLOSE_FOR_US = 0.24
_COMPANION_SCORE = 0.4
_COMPANION_WORDS = 0.55
_COMPANION_CLOSENESS = 0.55
_AT_HAND = re.compile(r"\bthis\b(?! (?:project|repo))|这[个段](?!项目|仓库)", re.IGNORECASE)
# Whoever says "we" takes it that the listener was there.
_SHARED = re.compile(r"\b(?:we|our|remind me|this (?:project|repo))\b|我们|咱|这个?(?:项目|仓库)", re.IGNORECASE)
_OURS = re.compile(r"\b(?:we|our|my|(?:did|have|am|do) i)\b|咱|(?<![帮给])我", re.IGNORECASE)


def worth_showing(ranking: Ranking, question: Question) -> Array:
    """Places in the pool, best first; usually none."""
    verdict = plain_verdict(ranking, question)
    if verdict is None:
        verdict = log_odds(CALIBRATION[mode_of(ranking.pool)], measures(ranking, question)) > 0
    return companions(ranking, question) if verdict else ranking.order[:0]


def plain_verdict(ranking: Ranking, question: Question) -> bool | None:
    """The answer where it takes no weighing."""
    if not len(ranking.order) or question.empty:
        return False
    asking = is_question(question.text)
    subject = sum(weight for term, weight in question.weights.items() if term not in _ROUTINE)
    habitual = not asking and (ranking.pool.corpus.frequencies > _HABITUAL).all()
    if subject < 0.5 and (habitual or _AT_HAND.search(question.text)):
        return False
    # A project that is all about one thing has no rare word for it.
    is_keyword = subject >= 1 and len(question.text.split()) == 1 and not asking
    if (subject >= 2 or is_keyword) and ranking.pool.covered(question.weights)[ranking.order[:_LEADERS]].max() > 0.99:
        return True
    # "What did we do yesterday?" has no subject but its period.
    if asking and subject <= 2 and _OURS.search(question.text) and ranking.parts["period"][ranking.order[0]]:
        return True
    about_us = asking and subject <= _SHORT_QUESTION and _SHARED.search(question.text)
    if about_us and ranking.pool.closeness[ranking.order[0]] >= _CLOSE_FOR_US:
        return True
    if not ranking.pool.present.any() and ranking.pool.closeness.max() < _FAINT:
        return False
    return None


def measures(ranking: Ranking, question: Question) -> dict[str, float]:
    pool, corpus, top = ranking.pool, ranking.pool.corpus, ranking.order[:_LEADERS]
    own = {term: weight for term, weight in question.weights.items() if term not in question.pasted}
    telling = {term: weight * (_ROUTINE_WEIGHT if term in _ROUTINE else 1) for term, weight in own.items()}
    length = sum(telling.values()) + 1e-6
    weights = np.array([telling.get(term, 0) for term in corpus.terms])
    # From 1 for a term of a single passage down to 0 for one that is everywhere.
    rarity = corpus.worth / corpus.weights / np.log1p((corpus.passages - 0.5) / 1.5)
    whole = np.array([len(term) > 1 and not term.isdigit() for term in corpus.terms], np.bool_)
    each = pool.present @ np.array([weights, weights * rarity, weights * rarity * whole]).T
    covered, matched, matched_whole = pool.per_item(np.maximum, each)[top].T
    found = {
        "size": np.log(min(pool.searched, _LARGEST_FITTED)),
        "length": np.log1p(length),
        "brevity": np.exp(-length),
        "routine": 1 - length / (sum(own.values()) + 1e-6),
        "question": is_question(question.text),
        "speaker": pool.items["named"][top].any(),
        "known": weights.sum() / length,
        "covered": covered.max() / length,
        "matched": np.log1p(matched.max()),
        "matched_whole": np.log1p(matched_whole.max()),
        "passage_length": np.log1p(pool.items["length"][top[0]] / pool.items["row_count"][top[0]]),
    }
    if corpus.direction is not None:
        closest = np.sort(np.append(pool.closeness, np.zeros(5)))
        found |= {
            "closeness": pool.closeness[top].max(),
            "mean_closeness": pool.closeness[top].mean(),
            "closest": closest[-1],
            "standing_out": pool.closeness[top].max() - closest[-5],
            "margin": pool.closeness[top].max() - closest[-2],
            "words_and_meaning": (np.log1p(matched) * pool.closeness[top]).max(),
            "chatter": corpus.chatter,
        }
    return {name: float(value) for name, value in found.items()}


def log_odds(network: Network, measured: Mapping[str, float]) -> float:
    inputs = np.array([measured[name] for name in network["inputs"]])
    hidden = np.tanh(inputs @ np.array(list(network["inputs"].values())) + network["offsets"])
    return float(hidden @ network["outputs"] + network["bias"])


def companions(ranking: Ranking, question: Question) -> Array:
    """The best match, and those others that are not far behind and have some tie of their own to the prompt."""
    pool, order = ranking.pool, ranking.order
    tied = (ranking.parts["context"] != 0) | (ranking.parts["period"] != 0)
    tied |= ranking.parts.get("newer", 0) != 0
    tied |= pool.embedded & (pool.closeness >= _COMPANION_CLOSENESS * pool.closeness[order[0]])
    kept = tied & (ranking.scores >= _COMPANION_SCORE * ranking.scores[order[0]])
    kept |= pool.covered(question.weights) >= _COMPANION_WORDS
    kept[order[0]] = True
    shown: Array = order[kept[order]]
    return shown
