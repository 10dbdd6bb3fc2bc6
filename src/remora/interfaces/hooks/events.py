"""What each hook event asks of the service, and what the host gets back."""

from __future__ import annotations

import json
import os
import sys
import time
import zlib
from contextlib import suppress

from remora.client import Client
from remora.errors import RemoraError, Unavailable, disk_trouble
from remora.home import Home, own_command
from remora.interfaces.hooks.memos import Memo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

HOSTS = ("claude-code", "codex")

# Past 10,000 UTF-16 units, Claude Code shows the model only the beginning and a file's name.
_CLAUDE_CODE_UNITS = 10_000
_CUT = "\n[The middle is left out to fit this host's limit. The notes file and remora_context have the rest.]\n"
_REPLY_SECONDS = 0.1
_REPLACES = "This replaces the earlier brief from Remora.\n"
_WITHDRAWN = "The earlier brief from Remora no longer applies."


class Hook:
    def __init__(self, host: str, home: Home, deadline: float) -> None:
        self._host, self._home, self._deadline = host, home, deadline
        self._event = ""
        self._memo: Memo | None = None
        self._known: dict[str, Any] = {}
        self._brief: str | None = None
        self._recalled = ""
        self._model_warning: str | None = None
        self._news: str | None = None
        self._failure: Exception | None = Unavailable("The service did not answer in time.")

    def run(self, stream: BinaryIO) -> None:
        try:
            self._handle(json.loads(stream.read().decode("utf-8-sig", "replace")))
            self._failure = None
        except Exception as error:
            self._failure = error

    def _handle(self, event: dict[str, Any]) -> None:
        self._event, session = event["hook_event_name"], event["session_id"]
        # `cwd` follows the assistant's shell.
        began = os.environ.get("CLAUDE_PROJECT_DIR") if self._host == "claude-code" else None
        where = {
            "session": session,
            "folder": began or event["cwd"],
            "transcript": event.get("transcript_path") or None,
        }
        if self._event == "PreToolUse":
            Memo(self._home, event["tool_use_id"]).save({"where": where})
            return
        if event.get("agent_id"):
            return
        memo = Memo(self._home, session)
        self._known = memo.load()
        self._known["where"] = where | {"folder": self._known.get("where", where)["folder"]}
        if self._event == "SessionStart":
            memo.sweep_others()
            # The earlier brief is still in a resumed conversation.
            if event.get("source") != "resume":
                self._known.pop("brief", None)
        self._memo = memo

        conversation = self._call("hook_event", host=self._host, event=self._event, **self._known["where"])
        self._model_warning, self._news = conversation["model_warning"], conversation["news"]
        asker = {"workspace": conversation["workspace"], "session": session, "agent": self._host}
        if self._event in ("SessionStart", "UserPromptSubmit"):
            # First, so that recall knows what the brief shows.
            self._brief = self._call("brief", **asker)["text"]
        if self._event == "UserPromptSubmit" and not event["prompt"].startswith("<task-notification>"):
            query = event["prompt"].encode("utf-8", "replace").decode()
            waiting = int(max(self._remaining() - _REPLY_SECONDS, 0) * 1000)
            reply = self._call("recall", query=query, previous=conversation["previous"], deadline_ms=waiting, **asker)
            self._recalled = reply["text"]

    def _remaining(self) -> float:
        return max(self._deadline - time.monotonic(), 0.01)

    def _call(self, operation: str, **fields: Any) -> dict[str, Any]:
        return Client(self._home, as_agent=True, timeout=self._remaining()).call(operation, **fields)

    def finish(self) -> dict[str, Any]:
        """The host's output, from whatever has arrived by now."""
        failure, output = self._failure, {}
        if self._memo is None:
            if failure:
                print(f"remora: the hook's event was not understood ({failure!r})", file=sys.stderr, flush=True)
            return {}
        known = dict(self._known)
        if context := self._context(known):
            output = {"hookSpecificOutput": {"hookEventName": self._event, "additionalContext": context}}
        notice = self._notice(known, failure) or ({} if failure else self._model_notice(known))
        if self._news:
            notice = {"systemMessage": "\n".join([*notice.values(), f"Remora: {self._news}"])}
        try:
            self._memo.save(known)
        except OSError as error:
            # Without the memo a notice would come on every turn, so it comes when a conversation begins.
            trouble = disk_trouble(error, self._home.root) if self._event == "SessionStart" else None
            notice = {"systemMessage": f"Remora: memory cannot be kept. {trouble}"} if trouble else {}
        return output | notice

    def _context(self, known: dict[str, Any]) -> str:
        brief, before = self._brief, known.get("brief", 0)
        if brief is None or (digest := zlib.crc32(brief.encode())) == before:
            brief = ""
        else:
            known["brief"] = digest
            if before:
                brief = _REPLACES + brief if brief else _WITHDRAWN
        recalled = self._recalled
        if self._host == "claude-code":
            recalled = _fitted(recalled, _CLAUDE_CODE_UNITS // 2 if brief else _CLAUDE_CODE_UNITS)
            brief = _fitted(brief, _CLAUDE_CODE_UNITS - len(recalled.encode("utf-16-le")) // 2 - 1)
        return "\n".join(filter(None, (brief, recalled)))

    def _notice(self, known: dict[str, Any], failure: Exception | None) -> dict[str, Any]:
        """Only prompts report: a service that was still starting at the session's start is up by then."""
        if self._event != "UserPromptSubmit" or bool(failure) == known.get("outage", False):
            return {}
        known["outage"] = bool(failure)
        if failure is None:
            return {"systemMessage": "Remora: memory is back."}
        if isinstance(failure, Unavailable):
            _revive(self._home)
        cause = str(failure) if isinstance(failure, RemoraError) else repr(failure)
        return {"systemMessage": f"Remora: no memory for this turn. {cause} If it lasts, run `remora doctor`."}

    def _model_notice(self, known: dict[str, Any]) -> dict[str, Any]:
        problem = self._model_warning
        if self._event != "UserPromptSubmit" or bool(problem) == known.get("no_model", False):
            return {}
        known["no_model"] = bool(problem)
        state = f"cannot be used. {problem}" if problem else "is working again."
        return {"systemMessage": f"Remora: the language model {state}"}


def _fitted(text: str, units: int) -> str:
    """Keeps 60% head and 40% tail, and with them a block's opening and closing lines."""
    encoded = text.encode("utf-16-le")
    if len(encoded) <= 2 * units:
        return text
    head = (units - len(_CUT)) * 3 // 5
    tail = units - len(_CUT) - head
    return _CUT.join(part.decode("utf-16-le", "ignore") for part in (encoded[: 2 * head], encoded[-2 * tail :]))


def _revive(home: Home) -> None:
    """Being sure that the service hangs takes longer than a hook has, so `remora start` goes on alone."""
    import subprocess

    with suppress(OSError):
        subprocess.Popen(
            [*own_command(), "start"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=home.root,
            env=os.environ | {"REMORA_HOME": str(home.root)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
