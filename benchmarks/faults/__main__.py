"""Runs the scenarios, writes what they found, and exits with 1 if a promise was broken."""

import argparse
import sys
import time
import traceback
from pathlib import Path

from benchmarks.faults import clocks, crowds, damage, disks, hangs, kills, releases
from benchmarks.faults.rig import CannotRun, Plan
from benchmarks.report import ROOT, machine, write_section

SCENARIOS = {
    "kills": kills.run,
    "migrations": releases.killed_migrating,
    "full-disk": disks.full,
    "read-only": disks.read_only,
    "index": damage.index,
    "database": damage.database,
    "clock": clocks.run,
    "providers": hangs.run,
    "hosts": crowds.hosts,
    "load": crowds.load,
    "upgrade": releases.upgrade,
}


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--kills", type=int, default=Plan.kills, help="A seventh of them go to `migrations`.")
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--load-seconds", type=float, default=Plan.load_seconds)
    parser.add_argument("--embedding", default=Plan.embedding, help="The embedding model under load.")
    parser.add_argument("--quick", action="store_true", help="Fewer variations, and shorter waits for a provider.")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "faults.md")
    options = vars(parser.parse_args(words))
    names, page = options.pop("only"), options.pop("page")
    plan, broken = Plan(**options), False
    for name in names:
        began = time.monotonic()
        try:
            outcome = f"Held. {SCENARIOS[name](plan)}."
        except CannotRun as reason:
            outcome = f"Not run: {reason}."
        except Exception as error:
            traceback.print_exc()
            outcome, broken = f"**Broken.** {' '.join(str(error).split())[:200]}", True
        form = "Short form" if plan.quick else "Run"
        write_section(name, f"{outcome} {form} with seed {plan.seed} on {machine()}.", page)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
