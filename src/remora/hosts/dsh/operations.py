"""What the bundle tells the service."""

from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, Field

from remora import clock, limits
from remora.archive.capture import capture
from remora.errors import Invalid
from remora.hosts.dsh.install import Dsh
from remora.hosts.sightings import note_sighting
from remora.llm.provider import warning
from remora.operation import Call, LocalPath, Name, Reply, Request, operation
from remora.remote.news import news_for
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


class ToDsh(Reply):
    lend_model: bool = Field(description="The user has picked DSH's model, so the bundle should wait for queries.")
    model_warning: str | None = Field(description="Why the language model cannot be used, for the user.")


class DshGreeted(ToDsh):
    heartbeat_ms: int = Field(description="How often to ping the service to keep it from leaving.")


class DshCaptured(ToDsh):
    added: int
    news: str | None = Field(None, description="About the team's server, for the user. It is given once.")


@operation(hosts=True)
def dsh_hello(call: Call, request: DshHello) -> DshGreeted:
    """Note that a DSH profile has loaded the bundle, and follow that DSH's archives from then on."""
    watch(call.app, Dsh.name, Dsh(Path(request.dsh_home)).history(), since=clock.to_millis(request.started_at))
    note_sighting(call.app, Dsh.name, request.profile, request.version)
    heartbeat_ms = int(min(call.app.settings.idle_minutes / 4, 1) * clock.MINUTE)
    return DshGreeted(heartbeat_ms=heartbeat_ms, **_about_the_model(call))


@operation(hosts=True)
def dsh_events(call: Call, request: DshEvents) -> DshCaptured:
    """Keep what was said in a DSH session's newest events."""
    try:
        transcript = transcribe(request.header, request.events, Path(request.dsh_home).resolve())
    except UnreadableArchive as error:
        raise Invalid(f"DSH's events cannot be read: {error}") from None
    added = capture(call.app, transcript).added
    news = None if transcript.subagent else news_for(call.app, transcript.workspace, transcript.session)
    return DshCaptured(added=added, news=news, **_about_the_model(call))


def _about_the_model(call: Call) -> dict[str, Any]:
    return {"lend_model": call.app.settings.llm == "host", "model_warning": warning(call.app)}
