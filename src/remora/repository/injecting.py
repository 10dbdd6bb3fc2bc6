"""Which commits and documents are worth injecting unasked.

There are thousands of them, and every routine request shares words with some. An agent can also read the repository
for itself. So they only answer questions, must cover the question in one passage, and never crowd out the rest.
"""

from collections.abc import Callable
from dataclasses import replace

from remora.projects.things import KINDS
from remora.screening.patterns import lazy
from remora.search.analysis import content_terms
from remora.search.overlap import words_of
from remora.search.query import Match, Query
from remora.search.wording import closing_question

_KINDS = ("commit", "document")
_MOST = 3
_COVERED = 0.6

_ASKS = lazy(
    r"""(?:^|[.!?,;:\n。]|\b(?:and|but|so|me|us|explain|know|remember|recall|wonder))
        [ ]*(?:why|how|when|where|which|who|what)\b
    |\b(?:reason|rationale|history)[ ](?:for|behind|of)\b|\b(?:did|have|do)[ ]we\b
    |为什么|为啥|为何|原因|怎么|怎样|如何|什么|哪[个些里儿次]|谁|多少|多久|当初|来历"""
)
_FILLER = "why use reason rationale history explain tell know project repo 为什么 我们 使用 原因 项目 当初"


def without_noise(relevant: Callable[[Query], list[Match]], query: Query) -> list[Match]:
    """What `relevant` finds, less the commits and documents that would be noise."""
    matches = relevant(query)
    if not (own := [match for match in matches if match.kind in _KINDS]):
        return matches
    others = [match for match in matches if match.kind not in _KINDS]
    if len(matches) == query.limit:
        others = relevant(replace(query, within=replace(query.within, kinds=KINDS.keys() - _KINDS)))
    question = closing_question(query.text) or query.text
    asks, filler = _ASKS().search(question.lower()) is not None, words_of(_FILLER)
    weights = {term: weight for term, weight in content_terms(question).items() if term not in filler}

    def answers(match: Match) -> bool:
        stored_on_purpose = match.role in ("user", "agent")
        covered = sum(weights[term] for term in weights.keys() & words_of(match.text))
        return covered > 0 and (asks or stored_on_purpose) and covered >= _COVERED * sum(weights.values())

    return others + [match for match in own if answers(match)][:_MOST]
