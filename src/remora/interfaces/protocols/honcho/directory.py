"""Workspaces, peers and sessions. Remora keeps no record of a peer or a session before something is said."""

from dataclasses import replace
from datetime import datetime

from pydantic import Field

from remora import clock
from remora.archive.listing_operations import SessionListReply, SpeakersReply
from remora.dreaming.operations import DreamReply
from remora.errors import Conflict
from remora.health.operations import StatusReply
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json, unsupported
from remora.interfaces.protocols.honcho.paging import WORKSPACE, Paged
from remora.interfaces.protocols.memory import Memory
from remora.operation import Name
from remora.safekeeping.project_operations import ProjectsReply
from remora.sources.conventions import role_of

# A dream that has not ended by then goes on unattended.
_DREAM_SECONDS = 0.5

root, endpoint = Endpoints("/v3/workspaces"), Endpoints(WORKSPACE)


def _record(id_: str, since: datetime | None = None, **more: object) -> Json:
    since = since or clock.to_datetime(clock.now())
    return {"id": id_, "metadata": {}, "configuration": {}, "created_at": since, **more}


def _session(memory: Memory, id_: str, since: datetime | None = None) -> Json:
    return _record(id_, since, workspace_id=memory.bank, is_active=True)


class Named(Asked):
    id: Name


@root("POST")
def open_workspace(memory: Memory, request: Named) -> Json:
    replace(memory, bank=request.id).open()
    return _record(request.id)


@root("POST /list")
def list_workspaces(memory: Memory, request: Paged) -> Json:
    projects = memory.manage("list_projects", ProjectsReply).projects
    return request.cut([_record(each.name, each.last_active) for each in sorted(projects, key=lambda each: each.name)])


class Observing(Asked):
    observe_me: bool = True
    observe_others: bool = False

    def check(self, peer: str) -> None:
        if not self.observe_me and role_of(peer, {}) == "user":
            raise unsupported(f"observe_me=false for {peer}", "`remora extract mission --detail off` stops extraction.")


class NewPeer(Named):
    configuration: Observing | None = None


@endpoint("POST /peers")
def open_peer(memory: Memory, request: NewPeer) -> Json:
    if request.configuration:
        request.configuration.check(request.id)
    return _record(request.id, workspace_id=memory.bank)


class PeerList(Paged):
    session: Name | None = None


@endpoint("POST /peers/list")
@endpoint("GET /sessions/{session}/peers")
def list_peers(memory: Memory, request: PeerList) -> Json:
    speakers = memory.run("list_speakers", SpeakersReply, session=request.session).speakers
    return request.cut([_record(name, since, workspace_id=memory.bank) for name, since in speakers.items()])


class NewSession(Named):
    peers: dict[str, Observing] = Field({})


@endpoint("POST /sessions")
@endpoint("POST /sessions/{id}/peers", body_as="peers")
def open_session(memory: Memory, request: NewSession) -> Json:
    for peer, observing in request.peers.items():
        observing.check(peer)
    return _session(memory, request.id)


class SessionList(Paged):
    peer: Name | None = None


@endpoint("POST /sessions/list")
@endpoint("POST /peers/{peer}/sessions")
def list_sessions(memory: Memory, request: SessionList) -> Json:
    found = memory.run(
        "list_sessions", SessionListReply, speaker=request.peer, newest_first=request.reverse, **request.window
    )
    return request.reply([_session(memory, each.id, each.started) for each in found.sessions], found.total)


class Queue(Asked):
    session_id: Name | None = None
    """Any job of the service may be this session's, so all are counted."""


@endpoint("GET /queue/status")
def queue_status(memory: Memory, request: Queue) -> Json:
    pending = memory.run("status", StatusReply).pending
    counts = {"total": pending, "completed": 0, "in_progress": 0, "pending": pending}
    return {f"{name}_work_units": count for name, count in counts.items()}


class Dream(Asked):
    observer: Name
    observed: Name | None = None
    dream_type: str = Field("omni", pattern="^omni$")


@endpoint("POST /schedule_dream", 204)
def schedule_dream(memory: Memory, request: Dream) -> None:
    dreamt = memory.run("dream", DreamReply, confirm=True, seconds=_DREAM_SECONDS)
    if not dreamt.ok:
        raise Conflict(str(dreamt.note))
