"""Asking git. Nothing in a repository's configuration can make it run a program, prompt, fetch or write."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from remora import limits
from remora.errors import RemoraError
from remora.projects.folders import Folder
from remora.store.ids import derived_id

_FATAL = 128
_REMOTE_HEAD = "refs/remotes/origin/HEAD"

_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "color.ui=never",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "submodule.recurse=false",
    "diff.submodule=short",
    "grep.lineNumber=false",
    "grep.column=false",
    "i18n.logOutputEncoding=UTF-8",
)
_ENVIRONMENT = {
    # With no protocol allowed, even a git too old for the second variable cannot fetch what a partial clone lacks.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
# Others, such as the GIT_DIR that a git hook inherits, would point git elsewhere.
_USERS_OWN = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(RemoraError):
    code = "git"
    status = 422


@dataclass(frozen=True)
class Heads:
    branches: dict[str, str]
    """The commit of each local branch."""
    branch: str | None
    head: str | None
    """None before the first commit."""
    trunk: str | None
    checked_out: frozenset[str]
    """In any worktree."""
    detached: frozenset[str]
    """Commits that a worktree has checked out without a branch."""

    @property
    def tips(self) -> list[str]:
        return sorted({*self.branches.values(), *self.detached})


@dataclass(frozen=True)
class Git:
    """One checkout, for the length of one piece of work: what it reads once, it keeps."""

    top: Path

    @classmethod
    def around(cls, folder: str) -> "Git | None":
        top = Folder.at(folder).checkout()
        return cls(top) if top else None

    @property
    def is_everything(self) -> bool:
        """The user's home folder or a whole drive, which nobody means by "the project"."""
        return self.top in (Path.home().resolve(), self.top.parent)

    @cached_property
    def repository(self) -> str:
        """The same for all of its worktrees."""
        return derived_id("g", Folder.at(str(self.top)).root().key)

    def run(
        self,
        *arguments: str,
        lines: Iterable[str] = (),
        most_bytes: int = limits.GIT_OUTPUT_BYTES,
        partly: bool = False,
    ) -> str:
        """What git prints, up to `most_bytes`. `lines` are its input.

        `partly` takes what it could give: no match, or as much as a partial clone has.
        """
        if (program := shutil.which("git")) is None:
            raise GitError("git is not installed, or not on the PATH. Install it, then `remora stop`.", code="no_git")
        own = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(_USERS_OWN)}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        # Files, since a full pipe would stall git while its output is being read.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as complaints:
            given.write("".join(f"{line}\n" for line in lines).encode())
            given.seek(0)
            with subprocess.Popen(
                [program, "--no-pager", "-C", str(self.top), "--work-tree=.", *settings, *arguments],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=complaints,
                env=own | _ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": str(self.top.parent)},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            ) as process:
                assert process.stdout
                deadline = threading.Timer(limits.GIT_SECONDS, process.kill)
                deadline.daemon = True
                deadline.start()
                output = process.stdout.read(most_bytes)
                if cut := len(output) == most_bytes:
                    process.kill()
                process.wait()
                deadline.cancel()
            if process.returncode not in ((0, 1, _FATAL) if partly else (0,)) and not cut:
                complaints.seek(0)
                said = " ".join(complaints.read(400).decode(errors="replace").split())
                raise GitError(f"git {arguments[0]} failed in {self.top}: {said or 'it was stopped'}")
        return output.decode(errors="replace")

    def log(
        self,
        *arguments: str,
        lines: Iterable[str] = (),
        most_bytes: int = limits.GIT_OUTPUT_BYTES,
        partly: bool = False,
    ) -> str:
        safely = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-notes")
        return self.run("log", *safely, *arguments, lines=lines, most_bytes=most_bytes, partly=partly)

    @cached_property
    def heads(self) -> Heads:
        shape = "--format=%(HEAD)\t%(refname)\t%(objectname)\t%(symref)"
        listed = self.run("for-each-ref", shape, "refs/heads", _REMOTE_HEAD)
        branches, branch, default = {}, None, None
        for mark, name, commit, target in (line.split("\t") for line in listed.split("\n") if line):
            if name == _REMOTE_HEAD:
                default = target.removeprefix("refs/remotes/origin/")
            else:
                branches[name := name.removeprefix("refs/heads/")] = commit
                branch = name if mark == "*" else branch
        trees = [
            dict(line.partition(" ")[::2] for line in block.split("\n"))
            for block in self.run("worktree", "list", "--porcelain").split("\n\n")
        ]
        head = branches[branch] if branch else self.run("rev-parse", "--quiet", "--verify", "HEAD", partly=True).strip()
        return Heads(
            branches,
            # One that has no commit yet is not listed.
            branch or (None if head else Folder.at(str(self.top)).branch()),
            head or None,
            next((name for name in (default, "main", "master", "trunk", branch) if name in branches), None),
            frozenset(tree["branch"].removeprefix("refs/heads/") for tree in trees if "branch" in tree),
            frozenset(tree["HEAD"] for tree in trees if "detached" in tree),
        )

    @cached_property
    def boundary(self) -> frozenset[str]:
        """The commits at which a shallow clone ends."""
        file = self.top / self.run("rev-parse", "--git-path", "shallow").strip()
        return frozenset(file.read_text(encoding="ascii").split() if file.is_file() else ())

    @cached_property
    def files(self) -> list[str]:
        """Those in the checkout, committed or not, that nothing ignores."""
        listed = self.run("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        ignored = set(self.run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard").split("\0"))
        # A repository inside this one is listed as a folder.
        return sorted({path for path in listed if path and not path.endswith("/")} - ignored)
