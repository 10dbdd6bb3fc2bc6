"""The short form of `python -m benchmarks.faults`, and proof that its checks can fail."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.faults.__main__ import SCENARIOS, main
from benchmarks.faults.crowds import require_flat
from benchmarks.faults.ledger import Ledger, texts_of
from benchmarks.faults.rig import CannotRun, Plan, Violation, require

# This seed's kills hit a restore, a purge and a write.
SHORT = Plan(kills=3, seed=4, load_seconds=1, quick=True)
# tests/service and tests/safekeeping put a real service through these two.
COVERED = ("hosts", "database")


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in COVERED])
def test_the_promises_hold(name):
    try:
        assert SCENARIOS[name](SHORT)
    except CannotRun as reason:
        pytest.skip(str(reason))


def test_a_broken_promise_is_written_down_and_fails_the_command(monkeypatch, tmp_path):
    monkeypatch.setitem(SCENARIOS, "clock", lambda _: require(False, "It must hold."))
    assert main(["--only", "clock", "--page", str(tmp_path / "page.md")]) == 1
    assert "**Broken.** It must hold." in (tmp_path / "page.md").read_text(encoding="utf-8")


def test_growing_memory_is_noticed():
    assert require_flat([50, 80] + [100] * 18)
    with pytest.raises(Violation, match="flat"):
        require_flat(range(100, 130))


class InProcess:
    def __init__(self, owner, home):
        self.home, self.finds = home, lambda word: owner.finds(word, limit=200)
        self.ask = owner.reply

    def rows(self, query):
        with closing(sqlite3.connect(self.home.database, isolation_level=None)) as database:
            return database.execute(query).fetchall()


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        ("DELETE FROM messages WHERE key = '3'", "was lost"),
        (
            "UPDATE passages SET state = 'hidden', revision = revision + 1 WHERE text LIKE 'Crate 3 %'",
            "index disagrees",
        ),
        ("", "twice"),
    ],
)
def test_the_ledger_notices_a_loss_a_wrong_index_and_a_duplicate(owner, home, harm, complaint):
    ledger = Ledger(InProcess(owner, home))
    word = ledger.ingest()
    ledger.verify()
    if harm:
        ledger.rig.rows(harm)
        ledger.rig.rows("UPDATE revisions SET revision = revision + 1")
    else:
        owner.says(texts_of(word)[0])
    with pytest.raises(Violation, match=complaint):
        ledger.verify()
