"""The clock jumps a year back, then years ahead, and is put right."""

from benchmarks.faults.ledger import Ledger, messages_of
from benchmarks.faults.rig import Plan, Rig, require
from remora.files import write_atomic

_CLOCK = """
import pathlib, time

real, offset = time.time_ns, pathlib.Path(__file__).with_name("days")
time.time_ns = lambda: real() + int(offset.read_bytes()) * 86_400 * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


def run(plan: Plan) -> str:
    with Rig(retention_days="500") as rig:
        (rig.site / "sitecustomize.py").write_text(_CLOCK, encoding="utf-8")
        write_atomic(rig.site / "days", "0")
        rig.start()
        ledger = Ledger(rig)
        ledger.ingest(), ledger.store()
        old = rig.ask("store", text="Tests run with Jest")["id"]
        rig.ask("store", text="Tests run with Vitest", supersedes=old)
        for capture in (False, True):
            rig.ask("switch", capture=capture)
        rig.settle()
        taken = [rig.call("take_snapshot")["snapshots"][0]["id"]]

        for days, restart in ((-365, False), (-365, True), (3650, True), (0, False)):
            write_atomic(rig.site / "days", str(days))
            if restart:
                rig.restart()
            rig.settle()
            when = f"With the clock {days} days off,"
            current = "".join(hit["text"] for hit in rig.ask("search", query="tests")["hits"] if hit["kind"] == "fact")
            require("Vitest" in current and "Jest" not in current, f"{when} the newer fact must hold.", current)
            require("Vitest" in (brief := rig.ask("brief")["text"]), f"{when} the brief must have it.", brief)
            rig.ask("switch", capture=False)
            word = ledger.new_word()
            added = rig.ask("ingest", session=word, messages=messages_of(word))["added"]
            require(not added, f"{when} capture must switch off.")
            rig.ask("switch", capture=True)
            ledger.ingest(), ledger.store()
            ledger.verify()
            taken.append(rig.call("take_snapshot")["snapshots"][0]["id"])
            require(taken[-1] > taken[-2], f"{when} a change must get a new snapshot.", taken)
            if not plan.quick:
                rig.turn()
    return "Facts, switches and snapshots held, and nothing was removed for its age"
