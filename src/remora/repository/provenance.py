"""What memory holds about one file or folder."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, or_, select

from remora.projects.anchor_tables import anchors
from remora.repository.git import Git
from remora.repository.tables import commits
from remora.repository.trees import Tree
from remora.search.query import Match
from remora.search.tables import passages

_COMMITS = 1_000
_FORMER_NAMES = 10
_SCANNED = 2_000

_SHOWN = select(*passages.c["project_id", "kind", "ref", "source_id", "role", "speaker", "time", "text"]).where(
    passages.c.state == "live", passages.c.audience.is_(None)
)


def trace(git: Git, path: str) -> tuple[list[str], list[str]]:
    """The names that it goes by, its path first, and the hashes of the commits that touched it."""
    hashes: list[str] = []
    names = [path]
    if git.heads.head:
        follow = [] if (git.top / path).is_dir() else ["--follow", "--name-only"]
        shape = ("-z", f"--max-count={_COMMITS}", "--format=%x01%H", *follow)
        output = git.log(*shape, git.heads.head, "--", path, partly=True)
        for field in filter(None, output.split("\0")):
            (hashes if field[0] == "\x01" else names).append(field.strip("\x01\n"))
    names = list(dict.fromkeys(names))[:_FORMER_NAMES]
    tree = Tree(git, None)
    # A last part stands for the file unless another has it too.
    taken = {each.rpartition("/")[2] for each in git.files if each != path and tree.has(each)}
    lasts = [last for name in names if "." in (last := name.rpartition("/")[2]) and last not in taken]
    return list(dict.fromkeys(names + lasts)), hashes


def _matches(rows: Sequence[Row[Any]]) -> list[Match]:
    first = {row.ref: row for row in reversed(rows)}
    return sorted((Match(**row._asdict(), score=0.0) for row in first.values()), key=lambda match: -match.time)


def _first_passages(connection: Connection, project: str, which: ColumnElement[bool]) -> list[Row[Any]]:
    return list(connection.execute(_SHOWN.where(passages.c.project_id == project, passages.c.part == 0, which)))


def commits_among(connection: Connection, project: str, hashes: list[str]) -> list[Match]:
    """In the order given."""
    stored = select(commits.c.id, commits.c.hash).where(commits.c.project_id == project, commits.c.hash.in_(hashes))
    places = {row.id: hashes.index(row.hash) for row in connection.execute(stored)}
    found = _matches(_first_passages(connection, project, passages.c.ref.in_(places)))
    return sorted(found, key=lambda match: places[match.ref])


def naming(connection: Connection, project: str, names: Sequence[str]) -> list[Match]:
    """Whatever is anchored there or names it, commits and the survey aside. Newest first."""
    there = (anchors.c.path == names[0]) | anchors.c.path.startswith(f"{names[0]}/", autoescape=True)
    anchored = passages.c.ref.in_(select(anchors.c.ref).where(anchors.c.project_id == project, there))
    # A bare word, such as a folder called `docs`, is mostly just a word.
    spelt = [name if "." in name or "/" in name or name[0].isupper() else f"{name}/" for name in names]
    text = func.replace(passages.c.text, "\\", "/")
    query = _SHOWN.where(passages.c.project_id == project, passages.c.kind != "commit")
    query = query.where(or_(*(text.contains(name, autoescape=True) for name in spelt)))
    ends = (re.escape(name) + ("" if name.endswith("/") else r"(?![\w-]|\.\w)") for name in spelt)
    whole = re.compile(rf"(?<![\w.-])(?:{'|'.join(ends)})", re.A)
    rows = connection.execute(query.order_by(passages.c.time.desc()).limit(_SCANNED))
    named = [row for row in rows if row.role != "survey" and whole.search(row.text.replace("\\", "/"))]
    return _matches(named + _first_passages(connection, project, anchored))
