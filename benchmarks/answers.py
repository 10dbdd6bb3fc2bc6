"""Measure how often `ask` answers correctly, with a language model of your own. Its calls are billed to you.

The key is read from REMORA_LLM_KEY. The judge compares each answer with the set's own; it is the same model unless
--judge names another at the same address.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import BaseModel

from benchmarks import report
from benchmarks.accuracy import Case, read_set
from benchmarks.retrieval import folder, positive
from benchmarks.service import Service
from remora.llm import BadReply, Prompt, quoted
from remora.llm.endpoint import Endpoint
from remora.llm.exchange import Failure, Query
from remora.llm.replies import read_reply
from remora.settings import Settings

# The other sets ask for a reply or a code change, not for an answer.
SETS = ("locomo", "longmemeval-pooled", "beam-100k")
_JUDGE_ATTEMPTS = 3


class Verdict(BaseModel):
    correct: bool


JUDGE = Prompt(
    "judge",
    """Decide whether an answer agrees with the reference. It is correct if it gives what the reference gives, in any
wording or date format, and nothing that contradicts it. Where the reference describes a good answer, it is correct if
it fits that description. Where the reference says that the information is missing, only saying so is correct.""",
    Verdict,
    2000,
)


@dataclass
class Result:
    set: str
    category: str
    question: str
    reference: str
    outcome: str
    answer: str
    verdict: str
    """correct, wrong, or unjudged."""
    cites_evidence: bool


def judge(endpoint: Endpoint, question: dict, reply: dict) -> str:
    if reply["outcome"] != "answered":
        return "correct" if reply["outcome"] == "unknown" and question["category"] == "abstention" else "wrong"
    parts = {"Question": question["text"], "Reference": question["answer"], "Answer": reply["answer"]}
    text = "\n".join(f"{name}: {quoted(str(value))}" for name, value in parts.items())
    for _ in range(_JUDGE_ATTEMPTS):
        try:
            verdict = read_reply(
                endpoint.ask(Query(JUDGE.fixed_part, text, JUDGE.max_tokens, JUDGE.schema)).text, Verdict
            )
        except (BadReply, Failure):
            continue
        return "correct" if verdict.correct else "wrong"
    return "unjudged"


def spread(questions: list[dict], count: int | None) -> list[dict]:
    """The sets list their questions by category, so the first few would all be of one."""
    count = min(count or len(questions), len(questions))
    return [questions[number * len(questions) // count] for number in range(count)]


def ask_all(service: Service, endpoint: Endpoint, name: str, case: Case, options) -> Iterator[Result]:
    for question in spread(case.questions, options.questions):
        asked = {"query": question["text"], "now": question["asked_at"], "depth": options.depth}
        reply = service.call("ask", case.project, **asked, critical=options.critical, seconds=900)
        cited = {hit["key"] for hit in reply["evidence"]} if reply["outcome"] == "answered" else set()
        yield Result(
            name,
            question["category"],
            question["text"],
            str(question["answer"]),
            reply["outcome"],
            reply["answer"],
            judge(endpoint, question, reply),
            bool(cited.intersection(question["evidence"])),
        )


def measure(name: str, options) -> Iterator[Result]:
    key = os.environ.get("REMORA_LLM_KEY", "")
    endpoint = Endpoint(Settings(llm_url=options.url, llm_model=options.judge or options.model, llm_key=key or None))
    cases = read_set(options.data, name, options.cases, unanswerable=True)
    with Service(**({"embedding_model": options.embedding} if options.embedding else {})) as service:
        service.start()
        for case in cases:
            print(f"Loading {case.project}", flush=True)
            service.load(case.project, case.turns)
        service.settle()
        service.stop()
        # Picked only now, so that the conversations are old history and nothing but `ask` calls the model.
        service.settings |= {"llm": "endpoint", "llm_url": options.url, "llm_model": options.model, "llm_key": key}
        service.settings["llm_daily_tokens"] = str(options.budget)
        service.start()
        service.settle()
        for case in cases:
            print(f"Asking {case.project}", flush=True)
            yield from ask_all(service, endpoint, name, case, options)


def summary(results: Sequence[Result]) -> str:
    groups = defaultdict(list)
    for each in results:
        groups[each.set, ""].append(each)
        groups[each.set, each.category].append(each)
    rows = []
    for (name, category), group in sorted(groups.items()):
        counts = Counter(label for each in group for label in (each.verdict, each.outcome))
        shares = (count / len(group) for count in (counts["correct"], sum(each.cites_evidence for each in group)))
        others = (counts[label] for label in ("unknown", "evidence", "unjudged"))
        rows.append([name, category or "all", len(group), *(f"{share:.3f}" for share in shares), *others])
    header = ["Set", "Category", "Questions", "Correct", "Cites evidence", "Did not know", "Model failed", "Unjudged"]
    return report.table(header, rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--url", required=True, help="an OpenAI-compatible base URL")
    add("--model", required=True, help="the model that answers")
    add("--judge", help="the model that judges")
    add("--depth", choices=("quick", "normal", "deep"), default="normal", help="as in `remora ask`")
    add("--critical", action="store_true", help="as in `remora ask`")
    add("--embedding", help="the setting embedding_model, if not the default")
    add("--data", type=folder, default=report.ROOT.parent / "shared" / "eval", help="the retrieval sets' folder")
    add("--sets", nargs="+", choices=SETS, default=SETS, help="the sets to ask")
    add("--cases", type=positive, help="use only this many haystacks of each set")
    add("--questions", type=positive, help="ask only this many of each haystack, evenly spread")
    add("--budget", type=positive, default=20_000_000, help="the most tokens for the answers to one set")
    add("--details", type=Path, help="a JSON Lines file for every answer and verdict")
    options = parser.parse_args(arguments)
    results = []
    with ExitStack() as files:
        details = options.details and files.enter_context(options.details.open("w", encoding="utf-8"))
        for result in (result for name in options.sets for result in measure(name, options)):
            results.append(result)
            if details:
                print(json.dumps(asdict(result), ensure_ascii=False), file=details, flush=True)
    print(f"\nAnswered by {options.model} at depth {options.depth}; judged by {options.judge or options.model}.\n")
    print(summary(results))


if __name__ == "__main__":
    main()
