"""Hard kills during writes, imports, jobs, snapshots, restores and purges.

The work is done once and timed, then done again and killed after a seeded share of that time. After the restart the
step that was cut short is checked, and then repeated, as its caller would.
"""

import http.client
import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from random import Random

from benchmarks.faults.ledger import Ledger, fact_of, texts_of
from benchmarks.faults.provider import Provider, all_embedded
from benchmarks.faults.rig import Plan, Rig, eventually, require

_SEARCHED = 6


@dataclass
class Step:
    run: Callable[[], object]
    effect: dict[str, list[str]] = field(default_factory=dict)
    """The texts that its words have once it is done."""
    check: Callable[[], None] = lambda: None


def writes(ledger: Ledger) -> list[Step]:
    kinds = [(ledger.ingest, texts_of), (ledger.store, lambda word: [fact_of(word)])] * 3
    words = [ledger.new_word() for _ in kinds]
    return [Step(partial(write, word), {word: texts(word)}) for word, (write, texts) in zip(words, kinds, strict=True)]


def imports(ledger: Ledger) -> list[Step]:
    words, rig = [ledger.new_word() for _ in range(4)], ledger.rig
    folder = rig.folder / "archives" / words[0]
    for word in words:
        events = [{"type": "session", "version": 4, "id": word, "cwd": str(rig.workspace)}]
        for number, text in enumerate(texts_of(word)):
            data = {"id": f"{word}{number}", "content": [{"type": "text", "text": text}], "source": {"kind": "user"}}
            events.append({"type": "user/message", "seq": number, "time": time.time_ns() // 10**6, "data": data})
        (folder / word).mkdir(parents=True)
        (folder / word / "session.v4.jsonl").write_text("".join(json.dumps(each) + "\n" for each in events), "utf-8")
    return [Step(partial(rig.call, "import_dsh", path=str(folder)), {word: texts_of(word) for word in words})]


def jobs(ledger: Ledger) -> list[Step]:
    for _ in range(4):
        ledger.ingest()
    ledger.store()
    return [Step(ledger.rig.settle)]


def snapshots(ledger: Ledger) -> list[Step]:
    ledger.store()
    return [Step(partial(ledger.rig.call, "take_snapshot"))]


def restores(ledger: Ledger) -> list[Step]:
    ledger.store()
    taken = ledger.rig.call("take_snapshot")["snapshots"][0]["id"]
    return [Step(partial(ledger.rig.call, "restore_snapshot", id=taken), {ledger.ingest(): []})]


def purges(ledger: Ledger) -> list[Step]:
    word, rig = ledger.ingest(), ledger.rig
    rig.call("take_snapshot")

    def purge() -> None:
        # One that was cut short after its commit must finish by itself.
        if word in ledger.stored():
            rig.ask("forget", id=word, purge=True)

    def cleared() -> None:
        rig.settle()
        eventually(lambda: not _on_disk(rig, texts_of(word)[0]), "Purged text must leave the disk.")

    return [Step(purge, {word: []}, cleared)]


def _on_disk(rig: Rig, text: str) -> bool:
    with suppress(FileNotFoundError):
        # Windows does not let a lock be read.
        files = [file for file in rig.home.rglob("*") if file.is_file() and not file.name.endswith((".lock", "-shm"))]
        return any(text.encode() in file.read_bytes() for file in files)
    return True


KINDS = (writes, imports, jobs, snapshots, restores, purges)


def run(plan: Plan) -> str:
    chance, kills, cut_short = Random(plan.seed), plan.kills - plan.kills // (len(KINDS) + 1), 0
    with Provider() as provider, Rig(**provider.as_embedder) as rig:
        rig.start()
        ledger = Ledger(rig)
        for number in range(kills):
            cut_short += _kill_during(KINDS[(plan.seed + number) % len(KINDS)], ledger, chance)
        rig.settle()
        ledger.verify(_sample(ledger, chance) if plan.quick else None)
        eventually(partial(all_embedded, rig), "Work that was queued before a kill must be done.")
        require(not (status := rig.call("status"))["last_error"], "No job may be left failing.", status)
        texts = sum(map(len, ledger.expected.values()))
    return f"{kills} kills, {cut_short} of them before the work was done; {texts:,} messages and facts checked"


def _kill_during(kind: Callable[[Ledger], list[Step]], ledger: Ledger, chance: Random) -> bool:
    rig, steps = ledger.rig, kind(ledger)
    began = time.monotonic()
    _take(steps, ledger)
    seconds, steps = time.monotonic() - began, kind(ledger)
    checks = [step.check for step in steps]
    killer = threading.Timer(chance.random() * seconds, rig.kill)
    killer.start()
    try:
        with suppress(ConnectionError, http.client.HTTPException):
            _take(steps, ledger)
    finally:
        killer.join()
    rig.start()
    cut_short = bool(steps)
    ledger.verify(_sample(ledger, chance), steps[0].effect if steps else {})
    _take(steps, ledger)
    ledger.verify(list(ledger.expected)[-_SEARCHED:])
    for check in checks:
        check()
    listed = rig.call("list_snapshots")["snapshots"]
    require(all(each["intact"] for each in listed), "Every snapshot must be whole.", listed)
    return cut_short


def _take(steps: list[Step], ledger: Ledger) -> None:
    """Leaves the steps that were not acknowledged."""
    while steps:
        steps[0].run()
        ledger.expected |= steps.pop(0).effect


def _sample(ledger: Ledger, chance: Random) -> list[str]:
    words = list(ledger.expected)
    return words[-_SEARCHED:] + chance.choices(words, k=_SEARCHED)
