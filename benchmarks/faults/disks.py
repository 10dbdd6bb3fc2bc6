"""A full disk and a read-only home, on a small tmpfs that only this scenario's processes can see."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from benchmarks.faults.ledger import Ledger, fact_of, texts_of
from benchmarks.faults.rig import CannotRun, Plan, Rig, eventually, require
from benchmarks.report import ROOT

_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def full(plan: Plan) -> str:
    return _with_own_mounts("full", plan)


def read_only(plan: Plan) -> str:
    return _with_own_mounts("read-only", plan)


def _with_own_mounts(scenario: str, plan: Plan) -> str:
    options = {"capture_output": True, "encoding": "utf-8", "cwd": ROOT}
    trial = [*_OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", str(ROOT / "benchmarks")]
    if not shutil.which("unshare") or subprocess.run(trial, check=False, **options).returncode:
        raise CannotRun("it needs Linux, and leave to mount a tmpfs in a user namespace")
    command = [*_OWN_MOUNTS, sys.executable, "-m", __name__, scenario, json.dumps(asdict(plan))]
    done = subprocess.run(command, check=False, **options)
    require(done.returncode == 0, done.stderr[-3000:])
    return done.stdout.strip()


@contextmanager
def _on_small_disk() -> Iterator[Rig]:
    with Rig() as rig:
        rig.home.mkdir()
        _mount(rig, "size=32m", "-t", "tmpfs", "tmpfs")
        try:
            yield rig
        finally:
            rig.kill()
            subprocess.run(["umount", "--lazy", rig.home], check=True)


def _mount(rig: Rig, options: str, *words: str) -> None:
    subprocess.run(["mount", "-o", options, *words, rig.home], check=True)


def _fill(rig: Rig) -> None:
    with suppress(OSError), (rig.home / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


def _full(plan: Plan) -> str:
    with _on_small_disk() as rig:
        rig.start()
        ledger = Ledger(rig)
        known, _ = ledger.store(), ledger.ingest()
        rig.settle()

        def refused() -> tuple[str, str] | None:
            _fill(rig)
            word = ledger.new_word()
            error = rig.refusal(lambda: ledger.ingest(word))
            return (word, error) if error else None

        word, error = eventually(refused, "A full disk must refuse a write.")
        require("503" in error and "Free some space" in error, "The error must name the full disk.", error)
        error = rig.refusal(lambda: rig.call("take_snapshot"))
        require("Free some space" in error, "A snapshot must name the full disk.", error)
        require(fact_of(known) in rig.finds(known), "Search must work on a full disk.")
        eventually(lambda: "Free some space" in rig.turn(), "The host must be told of the full disk.")
        (rig.home / "filler").unlink()
        ledger.verify(in_flight={word: texts_of(word)})
        ledger.ingest(word)
        ledger.verify()

        if not plan.quick:
            rig.kill()
            # So that withdrawing the dead service's address makes no room.
            for address in ("service.json", "agent.json", "panel.json", "logs/start.log"):
                (rig.home / address).unlink(missing_ok=True)
            _fill(rig)
            rig.fails_saying(["search", known], "disk is full", "Free some space")
            (rig.home / "filler").unlink()
            rig.succeeds("search", known)
            rig.connect()
            ledger.verify()
        rig.call("take_snapshot")
        # A request's failure stands until it next succeeds.
        eventually(lambda: "systemMessage" not in rig.turn(), "The host must have its memory back.")
        eventually(lambda: not rig.call("status")["last_error"], "Errors must clear once there is room.")
    return "Writes were refused with the cause, search went on, and all worked again once there was room"


def _read_only(_: Plan) -> str:
    with _on_small_disk() as rig:
        rig.start()
        ledger = Ledger(rig)
        word = ledger.store()
        rig.stop()
        _mount(rig, "remount,bind,ro")
        rig.fails_saying(["search", word], "read-only", "Make it writable")
        eventually(lambda: "read-only" in rig.turn(), "The host must be told that the home is read-only.")
        rig.kill()
        _mount(rig, "remount,bind,rw")
        rig.succeeds("search", word)
        rig.connect()
        ledger.ingest()
        ledger.verify()
    return "Commands and the host named the cause, and the service started once it could write"


if __name__ == "__main__":
    print({"full": _full, "read-only": _read_only}[sys.argv[1]](Plan(**json.loads(sys.argv[2]))))
