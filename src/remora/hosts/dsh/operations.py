"""What the bundle tells the service."""

from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field

from remora import clock, limits
from remora.archive.capture import capture
from remora.errors import Invalid
from remora.hosts.dsh.install import Dsh
from remora.hosts.sightings import note_sighting
from remora.operation import Call, LocalPath, Name, Reply, Request, operation
from remora.sources.dsh import transcribe
from remora.sources.reading import UnreadableArchive
from remora.sources.watching import watch


class FromDsh(Request):
    dsh_home: LocalPath = Field(description="The folder that holds DSH's sessions and attachments.")


class DshHello(FromDsh):
    profile: Name
    version: Name = Field(description="The bundle's version.")
    started_at: AwareDatetime = Field(description="When the bundle was loaded. Earlier history is not taken unasked.")


class DshEvents(FromDsh):
    header: dict[str, Any] = Field(description="The session's header, as on the first line of its archive.")
    events: list[dict[str, Any]] = Field(max_length=limits.MESSAGES_PER_CALL)


class DshGreeted(Reply):
    heartbeat_ms: int = Field(description="How often to ping the service to keep it from leaving.")


class DshCaptured(Reply):
    added: int


@operation(hosts=True)
def dsh_hello(call: Call, request: DshHello) -> DshGreeted:
    """Note that a DSH profile has loaded the bundle, and follow that DSH's archives from then on."""
    watch(call.app, Dsh.name, Dsh(Path(request.dsh_home)).history(), since=clock.to_millis(request.started_at))
    note_sighting(call.app, Dsh.name, request.profile, request.version)
    return DshGreeted(heartbeat_ms=int(min(call.app.settings.idle_minutes / 4, 1) * 60 * clock.SECOND))


@operation(hosts=True)
def dsh_events(call: Call, request: DshEvents) -> DshCaptured:
    """Keep what was said in a DSH session's newest events."""
    try:
        transcript = transcribe(request.header, request.events, Path(request.dsh_home).resolve())
    except UnreadableArchive as error:
        raise Invalid(f"DSH's events cannot be read: {error}") from None
    return DshCaptured(added=capture(call.app, transcript).added)
