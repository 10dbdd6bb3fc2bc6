"""What the other systems' protocols add to a write and a search: `python -m benchmarks.protocols`."""

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from itertools import count
from pathlib import Path
from urllib.parse import quote

from benchmarks import report, synthetic
from benchmarks.client import Client
from benchmarks.measuring import percentile, seconds
from benchmarks.service import Service

# ExoMind has this one project, so all use it.
PROJECT = "exomind"
HONCHO, HINDSIGHT = f"/v3/workspaces/{PROJECT}", f"/v1/default/banks/{PROJECT}"


def run(options: Namespace) -> None:
    turns = list(synthetic.turns(0, options.messages))
    texts = [turns[number * len(turns) // options.runs]["text"][:80] for number in range(options.runs)]
    model = {"embedding_model": options.model} if options.model else {}
    with Service(protocols=json.dumps(["honcho", "hindsight", "exomind"]), **model) as service:
        service.start()
        service.load(PROJECT, turns)
        service.settle()
        address = json.loads((service.home / "agent.json").read_bytes())
        client, workspace = Client(address["url"], address["token"]), str(service.folder / "projects" / PROJECT)
        rows = _compare(_writes(client, workspace), texts)
        service.settle()
        rows += _compare(_searches(client, workspace), texts)
    note = (
        f"p50 of {options.runs} calls with the agent token, native and translated in turn, on {options.messages:,} "
        f"made-up messages with the model {options.model or 'at its default'}, on {report.machine()}."
    )
    table = report.table(["", "Protocol, ms", "Native, ms"], rows)
    report.write_section("protocols", f"{table}\n\n{note}", options.page)


def _writes(client: Client, workspace: str) -> dict:
    def native(name: str, **body) -> dict:
        return client.post(f"/v1/{name}", {"workspace": workspace, **body})

    pair = {"observer_id": "user", "observed_id": "user"}
    return {
        "Honcho: add a message": (
            lambda text: client.post(
                f"{HONCHO}/sessions/a/messages", {"messages": [{"content": text, "peer_id": "a"}]}
            ),
            lambda text: native("ingest", session="b", messages=[{"key": text, "role": "user", "text": text}]),
        ),
        "Honcho: add a conclusion": (
            lambda text: client.post(f"{HONCHO}/conclusions", {"conclusions": [{"content": text, **pair}]}),
            lambda text: native("store", text=text),
        ),
        "Hindsight: retain": (
            lambda text: client.post(f"{HINDSIGHT}/memories", {"items": [{"content": text}]}),
            lambda text: native("store", title=f"a {text}", text=text),
        ),
        "ExoMind: ingest": (
            lambda text: client.post("/ingest/async", {"content": text}),
            lambda text: native("store", title=f"b {text}", text=text),
        ),
    }


def _searches(client: Client, workspace: str) -> dict:
    def native(query: str) -> list:
        return client.post("/v1/search", {"workspace": workspace, "query": query})["hits"]

    def recall(query: str) -> list:
        return client.post(f"{HINDSIGHT}/memories/recall", {"query": query, "budget": "low"})["results"]

    return {
        "Honcho: search": (lambda query: client.post(f"{HONCHO}/search", {"query": query}), native),
        "Hindsight: recall at the low budget": (recall, native),
        "ExoMind: search": (lambda query: client.get(f"/search?q={quote(query)}")["results"], native),
    }


def _compare(pairs: dict, texts: list[str]) -> list[list]:
    taken = defaultdict(list)

    def checked(action, text: str) -> None:
        if not action(text):
            raise RuntimeError(f"Nothing came back for {text!r}")

    # No text is used twice, since a repeat would be found in a cache or as a duplicate.
    serial = count()
    for number, text in enumerate(texts):
        for label, actions in pairs.items():
            for side in (0, 1) if number % 2 else (1, 0):
                taken[label, side].append(seconds(checked, actions[side], f"{text} {next(serial)}") * 1000)
    return [[label, *(percentile(taken[label, side], 50) for side in (0, 1))] for label in pairs]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--model", help="In place of the default embedding model, or `off`.")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="The page that gets the table.")
    run(parser.parse_args())
