"""How much of each question's evidence Remora finds, on the retrieval sets."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks import report
from benchmarks.service import Service

SETS = ("locomo", "longmemeval-pooled", "beam-100k", "madial-zh", "sde-bench")


@dataclass
class Case:
    project: str
    turns: list[dict]
    questions: list[dict]


def read_set(folder: Path, name: str, limit: int | None = None, *, unanswerable: bool = False) -> list[Case]:
    """Questions without evidence are left out, unless `unanswerable` asks for them."""
    cases = []
    for file in sorted((folder / name).glob("*.json"))[:limit]:
        data = json.loads(file.read_bytes())
        questions = [question for question in data["questions"] if question["evidence"] or unanswerable]
        cases.append(Case(f"{name}-{file.stem}", data["turns"], questions))
    if not cases:
        raise SystemExit(f"There is no retrieval set in {folder / name}. Give their folder with --data.")
    return cases


def recall(question: dict, found: Sequence[str]) -> float:
    evidence = set(question["evidence"])
    return len(evidence.intersection(found[:10])) / len(evidence)


def run(options: Namespace) -> None:
    rows, remarks = [], []
    for name in options.sets:
        cases, scores = read_set(options.data, name, options.cases), []
        with Service() as service:
            service.start()
            for case in cases:
                print(f"Remora: loading and asking {case.project}", flush=True)
                service.load(case.project, case.turns)
                service.settle()
                for question in case.questions:
                    found = service.search(case.project, question["text"], now=question["asked_at"])
                    score = recall(question, found)
                    # Its evidence is every turn of the right chat, of which any one will do.
                    scores.append(float(score > 0) if name == "sde-bench" else score)
                if case.project == "sde-bench-amended":
                    ahead = sum(_amendment_leads(service, case, question) for question in case.questions)
                    remarks.append(
                        "In sde-bench's amended cases, the later decision ranks above the one it replaced "
                        f"in {ahead} of {len(case.questions)}."
                    )
        rows.append([name, sum(len(case.turns) for case in cases), len(scores), f"{fmean(scores):.3f}"])
    text = report.table(["Set", "Messages", "Questions", "R@10"], rows)
    report.write_section("accuracy", "\n\n".join([text, *remarks]), options.page)


def _amendment_leads(service: Service, case: Case, question: dict) -> bool:
    session_of = {turn["id"]: turn["session"] for turn in case.turns}
    sessions = list(dict.fromkeys(session_of.values()))
    later = session_of[question["evidence"][0]]
    # The set puts the replaced decision's chat directly before its amendment's.
    earlier = sessions[sessions.index(later) - 1]
    ranked = (session_of[key] for key in service.search(case.project, question["text"]))
    return next((session for session in ranked if session in (earlier, later)), None) == later
