"""Commits, as git tells them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from remora import clock, limits
from remora.documents.files import is_secret
from remora.repository.git import Git, GitError
from remora.store.ids import derived_id

_DIFF_BYTES = 64 << 10
_LATEST_SECONDS = 2**35

# No path is empty, so an empty field marks the start of a commit.
_FORMAT = "--format=%x00%H %at %ct %P%x00%an%x00%B"
_HEADER = re.compile(r"(?:\A|\0)\0([0-9a-f]{40,64}) (-?\d*) (-?\d*) ([0-9a-f ]*)\0")
_ISSUE = re.compile(r"(?<![A-Za-z0-9&/])(#[1-9]\d{0,6}|[A-Z][A-Z0-9]{1,9}-[1-9]\d{0,6})(?![A-Za-z0-9]|[-.]\d)")
_STANDARDS = ("UTF-", "SHA-", "ISO-", "RFC-", "AES-", "GPT-", "PEP-", "BSD-", "GPL-", "RSA-", "GB-")
_GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|\.sum|\.min\.\w+|\.map|\.svg|\.snap|\.ipynb)$")


@dataclass(frozen=True)
class Commit:
    hash: str
    author: str
    time: int
    committed_at: int
    message: str
    files: list[str]
    is_merge: bool

    @property
    def id(self) -> str:
        """Of what a rebase or a cherry-pick leaves as it is."""
        return derived_id("c", str(self.time), self.message, *self.files)

    @property
    def says_something(self) -> bool:
        """The words that git writes into a merge do not."""
        subject, _, body = self.message.partition("\n")
        own_body = re.sub(r"(?m)^(?:#.*|Conflicts:|\t.*)$", "", body).strip()
        return not self.is_merge or not subject.startswith("Merge ") or bool(own_body)


def issues_in(message: str) -> list[str]:
    return [issue for issue in dict.fromkeys(_ISSUE.findall(message)) if not issue.startswith(_STANDARDS)]


def read_commits(git: Git, hashes: Sequence[str]) -> Iterator[Commit]:
    chosen = ("-z", "--no-walk=unsorted", "--stdin", _FORMAT)
    try:
        output = git.log(*chosen, "--name-only", "--no-renames", lines=hashes)
    except GitError:
        # A treeless clone has the messages, but would have to fetch to name the files.
        output = git.log(*chosen, lines=hashes)
    fields = _HEADER.split(output)[1:]
    for hash_, authored, committed, parents, rest in zip(*[iter(fields)] * 5, strict=True):
        author, message, names = [*rest.split("\0", 2), "", ""][:3]
        # The last commit of a shallow clone seems to have added every file.
        files = [] if hash_ in git.boundary else sorted(filter(None, names.removeprefix("\n").split("\0")))
        message = message.replace("\r\n", "\n").strip()
        yield Commit(hash_, author, millis(authored), millis(committed), message, files, " " in parents)


def millis(seconds: str) -> int:
    return min(max(int(seconds or 0), 0), _LATEST_SECONDS) * clock.SECOND


def read_diff(git: Git, commit: Commit) -> str:
    """The changed lines of its first few files, less secret and generated ones."""
    if not (files := [each for each in commit.files if not (is_secret(each) or _GENERATED.search(each))]):
        return ""
    shape = ("-1", "--format=", "--patch", "--unified=0", "--no-renames", "--no-prefix")
    try:
        patch = git.log(*shape, "--no-walk", commit.hash, "--", *files[: limits.DIFF_FILES], most_bytes=_DIFF_BYTES)
    except GitError:
        return ""  # A partial clone lacks the files.
    # The last line may be cut, and part of a key would no longer be recognised as one.
    lines = (line for line in patch.split("\n")[:-1] if line.startswith(("+", "-")) and line[:4] != "--- ")
    return "\n".join(f"{line[0]}[not UTF-8]" if "\ufffd" in line else line for line in lines)
