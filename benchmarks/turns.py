"""What Remora costs a host: time and tokens in each turn, and processor time between turns."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import psutil

from benchmarks.homes import workspace
from benchmarks.measuring import seconds
from benchmarks.service import Service
from benchmarks.ways import command
from remora.interfaces.catalog import GUIDANCE
from remora.llm.prompt import estimate_tokens
from tests.agents.transcripts import ClaudeTranscript
from tests.dsh.harness import Machine, RunningDsh, Turn

# A person pauses between turns, and the service embeds the last one meanwhile.
PAUSE_SECONDS = 0.3

Timings = dict[str, list[float]]


@dataclass
class Hosts:
    plain: RunningDsh
    remembering: RunningDsh


@contextmanager
def two_dshs(service: Service) -> Iterator[Hosts]:
    (service.folder / "dsh").mkdir()
    with (
        Machine(service.folder / "dsh") as machine,
        RunningDsh(machine, {"id": "remora", "disabled": True}) as plain,
        RunningDsh(machine, env={"REMORA_HOME": str(service.home)}) as remembering,
    ):
        yield Hosts(plain, remembering)


def dsh_turns(service: Service, hosts: Hosts, prompts: Sequence[str]) -> tuple[Timings, list[Turn]]:
    """The turns with Remora come back too, the conversation's first among them."""
    chats = [dsh.chat(workspace(service)) for dsh in (hosts.plain, hosts.remembering)]
    turns, plain, remembering = [chat.say("Warm up.") for chat in chats], [], []
    for prompt in prompts:
        for chat, times in zip(chats, (plain, remembering), strict=True):
            time.sleep(PAUSE_SECONDS)
            times.append(seconds(lambda chat, prompt: turns.append(chat.say(prompt)), chat, prompt) * 1000)
    _expect(["".join(turn.recalled) for turn in turns[1::2]], "DSH")
    added = [slower - faster for slower, faster in zip(remembering, plain, strict=True)]
    return {"A DSH turn without Remora": plain, "What Remora adds to that turn": added}, turns[1::2]


def hooks(service: Service, prompts: Sequence[str]) -> Timings:
    chat, outputs = ClaudeTranscript(service.folder / "claude", workspace(service)), []

    def hook(event: str, **fields: str) -> float:
        fields |= {"hook_event_name": event, "session_id": chat.id, "transcript_path": str(chat.file)}
        run = partial(command, service, "hook", chat.host, stdin=json.dumps(fields | {"cwd": chat.workspace}))
        return seconds(lambda: outputs.append(run().decode())) * 1000

    starts, recalls, tools, captures = [hook("SessionStart", source="startup") for _ in prompts], [], [], []
    for number, prompt in enumerate(prompts):
        time.sleep(PAUSE_SECONDS)
        recalls.append(hook("UserPromptSubmit", prompt=prompt))
        tools.append(hook("PreToolUse", tool_use_id=f"call-{number}"))
        chat.user(prompt).assistant("That is done.")
        captures.append(hook("Stop"))
    _expect(outputs[len(starts) :: 3], "the hook")
    if any("systemMessage" in output for output in outputs):
        raise RuntimeError("The hook reported an outage")
    return {
        "Hook at a session's start": starts,
        "Hook before a prompt": recalls,
        "Hook before a memory tool": tools,
        "Hook after a turn": captures,
    }


def tokens(turns: Sequence[Turn]) -> list[list]:
    """Characters and tokens of each part, from what DSH sent to the model."""
    request = turns[0].requests[0]
    if json.dumps(GUIDANCE)[1:-1] not in json.dumps(request):
        raise RuntimeError("The guidance did not reach the model")
    tools = [tool for tool in request["tools"] if tool["name"].startswith("remora_")]
    context = "".join(turns[0].contexts)
    brief = context[context.index("<remora-") : context.index(">", context.rindex("</remora-")) + 1]
    recalled = ["".join(turn.recalled) for turn in turns[1:]]
    parts = [
        ("Fixed guidance", "In every request, unchanged", [GUIDANCE]),
        (f"{len(tools)} tools' schemas", "In every request, unchanged", [json.dumps(tools, separators=(",", ":"))]),
        ("The brief", "Once, and again when it changes", [brief]),
        ("Recall, mean", "After a prompt, if anything is relevant", recalled),
        ("Recall, most", "", [max(recalled, key=estimate_tokens)]),
    ]
    return [
        [part, when, *(round(statistics.mean(map(size, texts))) for size in (len, estimate_tokens))]
        for part, when, texts in parts
    ]


def idle(processes: Sequence[psutil.Process], duration: float) -> list[list[float]]:
    """For each process, milliseconds of processor time and wakings of its threads, in a minute."""
    before = [_used(process) for process in processes]
    time.sleep(duration)
    return [
        [(now - then) * 60 / duration for now, then in zip(_used(process), earlier, strict=True)]
        for process, earlier in zip(processes, before, strict=True)
    ]


def _used(process: psutil.Process) -> tuple[float, int]:
    # Linux counts switches for each thread, and other systems for the process.
    counted = [psutil.Process(thread.id) for thread in process.threads()] if psutil.LINUX else [process]
    return sum(process.cpu_times()[:2]) * 1000, sum(each.num_ctx_switches().voluntary for each in counted)


def _expect(outputs: Sequence[str], where: str) -> None:
    """An interface that fails is quick too."""
    if sum("<remora-memory>" in output for output in outputs) < len(outputs) / 4:
        raise RuntimeError(f"Too little memory came through {where}")
