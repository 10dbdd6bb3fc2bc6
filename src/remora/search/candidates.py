"""Gathers the few hundred items worth ranking, with the raw evidence on each."""

from collections.abc import Callable, Sequence

import numpy as np

from remora.search.arrays import NOBODY, Array, distinct, firsts, largest, spans
from remora.search.catalog import Catalog
from remora.search.corpus import Corpus, View, weigh
from remora.search.index_files import Contents
from remora.search.pool import Pool, Table
from remora.search.query import Within
from remora.search.question import Question

SEEDS = 48
# When a filter leaves no more rows than this, reading their terms is quicker than paging through tantivy's hits.
_FEW_ROWS = 1500
# How far down the hits to look for texts that differ.
_DEEPEST = 1000
_COPIED = (
    "time",
    "weight",
    "length",
    "asks",
    "about_listener",
    "cues",
    "by_assistant",
    "in_conversation",
    "digest",
    "row_count",
)

Best = Callable[[int], tuple[Array, Array]]
"""Given a count, that many of the best rows or all that there are, and their scores."""


def gather(indexes: Sequence[Contents], question: Question, within: Within, limit: int, background: Array) -> Pool:
    corpus, views = weigh(indexes, question, background)
    allowed = [view.contents.catalog.allowed(within) for view in views]
    rows = [view.contents.catalog.by_row(items[:-1]) for view, items in zip(views, allowed, strict=True)]
    parts = [_gather(*each, corpus, question, max(SEEDS, limit)) for each in zip(views, allowed, rows, strict=True)]
    first = 0
    for project, (items, _) in enumerate(parts):
        # The same text in another project is not a repeat.
        items["digest"] ^= project
        for name in "previous", "next", "session":
            items[name][items[name] != NOBODY] += first
        first += len(items["time"])
    items, passages = map(_joined, zip(*parts, strict=True))
    items["first"] = items["row_count"].cumsum() - items["row_count"]
    return Pool(corpus, items, passages, int(sum(map(np.count_nonzero, rows))))


def _joined(tables: Sequence[Table]) -> Table:
    return tables[0] if len(tables) == 1 else {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}


def in_periods(times: Array, periods: Sequence[tuple[int, int]]) -> Array:
    inside = np.zeros(len(times), np.bool_)
    for start, end in periods:
        inside |= (times >= start) & (times < end)
    return inside


def _gather(
    view: View, allowed: Array, allowed_rows: Array, corpus: Corpus, question: Question, seeds: int
) -> tuple[Table, Table]:
    contents, catalog = view.contents, view.contents.catalog
    found = _seeds(view, corpus, allowed_rows, seeds)
    if question.periods:
        dated = allowed_rows & catalog.by_row(in_periods(catalog.items["time"], question.periods))
        found += [*_seeds(view, corpus, dated, seeds), np.flatnonzero(dated)[-seeds:]]
    members = catalog.rows["item"][np.concatenate(found)]
    around = np.concatenate([catalog.items["previous"][members], catalog.items["next"][members]])
    members = distinct(np.concatenate([members, around[allowed[around]]]))

    items = {name: catalog.items[name][members] for name in _COPIED}
    for name, edge in ("previous", "opens"), ("next", "closes"):
        linked = catalog.items[name][members]
        places = members.searchsorted(linked)
        items[name] = np.where(members.take(places, mode="clip") == linked, places, NOBODY)
        items[edge] = ~allowed[linked]
    # An item outside any conversation is a session of its own.
    sessions = np.where(items["in_conversation"], catalog.items["source"][members], -1 - members)
    order = sessions.argsort(kind="stable")
    items["session"] = order[sessions[order].searchsorted(sessions)]
    speakers = catalog.items["speaker"][members, None]
    items["named"] = (speakers == [catalog.number_of(name) for name in question.speakers]).any(axis=1)

    rows = spans(catalog.items["first_row"][members], items["row_count"])
    passages = {
        "id": catalog.rows["id"][rows],
        "length": contents.terms.rows["length"][rows],
        "counts": contents.terms.count(rows, corpus.finder),
    }
    if corpus.centre is not None:
        passages["vector"] = contents.vectors.about(rows, corpus.centre)
    return items, passages


def _seeds(view: View, corpus: Corpus, allowed: Array, count: int) -> list[Array]:
    """The best rows by keyword, and by meaning."""
    if len(allowed) <= count:
        return [np.flatnonzero(allowed)]
    catalog = view.contents.catalog
    found = [_different_texts(catalog, _by_keyword(view, corpus, allowed), count)]
    if corpus.direction is not None:
        near = view.contents.vectors.nearest(corpus.direction, allowed, count)
        found.append(_different_texts(catalog, lambda _: near, count))
    return found


def _by_keyword(view: View, corpus: Corpus, allowed: Array) -> Best:
    terms, committed = view.contents.terms, view.committed
    few = np.count_nonzero(allowed[: committed.rows]) <= min(_FEW_ROWS, committed.rows // 4)
    rows = np.flatnonzero(allowed if few else allowed[committed.rows :]) + (0 if few else committed.rows)
    counts = terms.count(rows, corpus.finder) if few else view.recent_counts[rows - committed.rows]
    scores = corpus.bm25(counts, terms.rows["length"][rows] / corpus.passage_length)
    rows, scores = rows[scores > 0], scores[scores > 0]

    def best(count: int) -> tuple[Array, Array]:
        depth = count
        while not few:
            hits, _ = committed.best(corpus.finder.codes, corpus.weights, depth)
            kept = allowed[hits]
            if len(hits) < depth or 2 * np.count_nonzero(kept) >= count:
                # tantivy's own scores depend on how many rows it has yet, which differs from node to node.
                hits = hits[kept]
                points = corpus.bm25(
                    terms.count(hits, corpus.finder), terms.rows["length"][hits] / corpus.passage_length
                )
                return np.append(rows, hits), np.append(scores, points)
            depth *= 8
        return rows, scores

    return best


def _different_texts(catalog: Catalog, best: Best, count: int) -> Array:
    """The best rows of `count` different texts: neither repeats nor the passages of one long text take every place."""
    depth = 3 * count
    while True:
        rows, scores = best(depth)
        top = largest(scores, depth)
        rows = rows[top[np.lexsort((-catalog.rows["id"][rows[top]], -scores[top]))]]
        items = catalog.rows["item"][rows]
        # The person's own saying of a text is kept beside an assistant's repeat of it.
        kept = firsts(catalog.items["digest"][items] ^ catalog.items["by_assistant"][items])
        if 2 * len(kept) >= count or 2 * len(rows) < depth or depth >= _DEEPEST:
            chosen: Array = rows[kept[:count]]
            return chosen
        depth = _DEEPEST
