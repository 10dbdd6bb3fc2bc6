"""Keeps the stored commits equal to the history of the repository's branches."""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from remora import clock, limits
from remora.app import App
from remora.documents.cuts import cut_again
from remora.documents.keeping import drop
from remora.projects.exclusions import PURGED, excluded, forgotten, purged_until
from remora.repository.git import Git
from remora.repository.log import Commit, issues_in, millis, read_commits, read_diff
from remora.repository.tables import commits
from remora.screening.blocks import one_line
from remora.screening.screen import clean
from remora.search.passages import Findable, publish, texts_of
from remora.search.searcher import Searcher
from remora.settings import Settings
from remora.store.audit import record
from remora.store.database import batches

_FILES_IN_TEXT = 8
# A turn may have to wait for one batch to be written, or indexed.
_BATCH = 250
SHORT_HASH = 7
TRAILER = re.compile(rf"(?m)^\([0-9a-f]{{{SHORT_HASH}}}[:)].*")
"""The line after a commit's message, with its hash and its first files."""


@dataclass
class Synced:
    added: int = 0
    removed: int = 0


def sync_history(app: App, project: str, git: Git) -> Synced:
    with app.db.read() as connection:
        since = purged_until(connection, project)
        columns = commits.c["hash", "id", "repository", "committed_at", "with_diff"]
        known = {row.hash: row for row in connection.execute(select(*columns).where(commits.c.project_id == project))}
    listed = _listed(git)
    # What lies beyond the end of a shallow clone, or beyond the limit, has not left the history.
    horizon = min(listed.values(), default=0) if git.boundary or len(listed) == limits.COMMITS else 0
    left = {
        row.id
        for row in known.values()
        if row.hash not in listed and row.repository == git.repository and row.committed_at >= horizon
    }
    diffs = set(list(listed)[: limits.DIFFS]) if app.settings.git == "diffs" else set()

    def is_due(hash_: str) -> bool:
        if (row := known.get(hash_)) is None:
            return listed[hash_] > since
        return bool(app.settings.git != "diffs" if row.with_diff else hash_ in diffs)

    due, synced = [hash_ for hash_ in listed if is_due(hash_)], Synced()
    # The same change on two branches is stored once.
    standing = {row.id: row.hash for row in known.values() if row.hash in listed}
    had = {row.id for row in known.values()}
    for number, batch in enumerate(batches(due, _BATCH)):
        app.activity[f"history {project}"] = f"Reading git history: {number * _BATCH:,} of {len(due):,} commits"
        read = [each for each in read_commits(git, batch) if each.says_something]
        new = [each for each in read if standing.setdefault(each.id, each.hash) == each.hash]
        rows = [_row(each, git, each.hash in diffs, app.settings) for each in new]
        with app.db.write() as connection:
            written = write_commits(connection, project, rows, had)
        synced.added += len(written - had)
        left -= written
        if written:
            app.part(Searcher).catch_up(project)
    elsewhere = [row.hash for row in known.values() if row.hash in listed and row.repository != git.repository]
    if left or elsewhere:
        with app.db.write() as connection:
            for batch in batches(elsewhere):
                seen = commits.update().where(commits.c.project_id == project, commits.c.hash.in_(batch))
                connection.execute(seen.values(repository=git.repository))
            if left:
                drop(connection, project, commits, list(left))
                record(connection, project, "service", "drop rewritten commits", count=len(left))
    synced.removed = len(left)
    return synced


def _listed(git: Git) -> dict[str, int]:
    """When each commit was made, newest first."""
    tips = git.heads.tips
    output = git.run("rev-list", "--timestamp", f"--max-count={limits.COMMITS}", "--stdin", lines=tips) if tips else ""
    return {hash_: millis(seconds) for seconds, hash_ in map(str.split, output.splitlines())}


def _row(commit: Commit, git: Git, with_diff: bool, settings: Settings) -> dict[str, Any]:
    message = clean(commit.message, settings).strip()[: limits.COMMIT_MESSAGE_CHARS]
    files = clean("\n".join(commit.files[: limits.COMMIT_FILES]), settings).splitlines()
    more = f" and {len(commit.files) - _FILES_IN_TEXT} more" if len(commit.files) > _FILES_IN_TEXT else ""
    touched = f": {', '.join(files[:_FILES_IN_TEXT])}{more}" if files else ""
    diff = clean(read_diff(git, commit), settings)[: limits.DIFF_CHARS] if with_diff else ""
    return {
        "id": commit.id,
        "hash": commit.hash,
        "repository": git.repository,
        "author": one_line(clean(commit.author, settings))[: limits.NAME_CHARS],
        "time": commit.time,
        "committed_at": commit.committed_at,
        "files": files,
        "issues": issues_in(message),
        "with_diff": with_diff,
        "text": f"{message}\n({commit.hash[:SHORT_HASH]}{touched})\n\n{diff}".strip(),
    }


def _keep_wording(connection: Connection, project: str, rows: dict[str, dict[str, Any]]) -> None:
    """A purge may have cut words out of a commit, and neither a rebase nor its diff may bring them back."""
    texts = texts_of(connection, project, rows)
    for old in connection.execute(select(commits).filter_by(project_id=project).where(commits.c.id.in_(rows))):
        if (row := rows[old.id])["with_diff"] == old.with_diff and old.id in texts:
            row["text"] = texts[old.id].replace(f"({old.hash[:SHORT_HASH]}", f"({row['hash'][:SHORT_HASH]}")
        elif PURGED in texts.get(old.id, ""):
            row["text"] = cut_again(texts[old.id], row["text"])


def write_commits(connection: Connection, project: str, rows: list[dict[str, Any]], had: set[str]) -> set[str]:
    """The ids that were written. `had` are those that are stored already."""
    ids = [row["id"] for row in rows]
    purged, hidden = excluded(connection, project, ids), forgotten(connection, project, ids)
    since, now = purged_until(connection, project), clock.now()
    rows = [row for row in rows if row["id"] not in purged and row["committed_at"] > since]
    if not rows:
        return set()
    again = {row["id"]: row for row in rows if row["id"] in had}
    _keep_wording(connection, project, again)
    drop(connection, project, commits, list(again))
    findables = []
    for row in rows:
        row |= {"project_id": project, "hidden": row["id"] in hidden}
        begins, state = min(row["time"], now), "hidden" if row["hidden"] else "live"
        findables.append(
            Findable(
                "commit", row["id"], row.pop("text"), row["time"], valid_from=begins, known_from=begins, state=state
            )
        )
    connection.execute(commits.insert(), rows)
    publish(connection, project, findables)
    record(connection, project, "service", "read commits", count=len(rows))
    return {row["id"] for row in rows}
