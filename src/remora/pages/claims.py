"""From what a model wrote to lines: nothing is kept that cites no evidence it was sent."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from remora.llm import cited
from remora.pages.lines import Line, new_line
from remora.pages.page import Page
from remora.screening.blocks import one_line
from remora.screening.injection import find_injection
from remora.screening.screen import clean
from remora.search.overlap import words_of
from remora.settings import Settings

_LINE_CHARS, _SECTION_CHARS = 800, 80
_BORROWED_WORDS = 2
_BULLET_OR_NUMBERS = re.compile(r"^[-*] +| (?:\[[\d, ]{1,40}\]){1,10}(?=[.。]?$)")


class Claim(BaseModel):
    section: str = Field("", description="a short heading")
    text: str = Field(description="one or two sentences")
    cites: list[int] = Field(description="numbers of the entries that support it")


@dataclass(frozen=True)
class Entry:
    """One numbered entry of a prompt: a piece of evidence, or a line that stands for its own."""

    label: str
    text: str
    refs: tuple[str, ...]


class Checker:
    def __init__(self, page: Page, entries: Sequence[Entry], settings: Settings) -> None:
        self._page, self._entries, self._settings = page, entries, settings
        self._words = {entry: words_of(entry.text) for entry in entries}
        self._holders = Counter(word for words in self._words.values() for word in words)

    def line(self, claim: Claim) -> Line | None:
        text = _BULLET_OR_NUMBERS.sub("", one_line(clean(claim.text, self._settings)))
        section = one_line(clean(claim.section, self._settings)).lstrip("# ")[:_SECTION_CHARS]
        named = cited(claim.cites, self._entries)
        if not (named and 0 < len(text) <= _LINE_CHARS) or find_injection(f"{section} {text}"):
            return None
        refs = self.lenders(text, named).union(*(entry.refs for entry in named))
        return new_line(self._page, section, text, "model", refs)

    def lenders(self, text: str, named: Sequence[Entry] = ()) -> set[str]:
        """The evidence that it has words from without saying so. They must go when that is forgotten."""
        foreign = words_of(text).difference(*(self._words[entry] for entry in named))
        rare = {word for word in foreign if self._holders[word] == 1}
        return {ref for each, words in self._words.items() if len(words & rare) >= _BORROWED_WORDS for ref in each.refs}
