"""Finds the sessions in which a keyword occurs."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from remora.search.analysis import codes, normalise, spellings
from remora.search.arrays import Array, distinct
from remora.search.index_files import Contents
from remora.search.passage_terms import TermFinder
from remora.search.query import Within

_PASSAGES_PER_SOURCE = 3

ReadTexts = Callable[[list[int]], dict[int, str]]


class Occurrences:
    """The index says where a keyword may be. Reading the text to be sure is left for the sources that are wanted."""

    def __init__(self, contents: Contents, keyword: str, read_texts: ReadTexts) -> None:
        catalog = contents.catalog
        rows = _rows_with(contents, keyword)
        rows = rows[catalog.allowed(Within(archived=True))[catalog.rows["item"][rows]]]
        sources = catalog.items["source"][catalog.rows["item"][rows]]
        numbers, counts = np.unique(sources, return_counts=True)
        spans = zip(numbers.tolist(), pairwise([0, *counts.cumsum().tolist()]), strict=True)
        self._spans = {str(catalog.names[number]): span for number, span in spans if number}
        self._ids = catalog.rows["id"][rows[np.argsort(sources, kind="stable")]]
        self._keyword, self._read_texts = keyword, read_texts
        self.possible = self._spans.keys()
        """The sources with a passage that has all the keyword's terms."""

    def among(self, sources: Iterable[str]) -> dict[str, list[int]]:
        """Those of these sources that hold the keyword, each with the ids of a few passages that do."""
        waiting = {each: self._ids[slice(*self._spans[each])].tolist() for each in sources if each in self._spans}
        # Having all the terms of a longer keyword does not yet put them side by side.
        sure = waiting if _is_one_term(self._keyword) else _confirm(waiting, self._keyword, self._read_texts)
        return {source: ids[:_PASSAGES_PER_SOURCE] for source, ids in sure.items()}


def _rows_with(contents: Contents, keyword: str) -> Array:
    committed = contents.text.committed
    recent = np.arange(committed.rows, len(contents.terms.rows))
    found = [recent[:0]]
    for spelling in spellings(keyword):
        if wanted := codes(spelling):
            counts = contents.terms.count(recent, TermFinder(np.array(wanted, np.uint32)))
            found += [committed.having_all(wanted), recent[counts.all(axis=1)]]
    return distinct(np.concatenate(found))


def _is_one_term(keyword: str) -> bool:
    return keyword.isalnum() and [len(spelling) for spelling in spellings(keyword)] == [1]


def _confirm(waiting: dict[str, list[int]], keyword: str, read_texts: ReadTexts) -> dict[str, list[int]]:
    """Reads each source's first passage, and the others only where that one fails."""
    needle = _plain(keyword)
    sure: dict[str, list[int]] = {}
    for part in slice(1), slice(1, None):
        owners = {passage: source for source, ids in waiting.items() if source not in sure for passage in ids[part]}
        for passage, text in read_texts(list(owners)).items():
            if needle in _plain(text):
                sure.setdefault(owners[passage], []).append(passage)
    return sure


def _plain(text: str) -> str:
    return normalise(text).casefold().replace("_", "").replace("’", "'")
