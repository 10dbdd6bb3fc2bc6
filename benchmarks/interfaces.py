"""What a user waits for at each way in, on a small home and a large one: `python -m benchmarks.interfaces`."""

import statistics
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks import homes, panel, report, synthetic, turns, ways
from benchmarks.measuring import percentile
from benchmarks.operations import CALLS, EVERYDAY, EVERYDAY_CALLS, SLOW_MS, Table, time_operations
from benchmarks.scene import EXCUSED, Scene
from benchmarks.service import Service

PARTS = ("turns", "hooks", "idle", "panel", "operations")
SLOWEST = 10
# Long enough for what the last turn set off to be done.
CALMING_SECONDS = 5


@dataclass
class Measured:
    hosts: turns.Timings = field(default_factory=dict)
    tokens: list[list] = field(default_factory=list)
    idle: list[list] = field(default_factory=list)
    operations: Table = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--homes", nargs="+", choices=homes.SIZES, default=list(homes.SIZES))
    parser.add_argument("--only", nargs="+", default=(), metavar="OPERATION", help="Time no other operations.")
    parser.add_argument("--turns", type=int, default=30, help="In DSH. A hook gets a third as many.")
    parser.add_argument("--idle", type=float, default=15, help="Seconds for each figure.")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="The page that gets the tables.")
    options = parser.parse_args()
    measured = {home: measure(home, options) for home in options.homes}
    page, last = options.page, measured[options.homes[-1]]
    if {"turns", "hooks"} & set(options.parts):
        report.write_section("interfaces", _hosts(measured, options.turns), page)
    if last.tokens:
        report.write_section("tokens", _tokens(last.tokens, options.homes[-1]), page)
    if last.idle:
        report.write_section("idle", _idle(last.idle, options), page)
    if last.operations:
        tables = {home: each.operations for home, each in measured.items()}
        report.write_section("operations", _summary(tables), page)
        report.write_section("every operation", _every(tables), page)
    failures = [failure for each in measured.values() for failure in each.failures]
    print(*failures, sep="\n")
    return int(bool(failures))


