from pathlib import Path
from typing import Literal

from pydantic import Field

from remora import clock
from remora.errors import NotFound
from remora.operation import Call, LocalPath, Model, Reply, Request, operation
from remora.projects.folders import existing_path
from remora.safekeeping.snapshotting import snapshot_before_import
from remora.sources.importing import import_archives
from remora.sources.tables import watches
from remora.sources.watching import watch

_SKIPPED_SHOWN = 20


class ImportRequest(Request):
    path: LocalPath = Field(description="The host's home, a folder in it, or one archive.")


class Skipped(Model):
    path: str
    reason: str


class ImportReply(Reply):
    archives: int
    changed: int
    added: int
    waiting: int = Field(0, description="Messages that are kept here until the team's server is back.")
    capture_off: int = Field(description="Archives left unread, as capture is off for them.")
    skipped: list[Skipped]

    def render(self) -> str:
        lines = [f"Added {self.added} messages from {self.changed} new or changed archives, of {self.archives}."]
        if self.waiting:
            lines.append(f"{self.waiting} messages wait for the server, and are sent when it takes them.")
        if self.capture_off:
            lines.append(f"{self.capture_off} were left unread, as capture is off for them.")
        lines += [f"Skipped {each.path}: {each.reason}" for each in self.skipped[:_SKIPPED_SHOWN]]
        if len(self.skipped) > _SKIPPED_SHOWN:
            lines.append(f"{len(self.skipped) - _SKIPPED_SHOWN} more were skipped; --json lists them all.")
        return "\n".join(lines)


def _import(call: Call, host: str, request: ImportRequest) -> ImportReply:
    path = existing_path(request.path)
    tally = import_archives(call.app, host, path, prepare=snapshot_before_import)
    if not tally.archives:
        raise NotFound(f"There are no {host} archives in {path}.", code="no_archives")
    skipped = [Skipped(path=file, reason=reason) for file, reason in tally.skipped.items()]
    return ImportReply(
        archives=tally.archives,
        changed=tally.changed,
        added=tally.added,
        waiting=tally.waiting,
        capture_off=tally.paused,
        skipped=skipped,
    )


@operation(command="import dsh", arguments=("path",), while_locked=True)
def import_dsh(call: Call, request: ImportRequest) -> ImportReply:
    """Read DSH's session archives. Running it again adds only what is new."""
    return _import(call, "dsh", request)


@operation(command="import claude-code", arguments=("path",), while_locked=True)
def import_claude_code(call: Call, request: ImportRequest) -> ImportReply:
    """Read Claude Code's transcripts. Running it again adds only what is new."""
    return _import(call, "claude-code", request)


@operation(command="import codex", arguments=("path",), while_locked=True)
def import_codex(call: Call, request: ImportRequest) -> ImportReply:
    """Read Codex's rollouts. Running it again adds only what is new."""
    return _import(call, "codex", request)


class WatchRequest(Request):
    host: Literal["dsh", "claude-code", "codex"]
    path: LocalPath | None = Field(None, description="Its archives. Left out, the host is no longer watched.")


@operation(while_locked=True)
def watch_host(call: Call, request: WatchRequest) -> Reply:
    """Keep up with a host's archives from now on, or stop doing so."""
    if request.path:
        watch(call.app, request.host, Path(request.path), clock.now())
    else:
        with call.app.db.write() as connection:
            connection.execute(watches.delete().filter_by(node=call.app.db.node, host=request.host))
    return Reply()
