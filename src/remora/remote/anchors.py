"""The server's facts, rules and pages, checked against the checkout on this machine."""

from typing import Any

from remora.remote.account import Account
from remora.remote.relaying import screened
from remora.repository.anchoring import Text, find_anchors, judge_anchors
from remora.repository.git import Git
from remora.repository.judging import Anchor
from remora.repository.progress import Turns
from remora.store.database import batches
from remora.store.ids import derived_id

_ANCESTORS = 20_000
_TEXTS = 200


def follow_the_code(account: Account, project: str, git: Git) -> None:
    with account.app.part(Turns).locks["anchors", project]:
        for team in (False, True):
            _follow(account, project, git, team)


def _follow(account: Account, project: str, git: Git, team: bool) -> None:
    def ask(operation: str, **fields: Any) -> dict[str, Any]:
        return account.ask(operation, {"team": team, **fields}, project)

    work, heads = f"{git.repository} anchors of {'the team' if team else 'its own'}", git.heads
    stamp = derived_id("s", heads.head or "", *heads.tips, *sorted(heads.checked_out))
    since, judged = account.links.progress(project, work) or (0, None)
    news = ask("texts_to_anchor", since=since)
    if not news["writable"] or (not news["texts"] and stamp == judged):
        return
    for texts in batches((Text(**each) for each in news["texts"]), _TEXTS):
        ask("keep_anchors", refs=[text.ref for text in texts], found=find_anchors(git, texts))
    standing = _ours_to_judge(git, ask("list_anchors")["anchors"])
    for change, keys in judge_anchors(git, standing):
        places = screened(account.app, {name: change[name] for name in ("path", "symbol") if name in change})
        for batch in batches(keys):
            ask("keep_anchors", verdicts=[{"change": change | places, "keys": batch}])
    account.links.note_progress(project, work, [news["revision"], stamp])


def _ours_to_judge(git: Git, standing: list[Anchor]) -> list[Anchor]:
    """What was last seen in a commit that this checkout does not have yet is not gone."""
    heads = git.heads
    if not standing or heads.head is None:
        return []
    trunk = heads.branches.get(heads.trunk or "", heads.head)
    reached = set(git.run("rev-list", f"--max-count={_ANCESTORS}", trunk, "--").split())
    seen_at = {each["judged_at"] or each["commit"] for each in standing if each["repository"] == git.repository}
    listed = git.run("cat-file", "--batch-check", lines=sorted(filter(None, seen_at - reached)))
    known = {line.split()[0] for line in listed.splitlines() if not line.endswith("missing")} | {None}
    return [
        each
        for each in standing
        if (commit := each["judged_at"] or each["commit"]) in reached
        or (each["repository"] == git.repository and commit in known)
    ]
