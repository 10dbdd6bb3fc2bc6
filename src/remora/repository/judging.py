"""Whether what an anchor names is still there.

An anchor is judged on its own branch, whichever is checked out, so switching branches changes nothing.
It passes to the trunk once its branch is merged or deleted, or was left and the trunk has the thing too.
"""

from functools import cache
from typing import Any

from remora import clock
from remora.repository.git import Git
from remora.repository.trees import Tree, follow_path, follow_symbol, moves_between

# As many paths as fit a command line on Windows.
_HOMES = 200

Anchor = dict[str, Any]
"""A row of the anchors table."""


class Judge:
    def __init__(self, git: Git, anchors: list[Anchor]) -> None:
        self._git, self._heads = git, git.heads
        self._symbols = {name for each in anchors if each["symbol"] for name in (each["symbol"], each["name"])}
        self._tree = cache(lambda commit: Tree(git, commit))
        homes = sorted({each["path"] for each in anchors if each["symbol"]})[:_HOMES]
        self._homes = cache(lambda commit: Tree(git, commit, only=homes))
        self._moves = cache(lambda since, tip: moves_between(git, since, tip))
        self._merged = cache(self._is_merged)

    def verdict(self, anchor: Anchor) -> Anchor:
        """The anchor as it should now stand."""
        heads, branch = self._heads, self._branch_for(anchor)
        tip = heads.branches.get(branch or "", heads.head)
        if tip is None or (branch, tip) == (anchor["judged_on"], anchor["judged_at"]):
            return anchor
        # A partial clone has all the files only of what is checked out.
        if branch not in heads.checked_out and not self._tree(tip).is_whole:
            return anchor
        anchor = anchor | {"judged_on": branch}
        place, was_committed = self._place(anchor, tip), anchor["committed"]
        if place is None:
            moved, removed = self._followed(anchor, tip)
            # A rename can be undone, or stay behind on a branch that was given up.
            first = {"path": anchor["first_path"], "symbol": anchor["symbol"] and anchor["name"]}
            place, was_committed = self._place(moved, tip) or self._place(first, tip), was_committed or removed
        if place:
            return anchor | place | {"judged_at": tip, "committed": True, "gone_at": None, "dismissed": False}
        gone_at = (anchor["gone_at"] or clock.now()) if was_committed else None
        return anchor | {"judged_at": tip, "committed": was_committed, "gone_at": gone_at}

    def _branch_for(self, anchor: Anchor) -> str | None:
        heads, own = self._heads, anchor["judged_on"]
        if own == heads.trunk or own in heads.checked_out or heads.trunk is None:
            return str(own) if own else None
        if self._place(anchor, heads.branches[heads.trunk]):
            return heads.trunk
        if own in heads.branches:
            return heads.trunk if self._merged(own) else str(own)
        # Its branch may only have been renamed, or carried on in another.
        others = sorted(heads.branches, key=lambda name: name not in heads.checked_out)[:20]
        found = next((name for name in others if self._place(anchor, heads.branches[name])), None)
        # Work on a detached head has no branch to be judged on, and nor has work that is not committed.
        return found or (heads.trunk if own or (anchor["committed"] and not heads.detached) else None)

    def _is_merged(self, branch: str) -> bool:
        tip, trunk = (self._heads.branches[name] for name in (branch, str(self._heads.trunk)))
        return not self._git.run("rev-list", "--max-count=1", tip, f"^{trunk}", "--")

    def _place(self, anchor: Anchor, commit: str) -> Anchor | None:
        tree, path, symbol = self._tree(commit), anchor["path"], anchor["symbol"]
        if symbol is None:
            return {"path": path, "symbol": None} if tree.has(path) else None
        # Most are still where they were. Either search is for all at once, as it reads the files once.
        if path in self._homes(commit).definitions({symbol, *self._symbols})[symbol]:
            return {"path": path, "symbol": symbol}
        files = tree.definitions({symbol, *self._symbols})[symbol]
        return {"path": path if path in files else files[0], "symbol": symbol} if files else None

    def _followed(self, anchor: Anchor, tip: str) -> tuple[Anchor, bool]:
        """Where the commits since have taken it, and whether one of them moved or removed it."""
        since = anchor["judged_at"] or anchor["commit"]
        moves = self._moves(since, tip)
        trail = follow_path(anchor["path"], moves)
        if anchor["symbol"] is None:
            return {"path": trail[-1], "symbol": None}, any(old.startswith(anchor["path"]) for old, _ in moves)
        symbol, removed = follow_symbol(self._git, since, tip, anchor["symbol"], trail)
        return {"path": trail[-1], "symbol": symbol}, removed
