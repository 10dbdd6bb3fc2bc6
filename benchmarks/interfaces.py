"""What a user waits for at each way in: `python -m benchmarks.interfaces`."""

import asyncio
import json
import subprocess
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import mcp

from benchmarks import report, synthetic
from benchmarks.measuring import latencies, percentile, seconds
from benchmarks.service import Service
from remora.home import own_command
from tests.agents.transcripts import ClaudeTranscript
from tests.dsh.harness import Machine, RunningDsh

PROJECT = "shop"
HANDSHAKES = 5
# A person pauses between turns, and the service embeds the last one meanwhile.
PAUSE_SECONDS = 0.3

Timings = dict[str, list[float]]


def run(options: Namespace) -> None:
    turns = list(synthetic.turns(0, options.messages))
    # Each prompt repeats a stored sentence, so that recall has something to inject.
    prompts = [turns[number * len(turns) // options.runs]["text"][:80] for number in range(options.runs)]
    with Service(**({"embedding_model": options.model} if options.model else {})) as service:
        workspace = service.folder / "projects" / PROJECT
        workspace.mkdir(parents=True)
        (workspace / "MEMORY.md").write_text("Deploy on Tuesdays.\n" * 100)
        service.start()
        service.load(PROJECT, turns)
        service.settle()
        service.search(PROJECT, prompts[0])
        taken = _processes(service, workspace, prompts) | asyncio.run(_mcp(service, workspace, prompts))
        taken |= _dsh_turns(service, workspace, prompts)
    rows = [[label, percentile(times, 50), percentile(times, 95)] for label, times in taken.items()]
    note = (
        f"{options.messages:,} made-up messages in one project, with the service up and the model "
        f"{options.model or 'at its default'}. {options.runs} runs a figure ({HANDSHAKES} for the handshake) on "
        f"{report.machine()}. DSH's model is scripted and answers at once; turns with and without Remora alternate."
    )
    report.write_section("interfaces", f"{report.table(['', 'p50, ms', 'p95, ms'], rows)}\n\n{note}", options.page)


def _processes(service: Service, workspace: Path, prompts: list[str]) -> Timings:
    chat, outputs = ClaudeTranscript(service.folder / "claude", workspace), []

    def remora(*words: str, stdin: str = "") -> bytes:
        options = {"cwd": workspace, "env": service.environment(), "capture_output": True}
        return subprocess.run([*own_command(), *words], input=stdin.encode(), check=True, **options).stdout

    def hook(event: str, **fields: str) -> float:
        fields |= {"hook_event_name": event, "session_id": chat.id, "transcript_path": str(chat.file)}
        stdin = json.dumps(fields | {"cwd": chat.workspace})
        return seconds(lambda: outputs.append(remora("hook", chat.host, stdin=stdin))) * 1000

    recalls, captures = [], []
    for prompt in prompts:
        recalls.append(hook("UserPromptSubmit", prompt=prompt))
        chat.user(prompt).assistant("That is done.")
        captures.append(hook("Stop"))
        time.sleep(PAUSE_SECONDS)
    _expect(outputs, b"<remora-memory>", "the hook")
    if any(b"systemMessage" in output for output in outputs):
        raise RuntimeError("The hook reported an outage")
    return {
        "Recall hook, whole process": recalls,
        "Capture hook, whole process": captures,
        "`remora search`, whole process": latencies(lambda prompt: remora("search", prompt), prompts),
    }


async def _mcp(service: Service, workspace: Path, prompts: list[str]) -> Timings:
    program, *words = own_command()
    words += ["mcp", "--workspace", str(workspace)]
    server = mcp.StdioServerParameters(command=program, args=words, env=service.environment())
    handshakes, calls, answers = [], [], []
    for number in range(HANDSHAKES):
        started = time.perf_counter()
        async with mcp.Client(server) as client:
            await client.list_tools()
            handshakes.append((time.perf_counter() - started) * 1000)
            for prompt in prompts[number::HANDSHAKES]:
                started = time.perf_counter()
                answers.append((await client.call_tool("remora_search", {"query": prompt})).content[0].text)
                calls.append((time.perf_counter() - started) * 1000)
    _expect(answers, "<remora-memory>", "MCP")
    return {"MCP over stdio: start, handshake and tool list": handshakes, "MCP over stdio: `remora_search`": calls}


def _dsh_turns(service: Service, workspace: Path, prompts: list[str]) -> Timings:
    (service.folder / "dsh").mkdir()
    plain, remembering, turns = [], [], []
    with (
        Machine(service.folder / "dsh") as machine,
        RunningDsh(machine, {"id": "remora", "disabled": True}) as without,
        RunningDsh(machine, env={"REMORA_HOME": str(service.home)}) as with_remora,
    ):
        chats = [without.chat(workspace), with_remora.chat(workspace)]
        for chat in chats:
            chat.say("Warm up.")
        for prompt in prompts:
            for chat, times in zip(chats, (plain, remembering), strict=True):
                times.append(seconds(lambda chat, prompt: turns.append(chat.say(prompt)), chat, prompt) * 1000)
                time.sleep(PAUSE_SECONDS)
    _expect(["".join(turn.recalled) for turn in turns[1::2]], "<remora-memory>", "DSH")
    added = [slower - faster for slower, faster in zip(remembering, plain, strict=True)]
    return {"A DSH turn without Remora": plain, "What Remora adds to that turn": added}


def _expect(outputs: list, mark: str | bytes, where: str) -> None:
    """An interface that fails is quick too."""
    if sum(mark in output for output in outputs) < len(outputs) / 4:
        raise RuntimeError(f"Too little memory came through {where}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=3000)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--model", help="In place of the default embedding model, or `off`.")
    parser.add_argument("--page", type=Path, default=report.PAGE, help="The page that gets the table.")
    run(parser.parse_args())
