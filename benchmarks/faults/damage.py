"""An index and a database that are damaged or deleted, under a running service and a stopped one."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random

from benchmarks.faults.ledger import BATCH, Ledger
from benchmarks.faults.rig import Plan, Rig, eventually, require
from remora.search.text_index import COMMIT_AFTER_ROWS, LOOK_EVERY_SECONDS

_JUNK = b"damaged!"
_PAGE = 4096


def _write_enough_to_index(ledger: Ledger) -> None:
    for _ in range(COMMIT_AFTER_ROWS // BATCH + 1):
        word = ledger.ingest()
    ledger.verify([word])


def _keyword_index_is_written(rig: Rig) -> bool:
    with suppress(FileNotFoundError):
        return any(file.read_bytes().startswith(b'{"') for file in rig.home.glob("index/*/*/checksums.json"))
    return False


def _harm_index(rig: Rig, harmed: Callable[[bytes], bytes]) -> None:
    for file in [file for file in rig.home.glob("index/**/*") if file.is_file()]:
        # In place, which is what reaches a mapped file.
        with file.open("r+b") as stream:
            content = harmed(stream.read())
            stream.seek(0)
            stream.write(content)
            stream.truncate()


def index(plan: Plan) -> str:
    chance = Random(plan.seed)
    harms = [lambda content: chance.randbytes(len(content)), *([] if plan.quick else [lambda _: b""])]
    with Rig() as rig:
        rig.start()
        ledger = Ledger(rig)
        _write_enough_to_index(ledger)
        for harm in harms:
            eventually(lambda: _keyword_index_is_written(rig), "The keyword index must be written.")
            rig.settle()
            _harm_index(rig, harm)
            time.sleep(LOOK_EVERY_SECONDS)
            ledger.verify()
        eventually(lambda: _keyword_index_is_written(rig), "The keyword index must be written again.")
        shutil.rmtree(rig.home / "index", ignore_errors=True)
        _write_enough_to_index(ledger)
        ledger.verify()
        for harm in [] if plan.quick else harms:
            rig.stop()
            _harm_index(rig, harm)
            rig.start()
            ledger.verify()
            rig.turn()
    return "Every search was complete"


def database(plan: Plan) -> str:
    with Rig() as rig:
        rig.start()
        ledger, file = Ledger(rig), rig.home / "remora.db"
        ledger.ingest(), ledger.store()
        rig.settle()
        taken = rig.call("take_snapshot")["snapshots"][0]["id"]

        def restore() -> Path:
            rig.turn()
            aside = json.loads(rig.succeeds("snapshot", "restore", taken, "--json"))["set_aside"]
            rig.kill()
            rig.start()
            ledger.verify()
            return Path(aside, file.name)

        # Moves everything out of the log, and into the file that is about to be damaged.
        eventually(lambda: rig.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0, "The log must empty.")
        junk = _JUNK * (file.stat().st_size // 2 // len(_JUNK))
        with file.open("r+b") as stream:
            stream.seek(-len(junk), 2)
            stream.write(junk)
        rig.fails_saying(["doctor"], "is damaged", "remora snapshot restore")
        require(junk[:_PAGE] in restore().read_bytes(), "The damaged database must be set aside.")

        for content in [] if plan.quick else [junk, b""]:
            rig.stop()
            file.write_bytes(content)
            rig.fails_saying(["search", "crate"], str(file), "remora snapshot restore")
            require(restore().read_bytes() == content, "The damaged database must be set aside as it was.")
    return "Each time it was named, set aside, and restored from the snapshot"
