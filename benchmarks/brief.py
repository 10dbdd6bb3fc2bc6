"""How long the brief takes in a project with many facts: `python -m benchmarks.brief`."""

import random
from argparse import ArgumentParser
from pathlib import Path

from benchmarks import report, synthetic
from benchmarks.measuring import latencies, percentile
from benchmarks.service import Service
from remora.assembly import open_app
from remora.home import Home
from remora.operation import OPERATIONS, Call

PROJECT = "briefed"
TOPICS, RULES, TASKS = 20, 12, 100
BUDGET_MS = 5


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=10_000)
    parser.add_argument("--calls", type=int, default=300, help="for each figure")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="where the results go")
    options = parser.parse_args()
    calls = range(options.calls)
    with Service(embedding_model="off") as service:
        workspace = service.folder / "projects" / PROJECT
        workspace.mkdir(parents=True)
        (workspace / "MEMORY.md").write_text("\n".join(synthetic.questions(30)), encoding="utf-8")
        service.start()
        fill_project(service, PROJECT, options.facts)
        service.settle()
        text = service.call("brief", PROJECT, session="warm")["text"]
        if not all(part in text for part in ("<remora-notes>", "- [r-", "- [f-", "- [k-")):
            raise SystemExit(f"A part of the brief is missing:\n{text}")
        over_http = _time(lambda session: service.call("brief", PROJECT, session=f"http {session}"), calls)
        service.stop()
        app = open_app(Home(service.home))
        call, body = Call(app, by_agent=True), {"workspace": str(workspace), "agent": "dsh", "zone": "Asia/Shanghai"}
        OPERATIONS["brief"].run(call, body | {"session": "warm"})
        built = _time(lambda session: OPERATIONS["brief"].run(call, body | {"session": str(session)}), calls)
        app.close()
    rows = [
        [name, *(percentile(taken[name], rank) for taken in (built, over_http) for rank in (50, 95))] for name in built
    ]
    header = ["", "Built, p50 ms", "Built, p95 ms", "Over HTTP, p50 ms", "Over HTTP, p95 ms"]
    method = (
        f"One run on {report.machine()}, with {options.calls} calls a figure. The project has {options.facts:,} facts, "
        f"a fifth of them superseded, {RULES} rules, {TASKS} open tasks, {TOPICS} topics and a notes file. "
        "A first turn includes writing to disk what it showed."
    )
    report.write_section("brief", f"{report.table(header, rows)}\n\n{method}", options.page)
    return int(any(row[1] > BUDGET_MS for row in rows))


def _time(brief, sessions: range) -> dict[str, list[float]]:
    return {"First turn": latencies(brief, sessions), "Later turns": latencies(brief, sessions)}


def fill_project(service: Service, project: str, facts: int) -> None:
    chance, topics = random.Random(0), [f"area {number}" for number in range(TOPICS)]
    for name in topics:
        service.call("add_topic", project, name=name)
    for number in range(RULES):
        service.call("add_rule", project, text=f"Keep module {number} free of globals", topics=[chance.choice(topics)])
    for number in range(TASKS):
        service.call("add_task", project, text=f"Port module {number} to the new API", topics=[chance.choice(topics)])
    previous = None
    for number, turn in enumerate(synthetic.turns(0, facts)):
        fact = {"text": f"{number}. {turn['text'][:70]}", "topics": [chance.choice(topics)]}
        if number % 5 == 4:
            fact["supersedes"] = previous
        else:
            fact |= {"subject": f"subject {chance.randrange(facts)}", "importance": chance.choice([0.5, 0.5, 0.7, 0.9])}
        previous = service.call("store", project, **fact)["id"]


if __name__ == "__main__":
    raise SystemExit(main())
