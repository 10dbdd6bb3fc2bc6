"""Time, memory and disk."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

MIB = 2**20


def seconds(action: Callable, *arguments) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def latencies(action: Callable, inputs: Iterable, gap: float = 0) -> list[float]:
    """Milliseconds for each input, one after another and `gap` seconds apart."""
    taken = []
    for value in inputs:
        taken.append(seconds(action, value) * 1000)
        time.sleep(gap)
    return taken


def percentile(values: Sequence[float], rank: float) -> float:
    """By nearest rank, so it is always a value that was measured."""
    return sorted(values)[max(math.ceil(len(values) * rank / 100) - 1, 0)]


def resident_mib(pid: int) -> float:
    return sum(process.memory_info().rss for process in _family(pid)) / MIB


def proportional_mib(pids: Iterable[int]) -> float:
    """Of these processes and their children, counting shared pages once where the system can tell (Linux)."""
    usages = [process.memory_full_info() for pid in pids for process in _family(pid)]
    return sum(getattr(usage, "pss", usage.rss) for usage in usages) / MIB


def folder_mib(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*") if not file.is_dir()) / MIB


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
