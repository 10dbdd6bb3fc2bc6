"""The repository's own docs, kept as documents."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection, select

from remora import clock, limits
from remora.app import App
from remora.documents.files import MARKUP, is_inside, read_file
from remora.documents.keeping import Draft, drop, keep
from remora.documents.tables import documents
from remora.errors import Invalid, Refused, RemoraError, TooLarge
from remora.repository.git import Git
from remora.repository.survey import own_files
from remora.screening.screen import clean
from remora.search.searcher import Searcher
from remora.store.audit import record
from remora.store.database import batches
from remora.store.ids import derived_id

_BATCH = 20

_PLAIN = re.compile(r"(?:^|/)(?:readme(?:\.txt)?|(?:docs?|文档)/.*\.txt)$")
# Boilerplate, and what hosts or the brief put in front of the model anyway.
_LEFT_OUT = re.compile(
    r"(?:^|/)(?:licen[cs]e|copying|notice|third.party|code.of.conduct|requirements.*txt)[^/]*$|_template[/.]"
    r"|(?:^|/)(?:(?:agents|claude|gemini)(?:\.local|\.override)?|memory|环境笔记)\.md$"
    r"|(?:^|/)(?:\.(?:claude|codex|cursor|dsh|changeset)|(?:__)?snapshots(?:__)?)/"
)


def is_doc(path: str) -> bool:
    path = path.lower()
    return (path.endswith(MARKUP) or _PLAIN.search(path) is not None) and not _LEFT_OUT.search(path)


def known_docs(connection: Connection, project: str, git: Git) -> dict[str, str]:
    """The id of each by its path, nearest the top first."""
    query = select(documents.c.path, documents.c.id).filter_by(project_id=project, repository=git.repository)
    rows = connection.execute(query.where(~documents.c.hidden))
    return {row.path: row.id for row in sorted(rows, key=lambda row: (row.path.count("/"), row.path))}


def stamp_of(git: Git, paths: Collection[str], unchanged_since: int | None = None) -> str:
    """Changes with the commit, with any edit to these files, and with a new file beside them.

    Empty if one was edited after `unchanged_since`, while they were being read.
    """
    stamps = []
    for path in sorted({".", ".gitignore", *paths, *(path.rpartition("/")[0] for path in paths)}):
        with suppress(OSError):
            stat = (git.top / path).stat()
            if unchanged_since and unchanged_since < stat.st_mtime_ns // 1_000_000 <= clock.now():
                return ""
            stamps.append(f"{path} {stat.st_mtime_ns} {stat.st_size}")
    return derived_id("s", str(git.top), git.heads.head or "", *stamps)


def _doc_paths(git: Git) -> list[str]:
    paths = [path for path in own_files(git) if is_doc(path) and is_inside(git.top / path, git.top)]
    return paths[: limits.REPOSITORY_DOCS]


def _read_doc(app: App, git: Git, path: str) -> Draft:
    name = clean(path, app.settings)
    return read_file(git.top / path, name, "repository", app.settings, limits.REPOSITORY_FILE_BYTES)


def unread_docs(app: App, project: str, git: Git) -> Iterator[str]:
    """What is wrong with each doc that could not be read."""
    with app.db.read() as connection:
        known = known_docs(connection, project, git)
    for path in (path for path in _doc_paths(git) if path not in known):
        try:
            _read_doc(app, git, path)
        except (Invalid, TooLarge) as error:
            yield str(error)
        except RemoraError:
            continue


def sync_docs(app: App, project: str, git: Git) -> int:
    """How many were added, replaced or removed."""
    paths = _doc_paths(git)
    present, changed, room = set(), 0, limits.REPOSITORY_DOCS_CHARS
    for number, batch in enumerate(batches(paths, _BATCH)):
        app.activity[f"history {project}"] = f"Reading the repository's docs: {number * _BATCH} of {len(paths)}"
        drafts: list[Draft] = []
        for path in batch:
            with suppress(RemoraError):
                draft = _read_doc(app, git, path)
                if len(draft.text) <= room:
                    room -= len(draft.text)
                    drafts.append(replace(draft, repository=git.repository))
        before = changed
        with app.db.write() as connection:
            for draft in drafts:
                with suppress(Refused):
                    kept = keep(connection, project, draft)
                    present.add(kept.id)
                    changed += kept.outcome != "unchanged"
        if changed > before:
            app.part(Searcher).catch_up(project)
    found = {"project_id": project, "repository": git.repository, "origin": "repository", "hidden": False}
    with app.db.write() as connection:
        gone = list(set(connection.scalars(select(documents.c.id).filter_by(**found))) - present)
        drop(connection, project, documents, gone)
        for id_ in gone:
            record(connection, project, "service", "drop document", id_)
    return changed + len(gone)
