"""The files and symbols of one commit or of the checkout, and where they went between two commits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from remora.documents.files import is_secret
from remora.repository.git import Git, GitError
from remora.repository.names import defined_by, readings
from remora.repository.survey import is_own, language_of
from remora.store.database import batches

_GREP_BYTES = 32 << 20
_MOST_COMMITS = 5_000


class Tree:
    def __init__(self, git: Git, commit: str | None, only: Sequence[str] = ()) -> None:
        """Without a commit, the checkout as it is on disk. `only` are the files to look for symbols in."""
        self.git, self.commit, self._only = git, commit, only
        self._definitions: dict[str, list[str]] = {}

    @cached_property
    def _paths(self) -> set[str]:
        """Files, and folders with a slash at the end."""
        if self.commit is None:
            files = set(self.git.files)
        else:
            files = set(self.git.run("ls-tree", "-r", "-z", "--name-only", self.commit, partly=True).split("\0")) - {""}
        folders = {path.rpartition("/")[0] + "/" for path in files}
        return files | {folder[: at + 1] for folder in folders for at, char in enumerate(folder) if char == "/" and at}

    @cached_property
    def _by_last_part(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for path in self._paths:
            grouped[path.rstrip("/").rpartition("/")[2]].append(path)
        return grouped

    @cached_property
    def is_whole(self) -> bool:
        listed = self.git.run(
            "rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", str(self.commit), "--"
        )
        return "?" not in listed

    def has(self, path: str) -> bool:
        return path in self._paths and (self.commit is not None or (self.git.top / path).exists())

    def find_path(self, word: str) -> tuple[str, str] | None:
        """The part of the word that names one file or folder, and its path."""
        for name in readings(word.replace(f"{self.git.top.as_posix()}/", "")):
            bare = name.rstrip("/")
            ending = [path for path in self._by_last_part.get(bare.rpartition("/")[2], ()) if is_own(path)]
            ending = [path for path in ending if f"/{path.rstrip('/')}".endswith(f"/{bare}")]
            found = [path for path in ending if path.rstrip("/") == bare] or ending
            if len(found) == 1 and self.has(found[0]):
                return name, found[0]
        return None

    def definitions(self, symbols: Iterable[str]) -> dict[str, list[str]]:
        """The files that define each symbol."""
        wanted = set(symbols)
        for batch in batches(sorted(wanted - self._definitions.keys()), 100):
            found: dict[str, dict[str, None]] = {symbol: {} for symbol in batch}
            where = (self.commit,) if self.commit else ("--untracked",)
            how = ("-z", "-I", "-w", "-E", "--no-color", "--no-textconv", "-e", "|".join(batch))
            output = self.git.run("grep", *how, *where, "--", *self._only, most_bytes=_GREP_BYTES, partly=True)
            for match in output.split("\n"):
                path, _, line = match.removeprefix(f"{self.commit}:").partition("\0")
                if language_of(path) and (symbol := defined_by(line)) in found and is_own(path):
                    found[str(symbol)][path] = None
            self._definitions |= {symbol: list(paths) for symbol, paths in found.items()}
        return {symbol: self._definitions[symbol] for symbol in wanted}


def _span(since: str | None, tip: str) -> list[str]:
    # After a rewrite, git may have thrown `since` away.
    return ["--ignore-missing", "--reverse", f"--max-count={_MOST_COMMITS}", tip, *([f"^{since}"] if since else [])]


def moves_between(git: Git, since: str | None, tip: str) -> list[tuple[str, str | None]]:
    """Each renamed file with its new path, and each deleted one with None, oldest first."""
    shape = ("-z", "--format=", "--name-status", "--diff-filter=RD")
    try:
        output = git.log(*shape, "--find-renames", *_span(since, tip), "--")
    except GitError:
        # A partial clone lacks the contents to compare.
        output = git.log(*shape, "--find-renames=100%", *_span(since, tip), "--", partly=True)
    fields = iter(filter(None, output.split("\0")))
    return [(next(fields), next(fields) if status.strip().startswith("R") else None) for status in fields]


def follow_path(path: str, moves: Sequence[tuple[str, str | None]]) -> list[str]:
    """Every path that it has had, oldest first. A folder goes where most of its files went."""
    if not path.endswith("/"):
        trail = [path]
        for old, new in moves:
            if old == trail[-1] and new:
                trail.append(new)
        return trail
    inside = {old for old, _ in moves if old.startswith(path)}
    ends = [(follow_path(old, moves)[-1], old[len(path) - 1 :]) for old in sorted(inside)[:50]]
    homes = [end.removesuffix(rest) + "/" for end, rest in ends if end.endswith(rest)]
    home = max(sorted(set(homes) - {path}), key=homes.count, default=None)
    return [path, home] if home and 2 * homes.count(home) > len(ends) else [path]


def follow_symbol(git: Git, since: str | None, tip: str, symbol: str, paths: Sequence[str]) -> tuple[str, bool]:
    """Its latest name, and whether any commit took its definition away."""
    shape = ("--format=", "--patch", "--unified=0", "--find-renames")
    try:
        patch = git.log(
            *shape, *_span(since, tip), "--", *(e for e in paths if not is_secret(e)), most_bytes=_GREP_BYTES
        )
    except GitError:
        return symbol, False
    removed_once = False
    for hunk in re.split(r"(?m)^@@ .*\n", patch)[1:]:
        lines = hunk.partition("\ndiff --git ")[0].split("\n")
        removed, added = (
            [line[1:].rstrip() for line in lines if line[:1] == sign and line[1:].strip()] for sign in "-+"
        )
        if symbol in (before := {defined_by(line) for line in removed}):
            removed_once = True
            after = [name for line in added if (name := defined_by(line))]
            if symbol not in after:
                symbol = next((e for e in after if e not in before and _is_renaming(symbol, e, removed, added)), symbol)
    return symbol, removed_once


def _is_renaming(old: str, new: str, removed: list[str], added: list[str]) -> bool:
    """Most of what went came back with nothing but the name changed; or only the signature was touched."""
    if len(removed) == len(added) == 1 and not re.search(r"=[^()]*$|[;}]$", removed[0]):
        return True
    returned = set(added)
    return 2 * sum(re.sub(rf"\b{re.escape(old)}\b", new, line) in returned for line in removed) > len(removed)
