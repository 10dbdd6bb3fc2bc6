"""How long each view of the panel takes in a large project: `python -m benchmarks.panel`."""

import json
from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil

from benchmarks import report, synthetic
from benchmarks.brief import RULES, TASKS, TOPICS, fill_project
from benchmarks.measuring import latencies, percentile
from benchmarks.service import Service

PROJECT = "shown"
RECALLS = 200
BUDGET_MS = 150
# These arrive after their view, which says that it is waiting for them.
LATER = {
    "Doctor's checks, loaded afterwards": "part/doctor?",
    "Snapshots' checksums, loaded afterwards": "part/snapshots?",
}


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--facts", type=int, default=10_000)
    parser.add_argument("--calls", type=int, default=20, help="for each view")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="where the results go")
    options = parser.parse_args()
    with Service(embedding_model="off") as service:
        service.start()
        fill(service, options.messages, options.facts)
        # The graph is read in the background only once requests pause.
        while not service.call("entities", PROJECT, busiest=True)["complete"]:
            pass
        service.settle()
        views = views_of(service)
        rows = [[name, *measure(service, path, options.calls)] for name, path in (views | LATER).items()]
    method = (
        f"One run on {report.machine()}, over HTTP, with {options.calls} calls a view after its first and no embedding "
        f"model. The project has {options.messages:,} messages, all from the last 30 days, {options.facts:,} facts, "
        f"{RULES} rules, {TASKS} tasks and {TOPICS} topics. A first call includes compiling the view's template."
    )
    header = ["View", "First, ms", "p50 ms", "p95 ms", "CPU ms"]
    report.write_section("panel", f"{report.table(header, rows)}\n\n{method}", options.page)
    return int(any(row[3] > BUDGET_MS for row in rows if row[0] in views))


def measure(service: Service, path: str, calls: int) -> list[float]:
    address = json.loads((service.home / "panel.json").read_bytes())
    url = f"{address['url']}/panel/host/{path}&project={service.call('glance', PROJECT)['project']}"
    process = psutil.Process(address["pid"])
    with httpx.Client(headers={"authorization": f"Bearer {address['token']}"}, trust_env=False, timeout=60) as browser:
        [first] = latencies(lambda _: browser.get(url).raise_for_status(), [0])
        before = sum(process.cpu_times()[:2])
        taken = latencies(lambda _: browser.get(url).raise_for_status(), range(calls))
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
        "A page": "thing?id=Caching",
        "Graph": "graph?",
        "Graph, by name": "graph?query=user",
        "The busiest entity": "graph?" + urlencode({"name": service.call("entities", PROJECT)["entities"][0]["name"]}),
        "Projects": "projects?",
        "Settings": "settings?",
        "Audit": "diagnostics?tab=audit",
        "Logs": "diagnostics?tab=log",
    }


def fill(service: Service, messages: int, facts: int) -> None:
    first, gap = datetime.now(UTC) - timedelta(days=29), timedelta(days=29) / messages
    turns = synthetic.turns(0, messages)
    service.load(PROJECT, (turn | {"time": (first + number * gap).isoformat()} for number, turn in enumerate(turns)))
    fill_project(service, PROJECT, facts)
    service.call("add_page", PROJECT, name="Caching", question="Why does the cache return stale data?")
    service.call("refresh_page", PROJECT, page="Caching")
    for number, question in enumerate(synthetic.questions(RECALLS)):
        service.call("recall", PROJECT, session=f"asking {number}", query=question)


if __name__ == "__main__":
    raise SystemExit(main())
