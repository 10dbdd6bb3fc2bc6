"""One project's index: a cache of the database that follows the project's revision."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, bindparam, select

from remora.files import remove
from remora.projects.revisions import revision_and_floor
from remora.search import index_files
from remora.search.analysis import codes, index_terms
from remora.search.arrays import NOBODY, Array
from remora.search.catalog import Item, Record
from remora.search.embedding import Model
from remora.search.nearest import Vectors
from remora.search.tables import passages, vectors
from remora.store.database import batches

log = logging.getLogger(__name__)

_BATCH = 4096
# Until this many changes have gathered, reading them again after a crash is cheaper than saving each time.
_UNSAVED_LEAST = 2000
_UNSAVED_SHARE = 0.02

_CHANGED_PASSAGES = (
    select(passages)
    .where(passages.c.project_id == bindparam("project"), passages.c.revision > bindparam("seen"))
    .order_by(passages.c.revision, passages.c.id)
)
_CHANGED_VECTORS = select(vectors.c.passage_id, vectors.c.data).where(
    vectors.c.project_id == bindparam("project"),
    vectors.c.revision > bindparam("seen"),
    vectors.c.model == bindparam("model"),
)


class ProjectIndex:
    """Hold `lock` around any use, and begin reading the database only once it is held."""

    def __init__(self, project: str, folder: Path) -> None:
        self.project = project
        self.lock = threading.RLock()
        self.contents = index_files.empty(folder)
        self._folder = folder
        self._loaded = False
        self._unsaved = 0

    def catch_up(self, connection: Connection, model: Model | None) -> None:
        """Takes in what has been written since the last time. Vectors are followed only once there is a model."""
        revision, floor = revision_and_floor(connection, self.project)
        if not self._loaded:
            self.contents, self._loaded = index_files.load(self._folder), True
            if not self._is_of(connection):
                self._start_over()
        if self.contents.revision > revision or 0 < self.contents.revision < floor:
            self._start_over()
        try:
            self._follow(connection, revision, model)
        except BaseException:
            # Half of a change may be in. What was last saved is whole.
            self._forget()
            raise
        self.contents.text.follow(self.contents.terms)
        if self._unsaved >= max(_UNSAVED_LEAST, self.size * _UNSAVED_SHARE):
            self._save()

    @property
    def size(self) -> int:
        """Passages in memory."""
        return len(self.contents.catalog.rows)

    def follows(self, model: Model | None) -> bool:
        return self._loaded and (model is None or model.name == self.contents.vectors.model)

    def release(self) -> None:
        """Saves, and gives up the memory until the next use."""
        if self._unsaved:
            self._save()
        self._forget()

    def drop(self) -> None:
        self._forget()
        remove(self._folder)

    def _forget(self) -> None:
        self.contents.text.close()
        self.contents, self._loaded, self._unsaved = index_files.empty(self._folder), False, 0

    def _start_over(self) -> None:
        self.drop()
        self._loaded = True

    def _is_of(self, connection: Connection) -> bool:
        """A database that was replaced may have passed the saved revision by other writes."""
        catalog = self.contents.catalog
        if not len(catalog.rows):
            return False
        refs = connection.scalars(select(passages.c.ref).where(passages.c.id == int(catalog.rows["id"][-1])))
        return len(catalog.items) - 1 in catalog.items_of(refs)

    def _save(self) -> None:
        self._unsaved = 0
        try:
            index_files.save(self._folder, self.contents)
        except OSError as error:
            log.warning("The search index in %s could not be saved, and stays in memory: %s", self._folder, error)

    def _follow(self, connection: Connection, revision: int, model: Model | None) -> None:
        contents = self.contents
        if contents.revision < revision:
            changed = connection.execute(_CHANGED_PASSAGES, {"project": self.project, "seen": contents.revision})
            touched = [self._take_items(batch) for batch in batches(_items(changed), _BATCH)]
            if touched:
                contents.catalog.link(np.concatenate(touched))
            contents.revision = revision
        if model is None:
            return
        if (contents.vectors.model, contents.vectors.dimensions) != (model.name, model.dimensions):
            contents.vectors, contents.vectors_revision = Vectors(model.name, model.dimensions), 0
        if contents.vectors_revision < revision:
            wanted = {"project": self.project, "seen": contents.vectors_revision, "model": model.name}
            for batch in connection.execute(_CHANGED_VECTORS, wanted).partitions(_BATCH):
                self._take_vectors(batch)
            contents.vectors_revision = revision

    def _take_items(self, items: Sequence[Item]) -> Array:
        catalog = self.contents.catalog
        rows = catalog.rows_of([item[0].id for item in items])
        known = rows != NOBODY
        numbers = np.full(len(items), NOBODY)
        numbers[known] = catalog.rows["item"][rows[known]]
        erased = np.array([item[0].state == "erased" for item in items])
        if new := np.flatnonzero(~known & ~erased).tolist():
            analysed = [index_terms(passage.text) for place in new for passage in items[place]]
            self.contents.terms.append(list(map(codes, analysed)))
            numbers[new] = catalog.add([items[place] for place in new], analysed)
        catalog.describe(numbers[~erased], [items[place][0] for place in np.flatnonzero(~erased).tolist()])
        catalog.retire(numbers[known & erased])
        self._unsaved += len(items)
        return numbers.compress(numbers != NOBODY)

    def _take_vectors(self, batch: Sequence[Record]) -> None:
        held = self.contents.vectors
        whole = [(passage, data) for passage, data in batch if len(data) == held.dimensions]
        rows = self.contents.catalog.rows_of([passage for passage, _ in whole])
        data = np.frombuffer(b"".join(data for _, data in whole), np.int8).reshape(-1, held.dimensions)
        held.put(rows[rows != NOBODY], data[rows != NOBODY])
        self._unsaved += len(whole)


def _items(rows: Iterable[Record]) -> Iterator[Item]:
    return (list(item) for _, item in groupby(rows, lambda row: (row.ref, row.revision, row.state)))
