"""Other releases, made from a copy of this one: kills during a migration, an upgrade, and a downgrade."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks.faults.kills import KINDS
from benchmarks.faults.ledger import Ledger, fact_of
from benchmarks.faults.rig import Plan, Rig, eventually, require
from benchmarks.processes import Background
from remora import __version__
from remora.home import own_command

_STEP_SECONDS = 0.05
_MIGRATION = """
import pathlib, time
import sqlalchemy as sa
from alembic import op

revision, down_revision = {revision!r}, {before!r}

def upgrade():
    pathlib.Path({begun!r}).touch()
    op.execute("CREATE TABLE copy_{revision} AS SELECT * FROM passages")
    op.execute("DELETE FROM passages")
    time.sleep({pause})
    with op.batch_alter_table("facts", recreate="always") as batch:
        batch.add_column(sa.Column("column_{revision}", sa.String))
    time.sleep({pause})
    pathlib.Path({begun!r} + "-halfway").touch()
    while pathlib.Path({begun!r} + "-hold").exists():
        time.sleep({pause})
    op.execute("INSERT INTO passages SELECT * FROM copy_{revision}")
"""


def _add_migration(rig: Rig) -> tuple[Path, Path]:
    """Its file, and one that appears when it begins. Stopped halfway, it would have lost every text."""
    versions = rig.site / "remora" / "store" / "migrations" / "versions"
    before = max(file.name[:4] for file in versions.glob("[0-9]*.py"))
    revision = f"{int(before) + 1:04}"
    file, begun = versions / f"{revision}_later.py", rig.folder / f"begun-{revision}"
    file.write_text(_MIGRATION.format(revision=revision, before=before, begun=str(begun), pause=_STEP_SECONDS), "utf-8")
    return file, begun


def _dump(rig: Rig) -> list[str]:
    with closing(sqlite3.connect(rig.home / "remora.db")) as database:
        return list(database.iterdump())


def killed_migrating(plan: Plan) -> str:
    chance, kills, undone = Random(plan.seed), max(plan.kills // (len(KINDS) + 1), 1), 0
    with Rig() as rig:
        rig.install()
        rig.start()
        ledger = Ledger(rig)
        for number in range(kills):
            ledger.ingest(), ledger.store()
            rig.stop()
            before, (file, begun) = _dump(rig), _add_migration(rig)
            backups = set(rig.home.glob("snapshots/*"))
            hold = Path(f"{begun}-hold")
            if number % 3 == 0:
                hold.touch()
            starting = Background([*own_command(), "serve"], rig.folder / "output.log", env=rig.environment())
            # In turn: at its worst point, at any point, and during the backup that comes first.
            if number % 3 == 0:
                starting.wait_until(Path(f"{begun}-halfway").exists)
            elif number % 3 == 2:
                starting.wait_until(lambda known=backups: set(rig.home.glob("snapshots/*")) - known)
            else:
                starting.wait_until(begun.exists)
                time.sleep(chance.random() * 3 * _STEP_SECONDS)
            starting.process.kill()
            starting.process.wait()
            hold.unlink(missing_ok=True)
            if rig.rows("SELECT * FROM alembic_version") != [(file.name[:4],)]:
                require(_dump(rig) == before, "A migration that was cut short must leave no trace.")
                undone += 1
            rig.start()
            ledger.verify(list(ledger.expected)[-4:])
            listed = rig.call("list_snapshots")["snapshots"]
            saved = {each["reason"] for each in listed if each["intact"] and "migration" in each["reason"]}
            require(len(saved) == number + 1, "Each migration must be preceded by a backup.", listed)
        ledger.verify()
    return f"{kills} kills, {undone} of them before the commit"


def upgrade(plan: Plan) -> str:
    with Rig() as rig:
        rig.install()
        rig.succeeds("start")
        rig.connect()
        ledger = Ledger(rig)
        word, _ = ledger.store(), ledger.ingest()
        migration, _ = _add_migration(rig)
        rig.edit("__init__.py", __version__, "900.10")
        require(fact_of(word) in rig.succeeds("search", word), "Memory must be there after an upgrade.")
        require(rig.address()["version"] == "900.10", "The first command must replace the old service.")
        rig.connect()
        ledger.verify()
        newer = ledger.store()

        # No command runs this time, as with a host that stays open.
        migration.unlink()
        rig.edit("__init__.py", "900.10", "900.9")
        eventually(lambda: not rig.processes(), "A service must leave once another release is installed.")
        before = _dump(rig)
        rig.fails_saying(["store", "Written by the older release"], "newer Remora", "Upgrade Remora")
        if not plan.quick:
            rig.turn()
            eventually(lambda: not rig.processes(), "An older release must not stay running.")
        require(_dump(rig) == before, "An older release must not write to a newer store.")
        if not plan.quick:
            (backup,) = rig.home.glob("snapshots/*before-migration*")
            rig.succeeds("snapshot", "restore", backup.name.partition(".")[0])
            rig.start()
            ledger.expected[newer] = []
            ledger.verify()
    return "The old service gave way, and the older release refused the newer store without changing it"
