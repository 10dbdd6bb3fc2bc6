"""How well a model extracts: `python -m benchmarks.extraction URL MODEL`, with its key in REMORA_LLM_KEY."""

import os
import re
from argparse import ArgumentParser
from collections import defaultdict

from benchmarks.extraction_cases import CASES, Case
from benchmarks.service import Service


def run_case(service: Service, project: str, case: Case) -> list[dict]:
    """Its current facts. They are forgotten afterwards, since user-wide ones would reach the next case."""
    conversations = list(enumerate(case.conversations, 1))
    for month, texts in reversed(conversations) if case.newest_first else conversations:
        time = f"2025-{month:02}-10T09:00:00Z"
        messages = [
            {"key": str(index), "role": ("user", "assistant")[index % 2], "text": text, "time": time}
            for index, text in enumerate(texts)
        ]
        service.call("ingest", project, session=f"{project}-{month}", messages=messages)
        service.call("extract_history", project, confirm=True)
        service.settle()
        if (progress := service.call("extraction_status", project))["waiting"]:
            raise SystemExit(f"The model cannot be used: {progress['waiting_for']}")
    facts = service.call("list_facts", project)["facts"]
    for month, _ in conversations:
        service.call("forget", project, id=f"{project}-{month}", purge=True)
    return [fact for fact in facts if fact["kind"] != "observation"]


def faults(case: Case, facts: list[dict]) -> list[str]:
    def matching(pattern: str) -> list[str]:
        return [fact["text"] for fact in facts if re.search(pattern, fact["text"], re.IGNORECASE)]

    return [
        *(f"missing /{pattern}/" for pattern in case.kept if not matching(pattern)),
        *(f"unwanted: {text}" for pattern in case.absent for text in matching(pattern)),
        *(f"wrong scope: {fact['text']}" for fact in facts if (fact["scope"] == "user") != case.user_wide),
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("url", help="An OpenAI-compatible base URL.")
    parser.add_argument("model")
    parser.add_argument("--cases", type=int, help="Only the first so many.")
    parser.add_argument("--embedding-model", help="As the setting; `off` finds related facts by keyword alone.")
    options = parser.parse_args()
    settings = {"llm": "endpoint", "llm_url": options.url, "llm_model": options.model}
    settings |= {"llm_key": os.environ.get("REMORA_LLM_KEY", ""), "embedding_model": options.embedding_model or ""}
    passed = defaultdict(list)
    with Service(**settings) as service:
        service.start()
        service.settle()
        for number, case in enumerate(CASES[: options.cases], 1):
            found = faults(case, run_case(service, f"case-{number}", case))
            passed[case.group].append(not found)
            print(f"{number:2} {'FAIL' if found else 'ok  '} {case.conversations[0][0]}", *found, sep="\n        ")
        usage = [row for row in service.call("usage")["usage"] if row["purpose"] in ("extract", "reconcile")]
    print(f"\n{options.model}, on model-labelled cases:")
    for group, results in passed.items():
        print(f"  {group}: {sum(results)} of {len(results)}")
    print(
        "  "
        + ", ".join(f"{name}: {sum(row[name] for row in usage):,}" for name in ("calls", "failed", "input", "output"))
    )


if __name__ == "__main__":
    main()