def measure(home: str, options: Namespace) -> Measured:
    size, measured, is_last = homes.SIZES[home], Measured(), home == options.homes[-1]
    # Each prompt repeats a stored sentence, so that recall has something to inject.
    prompts = [turn["text"][:80] for turn in synthetic.turns(0, 3000)][:: 3000 // options.turns][: options.turns]
    with ExitStack() as stack:
        service = stack.enter_context(homes.running(size))
        if is_last and "panel" in options.parts:
            measured.failures += panel.time_views(service, size, options.page)
        if is_last and "idle" in options.parts:
            measured.idle += _at_rest({"The service alone": psutil.Process(service.pids[0])}, options.idle)
        if "hooks" in options.parts:
            measured.hosts |= turns.hooks(service, prompts[::3])
        if {"turns", "idle", "operations"}.isdisjoint(options.parts):
            return measured
        hosts = stack.enter_context(turns.two_dshs(service))
        if "turns" in options.parts:
            taken, said = turns.dsh_turns(service, hosts, prompts)
            measured.hosts, measured.tokens = taken | measured.hosts, turns.tokens(said)
        if is_last and "idle" in options.parts:
            pids = {
                "The service, with DSH open": service.pids[0],
                "DSH without Remora": hosts.plain.sdk.client._proc.pid,
                "DSH with Remora": hosts.remembering.sdk.client._proc.pid,
            }
            measured.idle += _at_rest({name: psutil.Process(pid) for name, pid in pids.items()}, options.idle)
        if "operations" in options.parts:
            laptop = stack.enter_context(Service(embedding_model="off"))
            homes.workspace(laptop).mkdir(parents=True)
            laptop.start()
            started = time.perf_counter()
            stdio = stack.enter_context(ways.mcp_over("stdio", service))
            measured.hosts["MCP over stdio: start and tool list, once"] = [(time.perf_counter() - started) * 1000]
            dsh = ways.DshTool(hosts.remembering.chat(homes.workspace(service)))
            others = (
                ways.Panel(service),
                ways.Cli(service),
                stdio,
                stack.enter_context(ways.mcp_over("HTTP", service)),
            )
            scene = Scene(service, laptop)
            measured.operations, failures = time_operations(scene, (ways.Http(service), *others, dsh), options.only)
            measured.failures += failures
    return measured


def _at_rest(processes: dict[str, psutil.Process], duration: float) -> list[list]:
    time.sleep(CALMING_SECONDS)
    used = turns.idle(list(processes.values()), duration)
    return [[name, *map(round, figures)] for name, figures in zip(processes, used, strict=True)]


def _hosts(measured: dict[str, Measured], count: int) -> str:
    header = ["", *(f"{home.title()}, p{rank} ms" for home in measured for rank in (50, 95))]
    rows = [
        [label, *(percentile(each.hosts[label], rank) for each in measured.values() for rank in (50, 95))]
        for label in next(iter(measured.values())).hosts
    ]
    sizes = "; ".join(f"the {home} home has {homes.SIZES[home]}" for home in measured)
    return (
        f"{report.table(header, rows)}\n\nOne run on {report.machine()}; {sizes}. DSH's model is scripted and answers "
        f"at once, and {count} turns with Remora alternate with as many without. A hook is timed as a whole process, "
        f"{len(range(0, count, 3))} times."
    )


def _tokens(rows: list[list], home: str) -> str:
    return (
        f"{report.table(['Part', 'Sent', 'Characters', 'Tokens'], rows)}\n\n"
        f"From the requests that DSH sent in the {home} home. Every prompt there repeats a stored sentence, so recall "
        "adds more than it would in real work. Tokens are Remora's own estimate from the characters, not a provider's "
        "count."
    )


def _idle(rows: list[list], options: Namespace) -> str:
    table = report.table(["", "Processor time, ms a minute", "Wakings a minute"], rows)
    return (
        f"{table}\n\nOver {options.idle:g} seconds in the {options.homes[-1]} home, scaled to a minute. Linux counts "
        f"processor time in steps of 10 ms, which is {600 / options.idle:.0f} ms here."
    )


def _medians(tables: dict[str, Table], name: str, way: str) -> str:
    taken = [table.get(name, {}).get(way) for table in tables.values()]
    return " / ".join(report.cell(times and statistics.median(times)) for times in taken) if any(taken) else ""


def _by_way(tables: dict[str, Table], names: list[str]) -> list[list]:
    return [[f"`{name}`", *(_medians(tables, name, way) for way in ways.NAMES)] for name in names]


def _overhead(table: Table, way: str) -> float | None:
    added = [statistics.median(each[way]) - statistics.median(each["HTTP"]) for each in table.values() if way in each]
    return statistics.median(added) if added and way != "HTTP" else None


def _summary(tables: dict[str, Table]) -> str:
    first, *_, last = [*tables.values()] * 2
    rows = _by_way(tables, [name for name in EVERYDAY if name in last])
    rows.append(["Adds to HTTP, over all its operations", *(_overhead(first, way) for way in ways.NAMES)])
    slowest = sorted(last.keys() & first.keys(), key=lambda name: -statistics.median(last[name]["HTTP"]))[:SLOWEST]
    slow = [[f"`{name}`", *(statistics.median(each[name]["HTTP"]) for each in tables.values())] for name in slowest]
    return (
        f"{report.table([f'Median ms, {_both(tables)}', *ways.NAMES], rows)}\n\n"
        f"Up to {EVERYDAY_CALLS} calls a figure. The slowest of all {len(last)} operations, over HTTP:\n\n"
        f"{report.table(['', *(f'{home.title()} home, ms' for home in tables)], slow)}"
    )


def _every(tables: dict[str, Table]) -> str:
    rows = _by_way(tables, sorted(next(iter(tables.values()))))
    excused = [[f"`{name}`", reason] for name, reason in sorted(EXCUSED.items())]
    return (
        f"{report.table([f'Median ms, {_both(tables)}', *ways.NAMES], rows)}\n\n"
        f"One run on {report.machine()}, with {CALLS} calls a figure after a first one over HTTP, or {EVERYDAY_CALLS} "
        f"for the everyday operations. If that first call and its preparation take over {SLOW_MS // 5} ms, there is "
        f"one call a figure. If the call takes over {SLOW_MS:,} ms, it is the only one, and the other ways in have "
        "a dash.\n\n"
        f"{report.table(['Not timed', 'Because'], excused)}"
    )


def _both(tables: dict[str, Table]) -> str:
    return f"{' / '.join(tables)} home"


if __name__ == "__main__":
    raise SystemExit(main())
