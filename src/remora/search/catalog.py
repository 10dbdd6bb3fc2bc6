"""What an index knows of its items (messages, facts and so on) and their passages, short of words and vectors."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sqlalchemy import Row

from remora.search.analysis import fingerprint
from remora.search.arrays import NOBODY, Array, Columns, Lookup
from remora.search.cues import cues_of, listener_share, question_share
from remora.search.query import Within

Record = Row[*tuple[Any, ...]]
Item = Sequence[Record]
"""The passages of one ref, in order."""

_ABSENT, _LIVE, _ARCHIVED = range(3)
_STATES = {"live": _LIVE, "archived": _ARCHIVED}
_ITEM_COLUMNS: dict[str, DTypeLike] = {
    "ref": np.int64,
    "digest": np.int64,
    "first_row": np.int32,
    "row_count": np.int32,
    "length": np.float32,
    "asks": np.float16,
    "about_listener": np.float16,
    "cues": np.uint8,
    "time": np.int64,
    "since": np.float64,
    "weight": np.float32,
    "state": np.uint8,
    "kind": np.int32,
    "source": np.int32,
    "speaker": np.int32,
    "by_assistant": np.bool_,
    "in_conversation": np.bool_,
    "previous": np.int32,
    "next": np.int32,
}
_ROW_COLUMNS: dict[str, DTypeLike] = {"id": np.int64, "item": np.int32}


class Catalog:
    """Items and passages are numbered in the order they arrive. A text never changes."""

    def __init__(self) -> None:
        self.items = Columns(_ITEM_COLUMNS)
        self.rows = Columns(_ROW_COLUMNS)
        self.names: list[str | None] = [None]
        """Kinds, sources and speakers, by the number that stands for them in a column."""
        self.limits: dict[int, list[Any]] = {}
        """The intervals and audience of the few items for which the column `since` does not say it all."""
        self.derive()

    def derive(self) -> None:
        """Works out again what is not saved."""
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._by_ref, self._by_id = Lookup(self.items, "ref"), Lookup(self.rows, "id")
        self._limit_table: Array | None = None
        self.speakers: set[int] = set(np.flatnonzero(np.bincount(self.items["speaker"])).tolist()) - {0}

    def items_of(self, refs: Iterable[str]) -> Array:
        """Each ref's newest item, or NOBODY."""
        return self._by_ref.find(np.fromiter(map(fingerprint, refs), np.int64))

    def rows_of(self, passage_ids: Sequence[int]) -> Array:
        """Each passage's row, or NOBODY."""
        return self._by_id.find(np.array(passage_ids, np.int64))

    def speaker_names(self) -> list[str]:
        return [str(self.names[number]) for number in self.speakers]

    def add(self, items: Sequence[Item], analysed: Sequence[Sequence[str]]) -> Array:
        """Numbers new items, given the terms of each passage. They match nothing until described."""
        old_items, old_rows = len(self.items), len(self.rows)
        numbers = np.arange(old_items, old_items + len(items))
        counts = np.array([len(item) for item in items])
        self.rows.grow(len(analysed))
        self.rows["id"][old_rows:] = [passage.id for item in items for passage in item]
        self.rows["item"][old_rows:] = numbers.repeat(counts)

        starts = counts.cumsum() - counts
        texts = ["".join(passage.text for passage in item) for item in items]
        terms = [list(chain(*analysed[start:end])) for start, end in pairwise([*starts.tolist(), len(analysed)])]
        self.items.grow(len(items))
        new = {
            "ref": [fingerprint(item[0].ref) for item in items],
            "digest": [fingerprint(item[0].kind + text.strip()) for item, text in zip(items, texts, strict=True)],
            "first_row": old_rows + starts,
            "row_count": counts,
            "length": list(map(len, terms)),
            "asks": [question_share(item[-1].text) for item in items],
            "about_listener": list(map(listener_share, terms)),
            "cues": list(map(cues_of, texts, terms)),
            "previous": NOBODY,
            "next": NOBODY,
        }
        for name, values in new.items():
            self.items[name][old_items:] = values
        return numbers

    def describe(self, numbers: Array, heads: Sequence[Record]) -> None:
        """Records all that can change about items, from a passage of each."""
        described = {
            "time": [head.time for head in heads],
            # A message is true and known from one moment on. NaN, here from None, is before no time.
            "since": [head.valid_from if head.valid_from == head.known_from else None for head in heads],
            "weight": [head.weight for head in heads],
            "state": [_STATES.get(head.state, _ABSENT) for head in heads],
            "kind": [self._number(head.kind) for head in heads],
            "source": [self._number(head.source_id) for head in heads],
            "speaker": [self._number(head.speaker) if head.speaker != head.role else 0 for head in heads],
            "by_assistant": [head.role == "assistant" for head in heads],
            "in_conversation": [head.kind == "message" and head.source_id is not None for head in heads],
        }
        for name, values in described.items():
            self.items[name][numbers] = values
        self.speakers |= set(described["speaker"]) - {0}
        for number, head in zip(numbers.tolist(), heads, strict=True):
            limits = [head.valid_from, head.valid_to, head.known_from, head.known_to, head.audience]
            if self.limits.pop(number, None):
                self._limit_table = None
            if head.valid_from != head.known_from or (head.valid_to, head.known_to, head.audience) != (None,) * 3:
                self.limits[number], self._limit_table = limits, None
                self._number(head.audience)

    def retire(self, numbers: Array) -> None:
        self.items["state"][numbers] = _ABSENT
        self.items["in_conversation"][numbers] = False

    def link(self, touched: Array) -> None:
        """Puts the messages of these items' sessions in order again."""
        items = self.items
        sources = np.unique(items["source"][touched])
        members = np.flatnonzero(np.isin(items["source"], sources))
        members = members[items["in_conversation"][members]]
        source = items["source"][members]
        order = np.lexsort((self.rows["id"][items["first_row"][members]], items["time"][members], source))
        members, source = members[order], source[order]
        joined = source[1:] == source[:-1]
        items["previous"][members[:1]] = items["next"][members[-1:]] = NOBODY
        items["previous"][members[1:]] = np.where(joined, members[:-1], NOBODY)
        items["next"][members[:-1]] = np.where(joined, members[1:], NOBODY)

    def by_row(self, values: Array) -> Array:
        """A value of each item, repeated for each of its passages."""
        return values if len(self.rows) == len(self.items) else values.take(self.rows["item"])

    def allowed(self, within: Within) -> Array:
        """Which items may match, and one more False so that NOBODY may not."""
        items = self.items
        everything = np.zeros(len(items) + 1, np.bool_)
        mask = everything[:-1]
        mask |= items["state"] != _ABSENT if within.archived else items["state"] == _LIVE
        if within.kinds is not None:
            mask &= np.logical_or.reduce([items["kind"] == self.number_of(kind) for kind in within.kinds])
        if within.source is not None:
            mask &= items["source"] == self.number_of(within.source)
        if within.not_source_since:
            source, since = within.not_source_since
            members = np.flatnonzero(items["source"] == self.number_of(source))
            mask[members[(items["time"][members] >= since) & items["in_conversation"][members]]] = False
        if within.refs is not None:
            named = np.zeros_like(everything)
            named[self.items_of(within.refs)] = True
            everything &= named
        if within.not_refs:
            everything[self.items_of(within.not_refs)] = False
        for at in within.known_at, within.valid_at if within.historical else None:
            if at is not None:
                mask &= ~(at < items["since"])
        if self.limits:
            mask[self._outside_limits(within)] = False
        return everything

    def _outside_limits(self, within: Within) -> Array:
        if self._limit_table is None:
            # An open end is NaN, which no comparison puts a time beyond.
            self._limit_table = np.array(
                [[number, *limits[:-1], self._numbers[limits[-1]]] for number, limits in self.limits.items()], float
            ).T
        numbers, valid_from, valid_to, known_from, known_to, audience = self._limit_table
        outside = (audience != 0) & (audience != self.number_of(within.audience))
        valid_at: int | Array | None = within.valid_at
        if valid_at is not None and not within.historical:
            # The clock may have been set back, but the present is not before what has already happened to an item.
            valid_at = np.fmax(valid_at, np.fmax(known_from, np.where(valid_to <= known_to, valid_to, np.nan)))
        for at, start, end in (valid_at, valid_from, valid_to), (within.known_at, known_from, known_to):
            if at is not None:
                outside |= (at < start) | (at >= end)
        found: Array = numbers[outside].astype(np.intp)
        return found

    def number_of(self, name: str | None) -> int:
        return self._numbers.get(name, NOBODY)

    def _number(self, name: str | None) -> int:
        if name not in self._numbers:
            self._numbers[name] = len(self.names)
            self.names.append(name)
        return self._numbers[name]
