"""A page without a model: excerpts of what matches, in order."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from remora.llm import estimate_tokens
from remora.pages.lines import Line, new_line
from remora.pages.page import Page
from remora.pages.sources import Source
from remora.screening.blocks import one_line
from remora.screening.injection import find_injection
from remora.screening.patterns import HAN

_HAN = re.compile(f"[{HAN}]")
_CHINESE_SHARE = 0.15


def is_chinese(texts: Iterable[str]) -> bool:
    text = "".join(texts)
    return len(_HAN.findall(text)) > _CHINESE_SHARE * len(text)


def dated(source: Source, text: str) -> str:
    return f"{text} ({', '.join(filter(None, (source.by, source.day)))})"


def digest(page: Page, sources: Sequence[Source], size: int) -> list[Line]:
    lines: dict[str, Line] = {}
    for source in in_turns(sources):
        text = one_line(source.excerpt)
        if text and text not in lines and not find_injection(text):
            cites = (each.ref for each in (source, *source.others))
            lines[text] = new_line(page, source.section, text, "digest", cites)
    order = list(dict.fromkeys(source.section for source in sources))
    return sorted(within_size(lines.values(), size), key=lambda line: order.index(line.section))


def in_turns(sources: Sequence[Source]) -> list[Source]:
    """The first of each section, then the second, so that a long section starves no other."""
    sections: dict[str, list[Source]] = {}
    for source in sources:
        sections.setdefault(source.section, []).append(source)
    return [source for turn in zip_longest(*sections.values()) for source in turn if source]


def within_size(lines: Iterable[Line], tokens: int) -> list[Line]:
    kept = []
    for line in lines:
        if (cost := estimate_tokens(line.text)) <= tokens:
            tokens -= cost
            kept.append(line)
    return kept
