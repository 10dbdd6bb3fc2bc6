"""The part of a text that matched a query."""

from collections import Counter

from remora.search.analysis import content_terms, located_terms

_ELLIPSIS = "…"
# How far a cut may move to avoid falling inside a word.
_WORD_REACH = 15


def snippet(text: str, query_text: str, chars: int) -> str:
    """At most `chars` characters, ellipses included, around the place where most of the query's terms meet."""
    text = text.strip()
    if len(text) <= chars:
        return text
    room = chars - 2 * len(_ELLIPSIS)
    if room <= 0:
        return text[: max(chars, 0)]
    first, last = _densest(text, content_terms(query_text), room * 3 // 4)
    start = max(0, min(first - (room - (last - first)) // 3, len(text) - room))
    end = start + room
    if start > 0 and (space := text.find(" ", start - 1, min(first, start + _WORD_REACH))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", max(last + 1, end - _WORD_REACH), end + 1)) >= 0:
        end = space
    return _ELLIPSIS * (start > 0) + text[start:end].strip() + _ELLIPSIS * (end < len(text))


def _densest(text: str, weights: dict[str, float], width: int) -> tuple[int, int]:
    """Where the first and last terms of the best stretch start. A term that is all over the text counts for less."""
    found = sorted((at, term) for at, term in located_terms(text) if term in weights)
    worth = {term: weights[term] / count**0.5 for term, count in Counter(term for _, term in found).items()}
    inside: Counter[str] = Counter()
    best, best_score, score, left = (0, 0), 0.0, 0.0, 0
    for at, term in found:
        inside[term] += 1
        score += worth[term] * (inside[term] == 1)
        while at - found[left][0] > width:
            leaving = found[left][1]
            inside[leaving] -= 1
            score -= worth[leaving] * (inside[leaving] == 0)
            left += 1
        if score > best_score + 1e-9:
            best, best_score = (found[left][0], at), score
    return best
