from datetime import datetime

from pydantic import Field

from remora import clock
from remora.errors import NotFound
from remora.home import Home
from remora.operation import Call, Model, Name, Reply, Request, operation
from remora.safekeeping.restoring import restore
from remora.safekeeping.snapshotting import handling_snapshots, snapshot_if_changed
from remora.search.dates import zone_of
from remora.store.database import as_file
from remora.store.snapshots import Snapshot, snapshots_in


class SnapshotView(Model):
    id: str
    time: datetime
    reason: str
    bytes: int
    sha256: str
    intact: bool = Field(description="The file matches its SHA-256.")


class SnapshotsReply(Reply):
    snapshots: list[SnapshotView]

    def render(self) -> str:
        lines = (
            f"{each.id}  {each.time:%Y-%m-%d %H:%M}  {each.bytes / 1e6:.1f} MB  "
            + ("intact" if each.intact else "DAMAGED")
            for each in self.snapshots
        )
        return "\n".join(lines) or "No snapshots yet."


def _view(snapshot: Snapshot) -> SnapshotView:
    return SnapshotView(
        id=snapshot.id,
        time=clock.to_datetime(snapshot.time, zone_of(None)),
        reason=snapshot.reason,
        bytes=snapshot.file.stat().st_size,
        sha256=snapshot.sha256,
        intact=snapshot.intact(),
    )


def listed(home: Home) -> SnapshotsReply:
    with handling_snapshots:
        return SnapshotsReply(snapshots=[_view(each) for each in reversed(snapshots_in(home.snapshots))])


@operation(command="snapshot list", while_locked=True)
def list_snapshots(call: Call, request: Request) -> SnapshotsReply:
    """List the snapshots, newest first, and check each against its SHA-256."""
    return listed(call.app.home)


@operation(command="snapshot take")
def take_snapshot(call: Call, request: Request) -> SnapshotsReply:
    """Take a snapshot now, unless nothing has changed since the last one."""
    as_file(call.app.db.backend)
    with handling_snapshots:
        if (snapshot := snapshot_if_changed(call.app, "manual", call.actor)) is None:
            raise NotFound("Nothing has been remembered yet.")
        return SnapshotsReply(snapshots=[_view(snapshot)])


class RestoreRequest(Request):
    id: Name = Field(description="The snapshot's id, or its beginning.")


class RestoreReply(Reply):
    restored: str
    before: str | None = Field(None, description="The snapshot that holds what was replaced.")
    set_aside: str | None = Field(None, description="The folder that holds the database that could not be opened.")

    def render(self) -> str:
        lines = [f"Restored {self.restored}. What was forgotten, purged or switched off since stays so."]
        if self.before:
            lines.append(f"To go back: remora snapshot restore {self.before}")
        if self.set_aside:
            lines.append(f"The database that could not be opened is in {self.set_aside}.")
        return "\n".join(lines)


@operation(command="snapshot restore", arguments=("id",))
def restore_snapshot(call: Call, request: RestoreRequest) -> RestoreReply:
    """Take all memory back to a snapshot. A snapshot of the present is taken first."""
    restored, before = restore(call.app, request.id, call.actor)
    return RestoreReply(restored=restored.id, before=before.id if before else None)
