"""Writes transcripts in the shapes that Claude Code 2.1 and Codex 0.125 to 0.177 do."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from itertools import count

_TICKS = count()


def stamp(**later):
    """Now, and never the same twice."""
    moment = datetime.now(UTC) + timedelta(**later)
    return moment.replace(microsecond=next(_TICKS) % 1000 * 1000).isoformat(timespec="milliseconds")


class Lines:
    def write(self, *records):
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a", encoding="utf-8", newline="") as stream:
            stream.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
        return self

    def records(self):
        return [json.loads(line) for line in self.file.read_bytes().splitlines()]


class ClaudeTranscript(Lines):
    host = "claude-code"

    def __init__(self, root, workspace):
        self.root, self.workspace, self.id = root, str(workspace), str(uuid.uuid4())
        self.file = root / "projects" / "-shop" / f"{self.id}.jsonl"

    def record(self, kind, **fields):
        common = {"isSidechain": False, "cwd": self.workspace, "sessionId": self.id, "timestamp": stamp()}
        return self.write({"type": kind, "uuid": str(uuid.uuid4())} | common | fields)

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, text, model="claude", **fields):
        message = {"role": "assistant", "model": model, "content": [{"type": "text", "text": text}]}
        return self.record("assistant", message=message, **fields)

    def compact(self):
        self.record("system", subtype="compact_boundary", timestamp=stamp(seconds=1))
        return self.user("A summary of everything so far.", isCompactSummary=True)

    def fork(self):
        fork = ClaudeTranscript(self.root, self.workspace)
        return fork.write(*(record | {"sessionId": fork.id} for record in self.records()))


def uuid7(seconds_ago=0):
    millis = f"{int((datetime.now(UTC).timestamp() - seconds_ago) * 1000):012x}"
    return f"{millis[:8]}-{millis[8:]}-7{str(uuid.uuid4())[15:]}"


class CodexRollout(Lines):
    host = "codex"

    def __init__(self, root, workspace, **meta):
        self.root, self.workspace, self.id = root, str(workspace), uuid7()
        self.file = root / "sessions" / "2026" / "05" / "11" / f"rollout-2026-05-11T10-00-00-{self.id}.jsonl"
        self.record("session_meta", {"id": self.id, "cwd": self.workspace, "source": "cli"} | meta)

    def record(self, kind, payload, **fields):
        return self.write({"timestamp": stamp(), "type": kind, "payload": payload} | fields)

    def item(self, role, text):
        content = [{"type": "input_text", "text": text}]
        return self.record("response_item", {"type": "message", "role": role, "content": content})

    def turn(self, seconds_ago=0):
        return self.record("event_msg", {"type": "task_started", "turn_id": uuid7(seconds_ago)})

    def user(self, text, **fields):
        item = {"type": "UserMessage", "content": [{"type": "text", "text": text}]}
        return self.item("user", text).record("event_msg", {"type": "item_completed", "item": item}, **fields)

    def assistant(self, text):
        item = {"type": "AgentMessage", "content": [{"type": "Text", "text": text}]}
        return self.record("event_msg", {"type": "item_completed", "item": item}).item("assistant", text)

    def compact(self):
        self.item("assistant", "A summary of everything so far.")
        return self.record("compacted", {"message": "A summary of everything so far."}, timestamp=stamp(seconds=1))
