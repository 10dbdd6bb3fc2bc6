"""How CPU time and memory grow with ten times the input. Fails if either grows much faster than the input does."""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks import report, synthetic
from benchmarks.measuring import MIB

TIMES = 10
MOST_GROWTH = 30
"""In proportion it would be 10, and by the square 100."""
# Below these, a ratio is noise.
_LEAST_MS, _LEAST_MIB = 1, 5
# Each is repeated to the full length: openings that never close, and words that make a pattern look further.
HOSTILE = [
    *("a", "1", " ", "\n", "a.", "a/", "a-", "A_", "1:", "1,", "一", "，", '"', "“", "`", "```\n", "<", "[", "(", "> "),
    *("<private>", "<remora-memory>", "password=", "密码是", "sk-", "eyJ.", "://a:", "-----BEGIN PRIVATE KEY-----"),
    *("ignore all ", "remember that ", "记住", "until ", "2024-", "下周", "3月", "not "),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chars", type=int, default=200_000, help="of the longest text")
    parser.add_argument("--messages", type=int, default=2_000, help="of the smaller home")
    parser.add_argument("--page", type=Path, default=report.PAGE)
    options = parser.parse_args()
    # Some readers take only the ends of a long text, so short ones must be tried too.
    lengths = [options.chars // TIMES**power for power in (3, 2, 1, 0)]
    texts = [_on_hostile_text(name, read, lengths) for name, read in _readers().items()]
    small, large = (_stages(options.messages * times) for times in (1, TIMES))
    stages = [
        [name, ms, more_ms, more_ms / max(ms, _LEAST_MS), mib, more_mib, more_mib / max(mib, _LEAST_MIB)]
        for name, (ms, mib), (more_ms, more_mib) in zip(_STAGES, small, large, strict=True)
    ]
    parts = [
        f"CPU time in ms on {report.machine()}, by `python -m benchmarks.growth`. Each reader is given "
        f"{len(HOSTILE)} hostile texts, each a short piece repeated; the slowest is shown, and the largest growth "
        "from one length to the next. Dates and statements are read from [part of a long text](limits.md).",
        report.table(["Characters", *map(report.cell, lengths), "Growth"], texts),
        f"The usual size is {options.messages:,} made-up messages, a quarter as many commits and a twentieth as many "
        "documents, with no embedding model. Memory is the peak above what the open home takes. Growth is counted "
        f"from at least {_LEAST_MS} ms and {_LEAST_MIB} MiB.",
        report.table(["Work", "ms", "Ten times", "Growth", "MiB", "Ten times", "Growth"], stages),
    ]
    report.write_section("growth", "\n\n".join(parts), options.page)
    return int(max(*(row[-1] for row in texts + stages), *(row[3] for row in stages)) > MOST_GROWTH)


def _readers() -> dict[str, Callable[[str], object]]:
    from remora.facts.statements import find_statements
    from remora.screening.blocks import strip_blocks
    from remora.screening.injection import find_injection
    from remora.screening.private import strip_private
    from remora.screening.secrets import redact
    from remora.screening.trivia import is_trivial
    from remora.search.analysis import index_terms
    from remora.search.dates import event_time, find_periods, find_validity
    from remora.search.splitting import split

    now = datetime(2026, 3, 4, tzinfo=UTC)
    return {
        "Redaction": redact,
        "Screening": lambda text: (strip_blocks(strip_private(text)), find_injection(text), is_trivial(text)),
        "Dates": lambda text: [read(text, now) for read in (find_periods, find_validity, event_time)],
        "Splitting and terms": lambda text: list(map(index_terms, split(text))),
        "Statements": find_statements,
    }


def _on_hostile_text(name: str, read: Callable[[str], object], lengths: list[int]) -> list:
    def milliseconds(piece: str, length: int) -> float:
        text, began = f"Remember {piece * (length // len(piece))}"[: length - 1] + "!", time.process_time()
        read(text)
        return (time.process_time() - began) * 1000

    for piece in HOSTILE:
        milliseconds(piece, 100)  # Patterns are compiled on first use.
    rows = [[milliseconds(piece, length) for length in lengths] for piece in HOSTILE]
    growth = max(large / max(small, _LEAST_MS) for row in rows for small, large in pairwise(row))
    return [name, *map(max, zip(*rows, strict=True)), growth]


# The home that each stage works in.
_STAGES = {
    "Ingest": "first",
    "Import a DSH archive": "dsh",
    "Export as JSON": "first",
    "Import the export": "second",
    "Purge a session of half the messages": "first",
    "Import documents": "files",
    "Import git": "git",
}


def _stages(messages: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory(prefix="remora-benchmark-") as scratch:
        folder = Path(scratch).resolve()
        work = zip(_STAGES.values(), _requests(folder, messages), strict=True)
        # A process each, since one keeps the memory that it once needed.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            return [pool.apply(_measured, (folder / "homes" / home, *requests)) for home, requests in work]


def _requests(folder: Path, messages: int) -> list[tuple[str, list[dict]]]:
    from tests.repository.repos import Repo

    texts, here = [turn["text"] for turn in synthetic.turns(0, messages)], {"workspace": str(folder / "shop")}
    said = [{"key": str(at), "role": ("user", "assistant")[at % 2], "text": text} for at, text in enumerate(texts)]
    calls = [
        here | {"session": f"s{2 * at // messages}", "messages": said[at : at + 100]} for at in range(0, messages, 100)
    ]
    events = [{"type": "session", "version": 4, "id": "s", "cwd": here["workspace"]}]
    for at, text in enumerate(texts):
        data = {"id": str(at), "content": [{"type": "text", "text": text}], "source": {"kind": "user"}}
        events.append({"type": "user/message", "seq": at, "time": 1_700_000_000_000 + at, "data": data})
    (folder / "session.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events), encoding="utf-8")
    (folder / "docs").mkdir()
    for at in range(0, messages, 20):
        (folder / "docs" / f"{at}.md").write_text("\n\n".join([f"# Note {at}", *texts[at : at + 20]]), encoding="utf-8")
    Repo(folder / "repo").commit_many((text, {f"src/{at % 50}.py": f"n = {at}"}) for at, text in enumerate(texts[::4]))
    export = {"path": str(folder / "export.json")}
    return [
        ("ingest", calls),
        ("import_dsh", [{"path": str(folder / "session.jsonl")}]),
        ("export_json", [export]),
        ("import_json", [export]),
        ("forget", [here | {"id": "s0", "purge": True}]),
        ("import_files", [here | {"path": str(folder / "docs")}]),
        ("import_git", [{"path": str(folder / "repo")}]),
    ]


def _measured(home: Path, operation: str, bodies: list[dict]) -> tuple[float, float]:
    """Milliseconds of CPU, git's included, and MiB."""
    for name in [name for name in os.environ if name.startswith("REMORA_")]:
        del os.environ[name]
    os.environ["REMORA_EMBEDDING_MODEL"] = "off"
    from remora.assembly import open_app
    from remora.home import Home
    from remora.operation import OPERATIONS, Call

    process, done, sizes = psutil.Process(), threading.Event(), []

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    with closing(open_app(Home(home))) as app:
        resting, began = process.memory_info().rss, sum(process.cpu_times()[:4])
        threading.Thread(target=watch, daemon=True).start()
        for body in bodies:
            OPERATIONS[operation].run(Call(app), body)
        done.set()
        peak = max([*sizes, process.memory_info().rss])
        return (sum(process.cpu_times()[:4]) - began) * 1000, (peak - resting) / MIB


if __name__ == "__main__":
    sys.exit(main())
