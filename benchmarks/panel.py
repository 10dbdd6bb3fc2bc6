"""How long each view of the panel takes in a large project: `python -m benchmarks.interfaces --parts panel`."""

from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks import report, synthetic
from benchmarks.brief import RULES, TASKS, TOPICS
from benchmarks.homes import PAGE, PROJECT, Size
from benchmarks.measuring import latencies, percentile
from benchmarks.service import Service
from benchmarks.ways import Panel

BUDGET_MS = 150
CALLS, LATER_CALLS = 10, 2
# These arrive after their view, which says that it is waiting for them.
LATER = {
    "Doctor's checks, loaded afterwards": "part/doctor?",
    "Snapshots' checksums, loaded afterwards": "part/snapshots?",
}


def time_views(service: Service, size: Size, page: Path) -> list[str]:
    """Says which views are over the budget."""
    panel, process = Panel(service), psutil.Process(service.pids[0])
    views = [[name, *_measure(panel, process, path, CALLS)] for name, path in views_of(service).items()]
    later = [[name, *_measure(panel, process, path, LATER_CALLS)] for name, path in LATER.items()]
    method = (
        f"One run on {report.machine()}, over HTTP, with {CALLS} calls a view after its first ({LATER_CALLS} for what "
        f"is loaded afterwards). The project has {size}, all from the last 30 days, {RULES} rules, {TASKS} tasks and "
        f"{TOPICS} topics. A first call includes compiling the view's template."
    )
    header = ["View", "First, ms", "p50 ms", "p95 ms", "CPU ms"]
    report.write_section("panel", f"{report.table(header, views + later)}\n\n{method}", page)
    return [f"The view {row[0]!r} took over {BUDGET_MS} ms" for row in views if row[3] > BUDGET_MS]


def _measure(panel: Panel, process: psutil.Process, path: str, calls: int) -> list[float]:
    def show(_: int) -> None:
        panel.browser.get(f"{path}&project={panel.project}").raise_for_status()

    [first] = latencies(show, [0])
    before = sum(process.cpu_times()[:2])
    taken = latencies(show, range(calls))
    return [first, percentile(taken, 50), percentile(taken, 95), (sum(process.cpu_times()[:2]) - before) * 1000 / calls]


def views_of(service: Service) -> dict[str, str]:
    question = urlencode({"query": synthetic.questions(1)[0]})
    modes = ("current", "historical", "belief", "associative")
    return {
        "Overview": "overview?",
        "Memories": "memories?",
        **{f"Search, {mode}": f"memories?{question}&mode={mode}" for mode in modes},
        "A fact": f"thing?id={service.call('list_facts', PROJECT, limit=1)['facts'][0]['id']}",
        "Recalled": "recalled?",
        "Review": "review?",
        "Cards": "review?tab=cards",
        "Rules": "playbook?",
        "Tasks": "playbook?tab=tasks",
        "Topics": "playbook?tab=topics",
        "A topic": "thing?id=area+0",
        "Sessions": "sessions?",
        "Session search": "sessions?query=cache+retry",
        "A transcript": "thing?id=s0",
        "Pages": "pages?",
        "Summaries": "pages?tab=summary",
        "A page": f"thing?id={PAGE}",
        "Graph": "graph?",
        "Graph, by name": "graph?query=user",
        "The busiest entity": "graph?" + urlencode({"name": service.call("entities", PROJECT)["entities"][0]["name"]}),
        "Projects": "projects?",
        "Settings": "settings?",
        "Audit": "diagnostics?tab=audit",
        "Logs": "diagnostics?tab=log",
    }
