"""Ties facts, rules and pages to the files and symbols that they name, and keeps those ties current."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, tuple_

from remora import clock, limits
from remora.app import App
from remora.facts.fact import facts_by_id
from remora.projects.anchor_notes import ANCHORED_KINDS
from remora.projects.anchor_tables import anchors
from remora.projects.revisions import current_revision
from remora.repository.git import Git
from remora.repository.judging import Anchor, Judge
from remora.repository.log import millis
from remora.repository.names import Names, names_in
from remora.repository.progress import Turns, note_state, state_of, states_of
from remora.repository.trees import Tree
from remora.screening.screen import clean
from remora.search.passages import texts_of
from remora.search.tables import passages
from remora.settings import Settings
from remora.store.audit import record
from remora.store.database import batches, insert_missing
from remora.store.ids import derived_id

# A name that more files define, such as `main`, points at nothing in particular.
_MOST_DEFINITIONS = 3
_TIMELINE = 5_000
# Importing years of conversations must not search every commit.
_PAST_COMMITS = 200


class Text(NamedTuple):
    ref: str
    text: str
    time: int
    branch: str | None


class Verdict(NamedTuple):
    change: dict[str, Any]
    keys: list[tuple[str, str]]
    """The `ref` and `key` of each anchor that gets it."""


def refresh_anchors(app: App, project: str, git: Git) -> None:
    with app.part(Turns).locks["anchors", project]:
        _anchor_new_texts(app, project, git)
        _judge(app, project, git)


def _anchor_new_texts(app: App, project: str, git: Git) -> None:
    with app.db.read() as connection:
        since, revision = state_of(connection, project, git)["revision"] or 0, current_revision(connection, project)
        if since == revision:
            return
        texts = texts_since(connection, project, since)
    found = find_anchors(git, texts)
    with app.db.write() as connection:
        save_anchors(connection, project, [text.ref for text in texts], found)
        note_state(connection, project, git, revision=revision)


def find_anchors(git: Git, texts: Sequence[Text]) -> list[Anchor]:
    named = {text: names for text in texts if any(names := names_in(text.text))}
    finder = _Finder(git, {symbol for names in named.values() for symbol in names.symbols})
    return [each for text, names in named.items() for each in finder.anchors(text, names)]


def save_anchors(connection: Connection, project: str, refs: Sequence[str], found: Sequence[Anchor]) -> None:
    """`found` in the texts of `refs`. Anchors go whose name those no longer have."""
    known = [
        row
        for batch in batches(refs)
        for row in connection.execute(select(anchors).filter_by(project_id=project).where(anchors.c.ref.in_(batch)))
    ]
    texts = texts_of(connection, project, {*(each["ref"] for each in found), *(row.ref for row in known)})
    # What was purged meanwhile must leave no names behind.
    insert_missing(connection, anchors, [each | {"project_id": project} for each in found if each["ref"] in texts])
    for row in known:
        if row.name not in texts.get(row.ref, "").replace("\\", "/"):
            connection.execute(anchors.delete().filter_by(project_id=project, ref=row.ref, key=row.key))


def texts_since(connection: Connection, project: str, revision: int) -> list[Text]:
    query = select(passages.c.ref, passages.c.time, passages.c.kind).where(
        passages.c.project_id == project,
        passages.c.revision > revision,
        passages.c.part == 0,
        passages.c.kind.in_(ANCHORED_KINDS),
    )
    rows = connection.execute(query.order_by(passages.c.time.desc())).all()
    texts = texts_of(connection, project, [row.ref for row in rows])
    facts = facts_by_id(connection, project, [row.ref for row in rows if row.kind == "fact"])
    return [
        Text(row.ref, texts[row.ref], row.time, fact.branch if (fact := facts.get(row.ref)) else None) for row in rows
    ]


class _Finder:
    """Looks for names where the text's author could see them, even if the code has changed since."""

    def __init__(self, git: Git, symbols: set[str]) -> None:
        self._git, self._symbols = git, symbols
        self._past: set[str] = set()
        self._tree = lru_cache(8)(lambda commit: Tree(git, commit))
        self._timeline = cache(self._read_timeline)

    def anchors(self, text: Text, names: Names) -> Iterator[Anchor]:
        heads = self._git.heads
        branch = text.branch if text.branch in heads.branches else heads.branch
        tip = heads.branches.get(branch or "", heads.head)
        found: dict[str, dict[str, Any]] = {}
        paths, symbols = set(names.paths), set(names.symbols)
        for commit in [None if branch == heads.branch else tip, *(self._commits_at(tip, text.time) if tip else ())]:
            tree, place = self._tree(commit), {"commit": commit or tip, "committed": commit is not None}
            for word in sorted(paths):
                if hit := tree.find_path(word):
                    paths.remove(word)
                    found.setdefault(hit[0], place | {"path": hit[1], "symbol": None})
            # `user_service` in `user_service.py` is no symbol.
            symbols -= {name.rpartition("/")[2].partition(".")[0] for name, each in found.items() if not each["symbol"]}
            wanted = (symbols if commit else self._symbols) if symbols else ()
            for symbol, files in tree.definitions(wanted).items():
                if symbol in symbols and files:
                    symbols.remove(symbol)
                    beside = [path for path in files if any(path == each["path"] for each in found.values())]
                    if beside or len(files) <= _MOST_DEFINITIONS:
                        found[symbol] = place | {"path": (beside or files)[0], "symbol": symbol}
        for name, place in list(found.items())[: limits.ANCHORS]:
            yield place | {
                "ref": text.ref,
                "key": derived_id("n", name),
                "name": name,
                "repository": self._git.repository,
                "branch": branch,
                # Only a fact knows the branch that it was stated on.
                "judged_on": branch if text.branch else None,
                "first_path": place["path"],
                "dismissed": False,
            }

    def _commits_at(self, tip: str, time: int) -> list[str]:
        """Those that may have been the tip at that time, if it has moved since. Git's clock counts whole seconds."""
        timeline = self._timeline(tip)
        if not timeline or timeline[0][0] + clock.SECOND <= time:
            return []
        same_second = [commit for made, commit in timeline if made <= time < made + clock.SECOND]
        commits = [*same_second[:3], *[commit for made, commit in timeline if made + clock.SECOND <= time][:1]]
        self._past.update(commits[: _PAST_COMMITS - len(self._past)])
        return [commit for commit in commits if commit in self._past]

    def _read_timeline(self, tip: str) -> list[tuple[int, str]]:
        output = self._git.run("rev-list", "--timestamp", "--first-parent", f"--max-count={_TIMELINE}", tip, "--")
        return [(millis(seconds), commit) for seconds, commit in map(str.split, output.splitlines())]


