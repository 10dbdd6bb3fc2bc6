"""An index on disk. Every file is written once and carries checksums; the head file, replaced last, names the rest."""

import json
import logging
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np

from remora.files import remove
from remora.search.arrays import Arrays, Columns
from remora.search.catalog import Catalog
from remora.search.nearest import Vectors
from remora.search.passage_terms import PassageTerms
from remora.search.term_codes import TermCodes
from remora.search.text_index import TextIndex

log = logging.getLogger(__name__)

# Raise it when the layout or the analysis of text changes.
VERSION = 6
SLICE_ROWS = 1 << 19
_HEAD = "head.npz"


@dataclass
class Contents:
    text: TextIndex
    terms: PassageTerms
    catalog: Catalog = field(default_factory=Catalog)
    vectors: Vectors = field(default_factory=Vectors)
    revision: int = 0
    vectors_revision: int = 0

    def tables(self) -> list[Columns | TermCodes]:
        return [self.catalog.items, self.catalog.rows, self.terms.rows, self.terms.terms]


def empty(folder: Path) -> Contents:
    # A folder of its own, so that tantivy's rows are never read against another build's numbering.
    return _with_text(folder / uuid.uuid4().hex)


def _with_text(text: Path) -> Contents:
    # Scratch goes in the home, since index/ may be deleted at any time and the system's own folder may be memory.
    return Contents(TextIndex(text), PassageTerms.empty(text.parents[2]))


def save(folder: Path, contents: Contents) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    catalog, vectors = contents.catalog, contents.vectors
    for block in vectors.blocks:
        if block.file is None or not (folder / block.file).exists():
            block.file = _write(folder, block.arrays())
    # Items are the only table whose rows change.
    catalog.items.files = []
    tables = [(len(table), _save_table(folder, table)) for table in contents.tables()]
    head = {
        "version": VERSION,
        "revisions": [contents.revision, contents.vectors_revision],
        "text": contents.text.folder.name,
        "tables": tables,
        "blocks": [block.file for block in vectors.blocks],
        "vectors": [vectors.model, vectors.dimensions, vectors.count, vectors.total.tolist()],
        "names": catalog.names,
        "limits": list(catalog.limits.items()),
    }
    (folder / _write(folder, {"json": np.frombuffer(json.dumps(head).encode(), np.uint8)})).replace(folder / _HEAD)
    kept = {_HEAD, contents.text.folder.name, *(block.file for block in vectors.blocks)}
    kept.update(file for _, files in tables for file in files)
    for path in folder.iterdir():
        if path.name not in kept:
            remove(path)


def load(folder: Path) -> Contents:
    """What was saved; or empty contents, to be filled from the database, if it is absent, damaged or outdated."""
    if (folder / _HEAD).exists():
        try:
            return _load(folder)
        except Exception as error:  # Damage shows as a zip, NumPy, JSON or system error, depending on where it is.
            log.warning("The search index in %s is unusable and will be built again: %r", folder, error)
    return empty(folder)


def size(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*.*"):
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def _load(folder: Path) -> Contents:
    head = json.loads(_read(folder / _HEAD)["json"].tobytes())
    if head["version"] != VERSION:
        return empty(folder)
    model, dimensions, count, total = head["vectors"]
    vectors = Vectors(model, dimensions)
    vectors.count, vectors.total = count, np.array(total)
    for file in head["blocks"]:
        vectors.restore_block(_read(folder / file), file)
    contents = _with_text(folder / head["text"])
    contents.vectors = vectors
    contents.revision, contents.vectors_revision = head["revisions"]
    for table, (size, files) in zip(contents.tables(), head["tables"], strict=True):
        table.restore(size, (_read(folder / file) for file in files))
        table.files = files[: size // SLICE_ROWS]
    contents.catalog.names, contents.catalog.limits = head["names"], dict(head["limits"])
    contents.catalog.derive()
    contents.text.open(len(contents.catalog.rows))
    return contents


def _save_table(folder: Path, table: Columns | TermCodes) -> list[str]:
    files = list(takewhile(lambda file: (folder / file).exists(), table.files))
    for start in range(len(files) * SLICE_ROWS, len(table), SLICE_ROWS):
        files.append(_write(folder, table.slice(start, start + SLICE_ROWS)))
    table.files = files[: len(table) // SLICE_ROWS]
    return files


def _write(folder: Path, arrays: Arrays) -> str:
    name = f"{uuid.uuid4().hex}.npz"
    np.savez(folder / name, allow_pickle=False, **arrays)
    return name


def _read(file: Path) -> Arrays:
    with file.open("rb") as stream, np.load(stream) as archive:
        return dict(archive)
