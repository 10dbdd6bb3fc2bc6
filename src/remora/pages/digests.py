"""A page without a model: excerpts of what matches, in order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from remora.llm import estimate_tokens
from remora.pages.lines import Line, new_line
from remora.pages.page import Page
from remora.pages.sources import Source
from remora.screening.blocks import one_line
from remora.screening.injection import find_injection
from remora.screening.patterns import HAN
from remora.search.overlap import words_of
from remora.search.snippets import snippet

EXCERPT_CHARS = 280
_HAN = re.compile(f"[{HAN}]")
_CHINESE_SHARE = 0.15
_SECTIONS = {
    "fact": ("Remembered", "已记住的"),
    "task": ("Open tasks", "未完成的任务"),
    "document": ("From documents", "来自文档"),
    "commit": ("From commits", "来自提交"),
    "message": ("From conversations", "来自对话"),
}


def is_chinese(texts: Iterable[str]) -> bool:
    text = "".join(texts)
    return len(_HAN.findall(text)) > _CHINESE_SHARE * len(text)


def excerpted(sources: Sequence[Source], question: str) -> list[Source]:
    """Matches, under a heading for each kind. What a fact says is not quoted again from a message."""
    chinese, stated = is_chinese([question]), [words_of(each.text) for each in sources if each.kind == "fact"]
    found = [
        replace(each, section=_SECTIONS[kind][chinese], excerpt=dated(each, _gist(each, question)))
        for kind in _SECTIONS
        for each in sources
        if each.kind == kind
    ]
    return [each for each in found if each.kind != "message" or not any(fact <= words_of(each.text) for fact in stated)]


def _gist(source: Source, question: str) -> str:
    # Half of a fact can say the opposite.
    return source.text if source.kind == "fact" else snippet(source.text, question, EXCERPT_CHARS)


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
