"""The part of a checkout that others can see already. Drafts and local branches are not for the team's memory."""

from dataclasses import dataclass
from functools import cached_property

from remora import limits
from remora.repository.git import Git


@dataclass(frozen=True)
class Pushed(Git):
    @cached_property
    def refs(self) -> dict[str, str]:
        """Empty for a repository that was never pushed. All of that one counts."""
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes")
        return dict(map(str.split, listed.splitlines()))

    @cached_property
    def _commits(self) -> set[str]:
        return set(self.run("rev-list", f"--max-count={limits.COMMITS}", "--remotes").split())

    def has(self, commit: str) -> bool:
        return not self.refs or commit in self._commits

    @cached_property
    def _trunk(self) -> str | None:
        namesakes = (tip for name, tip in self.refs.items() if name.split("/", 3)[-1] == self.heads.trunk)
        return self.refs.get("refs/remotes/origin/HEAD") or next(namesakes, None)

    @cached_property
    def paths(self) -> set[str]:
        """Those of the remote's trunk, whatever has become of them here."""
        if not self.refs:
            return set(self.files)
        return set(self.run("ls-tree", "-r", "-z", "--name-only", self._trunk).split("\0")) if self._trunk else set()

    @cached_property
    def files(self) -> list[str]:
        """Those that are here as the remote's trunk has them."""
        present = Git(self.top).files
        if not self.refs:
            return present
        if self._trunk is None:
            return []
        differing = self.run("diff", "--no-ext-diff", "--no-renames", "--name-only", "-z", self._trunk, "--")
        return sorted(self.paths.intersection(present) - set(differing.split("\0")))
