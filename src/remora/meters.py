"""Counts and timings since the start, for `/metrics`. Their names come from declarations, never from a caller."""

import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field

from remora.errors import RemoraError

BOUNDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)
"""In seconds."""


@dataclass
class Series:
    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    seconds: float = 0.0


class Timings:
    def __init__(self) -> None:
        self._series: dict[tuple[str, str], Series] = {}
        self._lock = threading.Lock()
        self.running = 0

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        began, outcome = time.monotonic(), "failed"
        with self._lock:
            self.running += 1
        try:
            yield
            outcome = "ok"
        except RemoraError as error:
            outcome = "refused" if error.status < 500 else outcome
            raise
        finally:
            self.note(name, outcome, time.monotonic() - began)
            with self._lock:
                self.running -= 1

    def note(self, name: str, outcome: str, seconds: float) -> None:
        with self._lock:
            series = self._series.get((name, outcome)) or self._series.setdefault((name, outcome), Series())
            series.counts[bisect_left(BOUNDS, seconds)] += 1
            series.seconds += seconds

    def read(self) -> dict[tuple[str, str], Series]:
        with self._lock:
            return deepcopy(self._series)


class Meters:
    def __init__(self, _: object) -> None:
        self.operations, self.jobs = Timings(), Timings()
