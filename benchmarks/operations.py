"""Times every declared operation through each way in that offers it."""

import time
from collections.abc import Collection, Sequence
from statistics import median

from benchmarks.scene import BY_A_PERSON, EXCUSED, LAST, ON_A_LAPTOP, Scene
from benchmarks.ways import Cli, Http
from remora.assembly import load_declarations
from remora.operation import OPERATIONS

EVERYDAY = ("search", "read", "store", "forget", "context", "task", "brief", "recall", "ingest", "sessions", "status")
CALLS, EVERYDAY_CALLS = 3, 9
# What takes longer than this over HTTP is called once, and through nothing else: no way in would show beside it.
SLOW_MS = 1000

Table = dict[str, dict[str, list[float]]]
"""Milliseconds by operation and way in."""


def time_operations(scene: Scene, ways: Sequence, only: Collection[str] = ()) -> tuple[Table, list[str]]:
    """`ways` begins with HTTP. Also gives the failures, such as that of a new operation which needs a request."""
    load_declarations()
    if gone := {*EXCUSED, *BY_A_PERSON, *ON_A_LAPTOP, *LAST, *EVERYDAY, *only} - OPERATIONS.keys():
        raise SystemExit(f"There is no operation {', '.join(sorted(gone))}.")
    callers = dict.fromkeys(BY_A_PERSON, (scene.person,))
    callers |= dict.fromkeys(ON_A_LAPTOP, (Http(scene.laptop), Cli(scene.laptop)))
    names = [*EVERYDAY, *sorted(OPERATIONS.keys() - {*EXCUSED, *EVERYDAY, *LAST}), *LAST]
    table, failures = {}, []
    for name in (name for name in names if name in (only or names)):
        scene.service.settle()
        try:
            table[name] = _time(scene, name, callers.get(name, ways))
        except (RuntimeError, LookupError) as error:
            failures.append(f"{name} needs a request or an excuse in benchmarks/scene.py: {error!r}")
        print(f"{name}: {median(table[name]['HTTP']):,.1f} ms" if name in table else failures[-1], flush=True)
    return table, failures


def _time(scene: Scene, name: str, ways: Sequence) -> dict[str, list[float]]:
    operation, began = OPERATIONS[name], time.perf_counter()
    # The first call imports what the operation needs.
    if (first := ways[0].milliseconds(operation, scene.request(name))) > SLOW_MS:
        return {ways[0].name: [first]}
    costly = (time.perf_counter() - began) * 1000 > SLOW_MS / 5
    calls = range(1 if costly else EVERYDAY_CALLS if name in EVERYDAY else CALLS)
    offering = (way for way in ways if way.offers(operation))
    return {way.name: [way.milliseconds(operation, _calm(scene, name)) for _ in calls] for way in offering}


def _calm(scene: Scene, name: str) -> dict:
    """The request, once the work of making it is over."""
    request = scene.request(name)
    scene.service.settle()
    return request