def _judge(app: App, project: str, git: Git) -> None:
    with app.db.read() as connection:
        standing = anchors_of(connection, project)
        others = {each.repository for each in states_of(connection, project) if Path(each.checkout).exists()}
    # Those of a repository that has moved, or was on another machine, are this one's now.
    standing = [each for each in standing if each["repository"] == git.repository or each["repository"] not in others]
    if verdicts := judge_anchors(git, standing):
        with app.db.write() as connection:
            save_verdicts(connection, app.settings, project, verdicts)


def anchors_of(connection: Connection, project: str) -> list[Anchor]:
    return [row._asdict() for row in connection.execute(select(anchors).filter_by(project_id=project))]


def judge_anchors(git: Git, standing: list[Anchor]) -> list[Verdict]:
    judge = Judge(git, standing)
    # After most commits, every anchor gets the same change.
    changes: defaultdict[tuple[tuple[str, Any], ...], list[tuple[str, str]]] = defaultdict(list)
    for before in standing:
        after = judge.verdict(before) | {"repository": git.repository}
        if change := tuple((name, value) for name, value in after.items() if value != before[name]):
            changes[change].append((before["ref"], before["key"]))
    return [Verdict(dict(change), keys) for change, keys in changes.items()]


def save_verdicts(connection: Connection, settings: Settings, project: str, verdicts: Sequence[Verdict]) -> None:
    for change, keys in verdicts:
        values = change | {name: clean(change[name], settings) for name in ("path", "symbol") if change.get(name)}
        for batch in batches(keys):
            chosen = (anchors.c.project_id == project, tuple_(anchors.c.ref, anchors.c.key).in_(batch))
            connection.execute(anchors.update().where(*chosen).values(values))
        for ref in {ref for ref, _ in keys} if values.keys() & {"path", "symbol", "gone_at"} else ():
            record(connection, project, "service", "flag" if values.get("gone_at") else "follow the code", ref)
