"""Finds the sessions in which each of several keywords occurs."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from remora.search.analysis import codes, normalise, spellings
from remora.search.arrays import Array, distinct
from remora.search.index_files import Contents
from remora.search.passage_terms import TermFinder
from remora.search.query import Within

_PASSAGES_PER_KEYWORD = 3

ReadTexts = Callable[[list[int]], dict[int, str]]


def find_sources(contents: Contents, keywords: Sequence[str], read_texts: ReadTexts) -> dict[str, list[int]]:
    """By source, the ids of a few passages for each keyword."""
    catalog = contents.catalog
    allowed = catalog.allowed(Within())
    places = []
    shared = np.arange(len(catalog.names)) > 0
    for keyword in keywords:
        rows = _rows_with(contents, keyword)
        rows = rows[allowed[catalog.rows["item"][rows]]]
        sources = catalog.items["source"][catalog.rows["item"][rows]]
        shared &= np.bincount(sources, minlength=len(shared)) > 0
        places.append((sources, catalog.rows["id"][rows]))

    found: dict[int, list[int]] = {source: [] for source in np.flatnonzero(shared).tolist()} if keywords else {}
    for keyword, (sources, ids) in zip(keywords, places, strict=True):
        waiting = defaultdict(list)
        for source, passage in zip(sources[shared[sources]].tolist(), ids[shared[sources]].tolist(), strict=True):
            waiting[source].append(passage)
        # Having all the terms of a longer keyword does not yet put them side by side.
        sure = waiting if _is_one_term(keyword) else _confirm(waiting, keyword, read_texts)
        found = {source: ids + sure[source][:_PASSAGES_PER_KEYWORD] for source, ids in found.items() if source in sure}
    return {str(catalog.names[source]): list(dict.fromkeys(ids)) for source, ids in found.items()}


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


def _confirm(waiting: dict[int, list[int]], keyword: str, read_texts: ReadTexts) -> dict[int, list[int]]:
    """Reads each source's first passage, and the others only where that one fails."""
    needle = _plain(keyword)
    sure: dict[int, list[int]] = {}
    for part in slice(1), slice(1, None):
        owners = {passage: source for source, ids in waiting.items() if source not in sure for passage in ids[part]}
        for passage, text in read_texts(list(owners)).items():
            if needle in _plain(text):
                sure.setdefault(owners[passage], []).append(passage)
    return sure


def _plain(text: str) -> str:
    return normalise(text).casefold().replace("_", "").replace("’", "'")
