"""The tantivy index of a project's passage rows.

A commit takes several milliseconds, so rows gather until there are enough and are then added in the background.
"""

import json
import logging
import shutil
import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from tantivy import Document, FieldType, Index, Occur, Query, SchemaBuilder, Searcher

from remora.search.arrays import Array
from remora.search.passage_terms import PassageTerms
from remora.search.term_codes import TermCodes

log = logging.getLogger(__name__)

COMMIT_AFTER_ROWS = 256
_WAIT_AFTER_ROWS = 4096
_WRITER_BYTES = 30_000_000
LOOK_EVERY_SECONDS = 1.0
_CHECKSUMS = "checksums.json"
_SCHEMA = (
    SchemaBuilder()
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_unsigned_field("row", fast=True)
    .build()
)


@dataclass(frozen=True)
class Committed:
    """An unchanging view of the rows from the first up to `rows`."""

    rows: int = 0
    searcher: Searcher | None = None

    def frequencies(self, codes: Array) -> Array:
        if self.searcher is None:
            return np.zeros(len(codes), np.int64)
        return np.array([self.searcher.doc_freq("terms", str(code)) for code in codes.tolist()], np.int64)

    def best(self, codes: Array, weights: Array, count: int) -> tuple[Array, Array]:
        """The `count` best rows by BM25, and their scores."""
        boosted = map(Query.boost_query, _term_queries(codes.tolist()), weights.tolist())
        return self._search(Query.boolean_query([(Occur.Should, query) for query in boosted]), count)

    def having_all(self, codes: Iterable[int]) -> Array:
        return self._search(Query.boolean_query([(Occur.Must, query) for query in _term_queries(codes)]), self.rows)[0]

    def _search(self, query: Query, count: int) -> tuple[Array, Array]:
        if self.searcher is None or not self.rows:
            return np.empty(0, np.intp), np.empty(0)
        hits = self.searcher.search(query, min(count, self.rows), count=False).hits
        rows = self.searcher.fast_field_values("row", [address for _, address in hits])
        return np.array(rows, np.intp), np.array([score for score, _ in hits])


class TextIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.committed = Committed()
        self._checksums: dict[str, int] = {}
        self._worker: threading.Thread | None = None
        self._attempted = 0
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._next_look = 0.0

    def open(self, rows: int) -> None:
        """Takes up what is on disk if it is intact, less any rows past those that were saved with it."""
        try:
            recorded = json.loads((self.folder / _CHECKSUMS).read_bytes())
            if self._sum_files() != recorded:
                raise ValueError("its files have changed")
            index = self._index()
            if index.searcher().num_docs > rows:
                with index.writer(_WRITER_BYTES, 1) as writer:
                    writer.delete_documents_by_query(Query.range_query(_SCHEMA, "row", FieldType.Unsigned, rows))
            self._publish(index)
        except (OSError, ValueError) as error:
            if self.folder.exists():
                log.warning("The keyword index in %s is unusable and will be built again: %s", self.folder, error)

    def follow(self, passages: PassageTerms) -> None:
        """Starts a commit when one is due, and waits for it if too many rows would be left to search without it."""
        if self._was_overwritten():
            log.warning("The keyword index in %s was changed from outside, and is built again", self.folder)
            self.close()
            self._attempted, self._stamps = 0, {}
        rows = len(passages.rows)
        if rows - self.committed.rows >= _WAIT_AFTER_ROWS:
            self.wait()
        if rows - self._attempted >= COMMIT_AFTER_ROWS and not (self._worker and self._worker.is_alive()):
            self._attempted = rows
            given = passages.terms, passages.rows["start"], passages.rows["length"]
            self._worker = threading.Thread(target=self._commit, args=given, name="keyword index")
            self._worker.start()
            if rows - self.committed.rows >= _WAIT_AFTER_ROWS:
                self.wait()

    def wait(self) -> None:
        if self._worker:
            self._worker.join()

    def close(self) -> None:
        """Unmaps the files, which Windows would otherwise refuse to delete."""
        self.wait()
        self.committed = Committed()

    def _was_overwritten(self) -> bool:
        """The files are mapped: reading a changed one gives nonsense, and a shortened one kills the process."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + LOOK_EVERY_SECONDS
        return any(_stamp(file) not in (stamp, None) for file, stamp in self._stamps.items())

    def _commit(self, codes: TermCodes, starts: Array, lengths: Array) -> None:
        try:
            first = self.committed.rows
            if not first or not (self.folder / _CHECKSUMS).exists():
                shutil.rmtree(self.folder, ignore_errors=True)
                self.folder.mkdir(parents=True)
                first = 0
            index = self._index()
            with index.writer(_WRITER_BYTES, 1) as writer:
                for start in range(first, len(starts), _WAIT_AFTER_ROWS):
                    batch = slice(start, start + _WAIT_AFTER_ROWS)
                    words = map(str, codes.take(starts[batch], lengths[batch]).tolist())
                    for row, length in enumerate(lengths[batch].tolist(), start):
                        document = Document()
                        document.add_text("terms", " ".join(islice(words, length)))
                        document.add_unsigned("row", row)
                        writer.add_document(document)
            self._publish(index)
        except (OSError, ValueError) as error:
            log.warning("The keyword index in %s could not be written, and is built again: %s", self.folder, error)
            self.committed = Committed()

    def _index(self) -> Index:
        index = Index(_SCHEMA, str(self.folder))
        index.config_reader("manual")
        return index

    def _publish(self, index: Index) -> None:
        checksums = self._sum_files()
        mapped = [self.folder / name for name in checksums if name != "meta.json"]
        self._stamps = {file: self._stamps.get(file) or _stamp(file) for file in mapped}
        (self.folder / _CHECKSUMS).write_text(json.dumps(checksums), encoding="utf-8")
        index.reload()
        searcher = index.searcher()
        self.committed = Committed(searcher.num_docs, searcher)
        self._attempted = max(self._attempted, searcher.num_docs)

    def _sum_files(self) -> dict[str, int]:
        """tantivy does not check its files as it reads them. All but its list of segments are written once."""
        files = [file for file in self.folder.iterdir() if file.name != _CHECKSUMS and not file.name.startswith(".")]
        self._checksums.pop("meta.json", None)
        self._checksums = {file.name: self._checksums.get(file.name) or zlib.crc32(file.read_bytes()) for file in files}
        return self._checksums


def _stamp(file: Path) -> tuple[int, int] | None:
    """None for a deleted file, whose mapping stays whole."""
    with suppress(OSError):
        stat = file.stat()
        return stat.st_size, stat.st_mtime_ns
    return None


def _term_queries(codes: Iterable[int]) -> list[Query]:
    return [Query.term_query(_SCHEMA, "terms", str(code), "freq") for code in codes]
