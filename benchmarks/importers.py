"""How fast the importers bring in made-up memory from a stand-in for each peer, the peer's own time aside."""

import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from benchmarks import report, synthetic
from benchmarks.service import Service
from remora.client import Client
from remora.migrating.configs import Config
from remora.migrating.moving import Move, Order
from remora.migrating.server import Server
from tests.migrating.stand_ins import ExoMind, Hindsight, Honcho

TARGET = 1000
MARCH = 1740819600000


def fill_honcho(peer: Honcho, texts: Iterator[str], records: int) -> None:
    for number in range(records // 25):
        for turn in range(20):
            peer.message("w", f"s{number}", ("user", "deepseek")[turn % 2], next(texts))
        for _ in range(5):
            peer.conclusion("w", "deepseek", "user", next(texts), session_id=f"s{number}")


def fill_hindsight(peer: Hindsight, texts: Iterator[str], records: int) -> None:
    for number in range(records // 5):
        said = list(islice(texts, 4))
        peer.document("b", f"d{number}", "\n".join(said), tags=["notes"])
        for text in said:
            peer.memory("b", text, document_id=f"d{number}", tags=["notes"], entities=f"Service{number}, Gateway")


def fill_exomind(peer: ExoMind, texts: Iterator[str], records: int) -> None:
    for number in range(records // 3):
        links = [{"type": "uses", "entity": f"Service{number // step}"} for step in (2, 3, 5)]
        peer.entity(f"Service{number}", next(texts), aliases=[f"服务{number}"], relationships=links)
        peer.page(f"summaries/{number}.md", f"Notes {number}", "\n".join(islice(texts, 4)), f"Service{number}")


def fill_cognition(folder: Path, texts: Iterator[str], records: int) -> None:
    facts = [
        {"id": f"mem-{n}", "content": next(texts), "recordedAt": MARCH + n, "tags": ["notes"], "topicIds": ["t_001"]}
        | ({"supersededBy": f"mem-{n + 1}", "supersededAt": MARCH + n + 1} if n % 10 == 0 else {})
        for n in range(records)
    ]
    (folder / "cognition-state.json").write_text(json.dumps({"facts": facts}), encoding="utf-8")
    (folder / "cognition-topics.json").write_text('{"topics": [{"id": "t_001", "name": "Notes"}]}', encoding="utf-8")


def timed_import(service: Service, source: str, url: str | None) -> tuple[int, float]:
    """How many were added, and the seconds until a search answers, less those spent waiting for the peer."""
    waited, exchange = 0.0, Server._exchange

    def timed_exchange(*arguments):
        nonlocal waited
        began = time.perf_counter()
        try:
            return exchange(*arguments)
        finally:
            waited += time.perf_counter() - began

    client = Client(service.home)
    order = Order(source, str(service.folder / "projects" / source), chosen=True)
    move, began = Move(client.call, client.home, order, lambda *_, **__: None), time.perf_counter()
    with patch.object(Server, "_exchange", timed_exchange):
        result = move.from_server(Config(url)) if url else move.from_files(service.folder)
    found = any(service.search(source, question) for question in synthetic.questions(3))
    if not (result.ok and found):
        raise RuntimeError(f"The import failed, or a search finds none of it:\n{result.render()}")
    return result.data()["added"], time.perf_counter() - began - waited


def run(options: Namespace) -> None:
    rows = []
    peers = {"honcho": (Honcho, fill_honcho), "hindsight": (Hindsight, fill_hindsight)}
    peers |= {"exomind": (ExoMind, fill_exomind), "cognition": (None, fill_cognition)}
    for source, (kind, fill) in peers.items():
        with ExitStack() as stack:
            service = stack.enter_context(Service(embedding_model="off"))
            peer = stack.enter_context(kind()) if kind else None
            texts = (turn["text"] for turn in synthetic.turns(0, 2 * options.records))
            fill(peer or service.folder, texts, options.records)
            service.start()
            added, taken = timed_import(service, source, peer and peer.url)
            if timed_import(service, source, peer and peer.url)[0] or added < 0.9 * options.records:
                raise RuntimeError(f"{source}: {added} were added, or a second run added more")
        rows.append([f"`remora import {source}`", added, added / taken, TARGET])
    note = (
        "Made-up memory from a stand-in for each peer, until a search answers, less the time spent waiting for the "
        "stand-in. Honcho: messages in sessions of 20, and a conclusion for every four. Hindsight: documents with four "
        "facts each. ExoMind: entities with three relations and two pages each. Cognition: facts. "
        f"One run on {report.machine()}, with the model off."
    )
    table = report.table(["", "Records", "Records a second", "Target"], rows)
    report.write_section("importers", f"{table}\n\n{note}", options.page)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=5000, help="From each peer.")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="The page that gets the table.")
    run(parser.parse_args())
