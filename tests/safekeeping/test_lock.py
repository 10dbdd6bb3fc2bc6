from contextlib import closing

import pytest

from remora import limits
from remora.assembly import open_app
from remora.errors import Conflict, Forbidden, Invalid, RemoraError
from remora.operation import OPERATIONS
from remora.store.lock import Locked
from tests.conftest import Caller
from tests.safekeeping.conftest import snapshot

pytestmark = pytest.mark.sqlite

PASSPHRASE = "青鸾踏雪 over 9 hills"


@pytest.fixture
def locked(owner):
    owner.store(text="The vault hint is zebrafish")
    owner.set_lock(passphrase=PASSPHRASE)
    return owner


def test_every_operation_is_closed_unless_it_is_known_to_show_no_text(locked):
    assert {name for name, operation in OPERATIONS.items() if operation.while_locked} == {
        *("status", "doctor", "probe", "watch_host", "import_dsh", "import_claude_code", "import_codex"),
        *("model_status", "try_model", "usage", "extraction_status"),
        *("set_lock", "lock", "unlock", "remove_lock", "lock_status", "list_snapshots"),
        *("import_git", "import_files", "glance"),
    }
    for name in (name for name, operation in OPERATIONS.items() if not operation.while_locked):
        with pytest.raises(Locked):
            locked.reply(name)
    assert "zebrafish" not in str([locked.status(), locked.doctor(), locked.list_snapshots()])


def test_agents_go_on_working_and_cannot_touch_the_lock(locked, agent):
    assert agent.finds("vault") == ["The vault hint is zebrafish"]
    assert agent.says("Invoices go out monthly")["added"] == 1
    with pytest.raises(Forbidden):
        agent.unlock(passphrase=PASSPHRASE)


def test_unlocking_lasts_the_stated_time(locked, fake_clock):
    locked.unlock(passphrase=PASSPHRASE.replace("9", "９"), minutes=2)
    fake_clock.advance(seconds=119)
    assert locked.finds("vault")
    fake_clock.advance(seconds=1)
    assert locked.lock_status()["locked"]
    locked.unlock(passphrase=PASSPHRASE)
    assert locked.lock()["locked"]


def test_attempts_are_limited_across_restarts(home, locked, fake_clock):
    for _ in range(limits.PASSPHRASE_ATTEMPTS):
        with pytest.raises(Forbidden):
            locked.unlock(passphrase="guess")
    with closing(open_app(home)) as restarted:
        again = Caller(restarted)
        for attempt in (again.unlock, again.remove_lock):
            with pytest.raises(RemoraError, match="in 1 min"):
                attempt(passphrase=PASSPHRASE)
        fake_clock.advance(seconds=60)
        with pytest.raises(Forbidden):
            again.remove_lock(passphrase="guess")
        with pytest.raises(RemoraError, match="in 2 min"):
            again.unlock(passphrase=PASSPHRASE)
        fake_clock.advance(seconds=120)
        assert not again.remove_lock(passphrase=PASSPHRASE)["passphrase_set"]


def test_there_is_no_default_and_no_setting_over_it(owner, home, on_disk):
    with pytest.raises(Conflict, match="No passphrase"):
        owner.lock()
    with pytest.raises(Invalid, match="at least 8"):
        owner.set_lock(passphrase="short")
    owner.set_lock(passphrase=PASSPHRASE)
    with pytest.raises(Conflict, match="already set"):
        owner.set_lock(passphrase="another passphrase")
    assert on_disk("$argon2id$") and not on_disk("青鸾", "hills")


def test_restoring_a_snapshot_from_before_the_lock_leaves_it_set(owner):
    owner.store(text="The vault hint is zebrafish")
    taken = snapshot(owner)
    owner.set_lock(passphrase=PASSPHRASE)
    owner.unlock(passphrase=PASSPHRASE)
    owner.restore_snapshot(id=taken)
    assert owner.lock()["locked"]


def test_a_damaged_lock_stays_closed(home, locked):
    (home.root / "read-lock.json").write_text("{")
    with pytest.raises(Locked):
        locked.finds("vault")


def test_the_command_line_reads_the_passphrase_from_stdin_and_setup_goes_on_working(cli):
    cli("store", "The vault hint is zebrafish")
    assert "Unrecognized option" in cli("lock", "set", "--passphrase", PASSPHRASE, check=False).stderr
    assert "standard input" in cli("lock", "set", check=False).stderr
    cli("lock", "set", stdin=f"\ufeff{PASSPHRASE}\r\n")
    for command in (["setup", "--yes"], ["status"], ["stop"], ["uninstall"]):
        assert "zebrafish" not in cli(*command).stdout
    assert "remora unlock" in cli("search", "vault", check=False).stderr
    assert "Unlocked until" in cli("unlock", stdin=PASSPHRASE).stdout
    assert "zebrafish" in cli("search", "vault").stdout
