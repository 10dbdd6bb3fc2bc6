"""Cuts a text into passages that the embedding model can read whole."""

import math
import re

# About 120 tokens in any script: UTF-8 spends three bytes on a Chinese character, which is most of a token.
PASSAGE_BYTES = 480

# Best first. A cut falls at the end of a match.
_BOUNDARIES = tuple(
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*\n",
        r"\n",
        r"[.!?][\"')\]]*\s|[。！？][”’」）]*",
        r"[,;:]\s|[，；：、]",
        r"\s",
        r"\W",
    )
)


def split(text: str) -> list[str]:
    """Passages of similar size, cut at the most natural boundary in reach, which joined are exactly `text`."""
    passages = []
    start, remaining = 0, _size(text)
    while remaining > PASSAGE_BYTES:
        reach = text[start : start + PASSAGE_BYTES]
        while (size := _size(reach)) > PASSAGE_BYTES:
            reach = reach[: len(reach) * PASSAGE_BYTES // size]
        even_share = remaining / math.ceil(remaining / PASSAGE_BYTES)
        passage = reach[: _cut(reach, round(len(reach) * even_share / size))]
        passages.append(passage)
        start += len(passage)
        remaining -= _size(passage)
    return [*passages, text[start:]] if text else []


def _cut(reach: str, ideal: int) -> int:
    for boundary in _BOUNDARIES:
        cuts = [found.end() for found in boundary.finditer(reach, ideal // 2) if found.end() <= ideal * 1.5]
        if cuts:
            return min(cuts, key=lambda cut: abs(cut - ideal))
    return min(ideal, len(reach))


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))
