"""Remora and its peers on the same messages and questions, one system at a time."""

import random
import re
import time
from argparse import Namespace
from functools import partial
from statistics import fmean

from benchmarks import chart, report, synthetic
from benchmarks.accuracy import read_set, recall
from benchmarks.measuring import latencies, percentile, proportional_mib, resident_mib, seconds
from benchmarks.peers.systems import MODEL, peers
from benchmarks.service import Service

# Hindsight default takes seconds over each search.
SLOW_QUERIES = 5
FAST_PEERS = ("mem0", "Hindsight lean")

# Each row's key, its label, and whether more is better.
ROWS = (
    ("small p50", "Search p50 at {small:,} messages, ms", False),
    ("large p50", "Search p50 at {large:,} messages, ms", False),
    ("large p95", "Search p95 at {large:,} messages, ms", False),
    ("write", "One durable message, searchable on return, p50 ms", False),
    ("store", "One durable fact, searchable on return, p50 ms", False),
    ("import", "Import until searchable, messages/s", True),
    ("embedded", "Import until embedded with all-MiniLM-L6-v2, messages/s", True),
    ("embedded by default", "Import until embedded with the default model, messages/s", True),
    ("cold", "Cold start to a first answer, s", False),
    ("warm", "Cold start until search uses vectors, s", False),
    ("proportional", "Memory of all processes at {large:,} messages (PSS), MiB", False),
    ("resident", "Resident memory of the service at {large:,} messages, MiB", False),
)


class Workload:
    def __init__(self, options: Namespace) -> None:
        self.cases = read_set(options.data, "locomo", options.cases)
        self.asked = [(case.project, question) for case in self.cases for question in case.questions]
        self.sample = _spread(self.asked, options.sample)
        self.queries = [question["text"] for _, question in _spread(self.asked, options.queries)]
        self._real = [turn for case in self.cases for turn in case.turns]
        self._sentences = [part for turn in self._real for part in re.split(r"(?<=[.!?]) ", turn["text"])]
        self._chance = random.Random(0)
        small, large = options.sizes
        self.large = list(synthetic.conversation(self._text, 0, large))
        self.small = self.large[:small]
        self.writes = list(synthetic.turns(large, large + options.writes))

    def _text(self, number: int) -> tuple[str, str]:
        """LoCoMo's turns, then new ones made of its sentences."""
        turn = self._real[number % len(self._real)]
        made_up = number >= len(self._real)
        return turn["speaker"], " ".join(self._chance.sample(self._sentences, 3)) if made_up else turn["text"]


def run(options: Namespace) -> None:
    workload = Workload(options)
    results = {"Remora": _measure_remora(workload)}
    if options.peers:
        with peers(options.work) as (mem0, lean, default):
            for peer in (mem0, lean):
                results[peer.name] = figures = _measure(peer, workload)
                figures["embedded"] = figures["import"]
            results[default.name] = _measure(default, workload, slow=True)
    report.write_section("speed", _speed_table(results, options), options.page)
    if options.peers:
        picture = options.page.with_name("accuracy-latency.svg")
        points = {name: (figures["sample ms"], figures["sample"]) for name, figures in results.items()}
        picture.write_text(chart.accuracy_against_latency(points), encoding="utf-8", newline="\n")
        text = f"![R@10 against search time]({picture.name})\n\n{_accuracy_table(results, workload)}"
        report.write_section("peers", text, options.page)


def _measure_remora(workload: Workload) -> dict[str, float]:
    with Service() as service:
        figures = _measure(service, workload)
        figures["embedded by default"] = figures.pop("embedded")
        service.start()
        service.settle()
        facts = [turn["text"] for turn in workload.writes]
        figures["store"] = percentile(latencies(lambda text: service.call("store", "large", text=text), facts), 50)
    with Service(embedding_model=MODEL) as service:
        _warm_up(service, workload)
        return figures | {"embedded": _import(service, workload)["embedded"]}


