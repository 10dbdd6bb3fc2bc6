"""Session search and re-import over many DSH archives: `python -m benchmarks.sessions`."""

import json
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

import zstandard

from benchmarks import report, synthetic
from benchmarks.measuring import latencies, percentile, seconds
from benchmarks.service import Service

PROJECT = "shop"
# From words in nearly every session to a name in a few. Those of several terms must be checked against the text.
SEARCHES = {
    "a common word": "queue",
    "two common words": "gateway deadlocks",
    "a Chinese word": "缓存",
    "two long Chinese words": "支付回调 内存泄漏",
    "a common identifier": "save_order",
    "a rare identifier and a word": "sync_batch1 cache",
    "no keywords": "",
}


def write_archives(dsh_home: Path, workspace: Path, sessions: int, messages: int, prefix: str = "session") -> None:
    for number in range(sessions):
        turns = list(synthetic.turns(number * messages, (number + 1) * messages))
        header = {"type": "session", "version": 4, "id": f"{prefix}-{number}", "cwd": str(workspace)}
        title = {"type": "session/title", "seq": messages, "time": 0, "data": {"title": turns[0]["text"][:30]}}
        lines = [header, *(_event(seq, turn) for seq, turn in enumerate(turns)), title]
        file = dsh_home / "sessions" / PROJECT / header["id"] / "session.v4.jsonl.zstd"
        file.parent.mkdir(parents=True)
        file.write_bytes(b"".join(zstandard.compress(f"{json.dumps(line)}\n".encode()) for line in lines))


def _event(seq: int, turn: dict) -> dict:
    role = turn["speaker"]
    message = {"id": turn["id"], "source": {"kind": role}, "content": [{"type": "text", "text": turn["text"]}]}
    time = int(datetime.fromisoformat(turn["time"]).timestamp() * 1000)
    return {
        "type": f"{role}/message",
        "seq": seq,
        "time": time,
        "data": message if role == "user" else {"message": message},
    }


def run(options: Namespace) -> None:
    with Service(embedding_model="off") as service:
        dsh_home, workspace = service.folder / "history", service.folder / "projects" / PROJECT
        workspace.mkdir(parents=True)
        write_archives(dsh_home, workspace, options.sessions, options.messages)
        service.start()

        def command(*words: object) -> dict:
            line = [sys.executable, "-P", "-m", "remora", *map(str, words), "--json"]
            done = subprocess.run(line, env=service.environment(), cwd=workspace, capture_output=True, check=True)
            return json.loads(done.stdout)

        def reimport(_: int) -> None:
            if command("import", "dsh", dsh_home)["changed"]:
                raise RuntimeError("An unchanged archive was read again")

        imported: dict = {}
        first = seconds(lambda: imported.update(command("import", "dsh", dsh_home)))
        service.settle()
        if imported["added"] != options.sessions * options.messages:
            raise RuntimeError("Not every session was imported")
        rows = []
        for label, keywords in SEARCHES.items():
            listed = len(service.call("sessions", PROJECT, keywords=keywords)["sessions"])
            taken = latencies(
                lambda words: service.call("sessions", PROJECT, keywords=words), [keywords] * options.runs
            )
            rows.append(_row(f"Session search, {label}", taken, listed))
        for words in (("sessions", "queue"), ("search", "why does the queue time out")):
            taken = latencies(lambda each: command(*each), [words] * options.runs)
            rows.append(_row(f"`remora {words[0]}`, whole process", taken))
        rows.append(
            _row("`remora import dsh` with nothing new, whole process", latencies(reimport, range(options.runs)))
        )
    note = (
        f"{options.sessions:,} made-up DSH sessions of {options.messages} messages in one project, first imported in "
        f"{first:.1f} s. {options.runs} runs a figure on {report.machine()}, with the service up and the model off."
    )
    table = report.table(["", "Sessions listed", "p50, ms", "p95, ms"], rows)
    report.write_section("sessions", f"{table}\n\n{note}", options.page)


def _row(label: str, taken: list[float], listed: int | None = None) -> list:
    return [label, listed, percentile(taken, 50), percentile(taken, 95)]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=5000)
    parser.add_argument("--messages", type=int, default=20, help="In each session.")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--page", type=Path, default=report.PAGE, help="The page that gets the table.")
    run(parser.parse_args())
