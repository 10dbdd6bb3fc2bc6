"""How long it takes to read a repository: `python -m benchmarks.repository`."""

import random
from argparse import ArgumentParser
from pathlib import Path

from benchmarks import report, synthetic
from benchmarks.measuring import latencies, percentile, seconds
from benchmarks.service import Service
from tests.repository.repos import Repo

NEEDLE = "Switch to Vitest\n\nJest cannot load our ES modules."
DOCS = 200
DEADLINE_MS = 2_000


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--calls", type=int, default=50, help="for the sync with nothing new")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="where the results go")
    options = parser.parse_args()
    with Service(embedding_model="off") as service:
        long, wide = (Repo(service.folder / "projects" / name) for name in ("long", "wide"))
        _fill_history(long, options.commits)
        _fill_tree(wide, options.files)
        service.start()

        def read(repo: Repo, query: str, expected: str) -> None:
            service.call("import_git", path=str(repo.top))
            hits = service.call("search", repo.top.name, query=query)["hits"]
            if not any(expected in hit["text"] for hit in hits):
                raise SystemExit(f"{expected!r} was not found: {hits}")

        def again(repo: Repo) -> float:
            service.settle()
            taken = latencies(lambda _: service.call("import_git", path=str(repo.top)), range(options.calls))
            return percentile(taken, 50)

        rows = [
            [f"{options.commits:,} commits, until searchable (s)", seconds(read, long, "vitest", NEEDLE), 10],
            ["A sync of them with nothing new, p50 (ms)", again(long), 100],
            [f"A survey of {options.files:,} files (s)", seconds(read, wide, "languages", "TypeScript"), 10],
            ["A sync of them with nothing new, p50 (ms)", again(wide), 100],
        ]
        waits = _recalls_during_first_sight(service, Repo(service.folder / "projects" / "clone", long))
        rows += [
            [f"Recall during a first read, p{rank} (ms)", percentile(waits, rank), DEADLINE_MS] for rank in (50, 100)
        ]
    method = (
        f"One run on {report.machine()}, over HTTP, with the embedding model off. Each commit has a generated "
        f"message in English or Chinese and touches three files. The surveyed tree has {DOCS} docs, which are indexed."
    )
    report.write_section("repository", f"{report.table(['', 'Measured', 'Target'], rows)}\n\n{method}", options.page)
    return int(any(measured > target for _, measured, target in rows))


def _recalls_during_first_sight(service: Service, repo: Repo) -> list[float]:
    project, waits = repo.top.name, []
    service.call("store", project, text="The staging database is called walrus")
    service.call("brief", project, session="first")

    def recall(session: int) -> None:
        if not service.call("recall", project, session=str(session), query="What is the staging database called?")[
            "text"
        ]:
            raise SystemExit("Recall found nothing while the history was being read.")

    while "in sync at" not in (progress := service.call("status", project)["repository"] or ""):
        if progress.startswith("not in sync"):
            raise SystemExit(progress)
        waits += latencies(recall, [len(waits)], gap=0.1)
    return waits


def _path(number: int) -> str:
    return f"packages/p{number % 40}/src/m{number % 1000}/file{number}.{('ts', 'py', 'go')[number % 3]}"


def _fill_history(repo: Repo, commits: int) -> None:
    chance = random.Random(0)
    later = (
        (
            f"{turn['text'][:60]}\n\n{turn['text'][60:300]}",
            {_path(chance.randrange(2000)): f"{number}\n" for _ in "abc"},
        )
        for number, turn in enumerate(synthetic.turns(0, commits - 1))
    )
    repo.commit_many([(NEEDLE, {}), *later])


def _fill_tree(repo: Repo, files: int) -> None:
    texts = [turn["text"] for turn in synthetic.turns(0, DOCS * 10)]
    tree = {f"docs/page{number}.md": "\n\n".join(texts[number::DOCS]) for number in range(DOCS)}
    tree |= {f"packages/p{number}/package.json": '{"scripts": {"test": "vitest"}}' for number in range(40)}
    tree |= {_path(number): f"value = {number % 100}\n" for number in range(files - len(tree))}
    repo.commit_many([("Begin", tree)])


if __name__ == "__main__":
    raise SystemExit(main())
