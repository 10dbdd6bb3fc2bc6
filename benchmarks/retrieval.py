"""Measure retrieval over HTTP with default settings, and write the results into docs/performance.md."""

import argparse
import time
from importlib import import_module
from pathlib import Path

from benchmarks import report
from benchmarks.accuracy import SETS

PARTS = ("accuracy", "speed", "scale", "size")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def folder(text: str) -> Path:
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure")
    add("--peers", action="store_true", help="install mem0 and Hindsight, and measure them in speed and size")
    add("--work", type=folder, default=report.ROOT / "benchmarks" / ".work", help="where the peers are installed")
    add("--data", type=folder, default=report.ROOT.parent / "shared" / "eval", help="the retrieval sets' folder")
    add("--page", type=Path, default=report.PAGE, help="the page to write; the chart goes beside it")
    add("--sets", nargs="+", choices=SETS, default=SETS, help="the sets of the accuracy part")
    add("--cases", type=positive, help="use only this many haystacks of each set")
    add("--sample", type=positive, default=36, help="LoCoMo questions that every peer, however slow, answers")
    add("--queries", type=positive, default=100, help="searches for each timing")
    add("--writes", type=positive, default=50, help="writes for each timing")
    add("--sizes", type=positive, nargs=2, default=[600, 6000], help="messages in the speed part")
    add("--scale", type=positive, nargs="+", default=[6000, 100_000, 1_000_000], help="messages in the scale part")
    options = parser.parse_args()
    for part in options.parts:
        started = time.monotonic()
        import_module(f"benchmarks.{part}").run(options)
        print(f"The {part} part took {time.monotonic() - started:.0f} s.", flush=True)


if __name__ == "__main__":
    main()