def _measure(system, workload: Workload, slow: bool = False) -> dict[str, float]:
    """A slow system is asked fewer questions, about what the one before it loaded."""
    print(f"{system.name}: importing and searching", flush=True)
    queries = workload.queries[:SLOW_QUERIES] if slow else workload.queries
    _warm_up(system, workload, load=not slow)
    figures = {} if slow else _import(system, workload)
    figures |= _search_times(system, "large", queries)
    figures["proportional"] = proportional_mib(system.pids)
    if isinstance(system, Service):
        figures["resident"] = resident_mib(system.pids[0])
    if not slow:
        figures["write"] = percentile(latencies(lambda turn: system.load("large", [turn]), workload.writes), 50)
        _expect(system, workload.writes[-1])
        system.settle()

    system.stop()
    started = time.perf_counter()
    system.start()
    if not system.search("large", workload.large[0]["text"]):
        raise RuntimeError(f"{system.name}'s first answer was empty")
    figures["cold"] = time.perf_counter() - started
    system.settle()
    figures["warm"] = time.perf_counter() - started

    print(f"{system.name}: answering LoCoMo", flush=True)
    if not slow:
        system.load("small", workload.small)
        for case in workload.cases:
            system.load(case.project, case.turns)
        system.settle()
        figures["all"] = _ask(system, workload.asked)[0]
    figures["sample"], figures["sample ms"] = _ask(system, workload.sample)
    figures |= _search_times(system, "small", queries)
    system.stop()
    return figures


def _warm_up(system, workload: Workload, load: bool = True) -> None:
    """Fetch and load the models before anything is timed."""
    system.start()
    if load:
        system.load("large", list(synthetic.turns(-1, 0)))
    system.settle()
    system.search("large", workload.queries[0])


def _import(system, workload: Workload) -> dict[str, float]:
    started = time.perf_counter()
    system.load("large", workload.large)
    _expect(system, workload.large[-1])
    searchable = time.perf_counter() - started
    embedded = searchable + seconds(system.settle)
    return {"import": len(workload.large) / searchable, "embedded": len(workload.large) / embedded}


def _expect(system, turn: dict) -> None:
    """Remora indexes on the way to a search, so its import is not over until one succeeds."""
    if isinstance(system, Service) and turn["id"] not in system.search("large", turn["text"], 50):
        raise RuntimeError(f"{system.name} cannot find what it has just acknowledged")


def _search_times(system, project: str, queries: list[str]) -> dict[str, float]:
    system.search(project, "warm up")
    taken = latencies(partial(system.search, project), queries)
    return {f"{project} p{rank}": percentile(taken, rank) for rank in (50, 95)}


def _ask(system, asked: list[tuple[str, dict]]) -> tuple[float, float]:
    """R@10, and the median time in ms."""
    scores = []
    taken = latencies(lambda pair: scores.append(recall(pair[1], system.search(pair[0], pair[1]["text"]))), asked)
    return fmean(scores), percentile(taken, 50)


def _spread(items: list, count: int) -> list:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _speed_table(results: dict[str, dict[str, float]], options: Namespace) -> str:
    small, large = options.sizes
    rows = []
    for key, label, more_is_better in ROWS:
        row = [label.format(small=small, large=large), *(figures.get(key) for figures in results.values())]
        if options.peers:
            ours, theirs = results["Remora"][key], [results[name][key] for name in FAST_PEERS if key in results[name]]
            ratios = [ours / other if more_is_better else other / ours for other in theirs]
            row.append(f"{min(ratios):.1f}×" if ratios else None)
        rows.append(row)
    header = ["", *results, *(["Lead over the better fast peer"] if options.peers else [])]
    counts = f"{options.queries} searches and {options.writes} writes a figure"
    slow = f" (at most {SLOW_QUERIES} searches for Hindsight default)" if options.peers else ""
    return f"{report.table(header, rows)}\n\nOne run on {report.machine()}, with {counts}{slow}."


def _accuracy_table(results: dict[str, dict[str, float]], workload: Workload) -> str:
    rows = [
        [name, f"{figures['all']:.3f}" if "all" in figures else None, f"{figures['sample']:.3f}", figures["sample ms"]]
        for name, figures in results.items()
    ]
    sample = f"R@10, sample of {len(workload.sample)}"
    return report.table(
        ["", f"R@10, all {len(workload.asked)} questions", sample, "Search p50 on the sample, ms"], rows
    )
