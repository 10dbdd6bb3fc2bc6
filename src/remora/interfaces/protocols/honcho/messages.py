"""Adding, listing and searching messages."""

from datetime import UTC, datetime

from pydantic import Field

from remora import clock, limits
from remora.archive.listing_operations import MessagesReply, WholeMessage
from remora.archive.messages import message_id
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json
from remora.interfaces.protocols.honcho.paging import WORKSPACE, Paged
from remora.interfaces.protocols.memory import Memory
from remora.llm import estimate_tokens
from remora.operation import Name
from remora.recall.hits import Hit
from remora.sources.conventions import role_of
from remora.store.ids import derived_id, new_id

endpoint = Endpoints(WORKSPACE)


def message_of(memory: Memory, session: str | None, said: WholeMessage | Hit) -> Json:
    outdated = isinstance(said, Hit) and said.outdated_with
    return {
        "id": said.id,
        "content": said.text,
        "peer_id": said.speaker or said.role,
        "session_id": session,
        "workspace_id": memory.bank,
        "metadata": {"role": said.role} | ({"outdated_with": outdated} if outdated else {}),
        "created_at": said.time,
        "token_count": estimate_tokens(said.text),
    }


class NewMessage(Asked):
    content: str
    peer_id: Name
    created_at: datetime | None = None
    metadata: Json = Field({})

    def key(self) -> str:
        """Honcho's messages have none, but dsh-honcho-memory notes the host's, and so can send one again."""
        own, part = self.metadata.get("dsh_message_id"), self.metadata.get("memory_chunk")
        return (
            derived_id("k", own, str(part)) if own and isinstance(own, str) and isinstance(part, int) else new_id("k")
        )


class NewMessages(Asked):
    session: Name
    messages: list[NewMessage] = Field(min_length=1, max_length=limits.MESSAGES_PER_CALL)


@endpoint("POST /sessions/{session}/messages", 201)
def add_messages(memory: Memory, request: NewMessages) -> list[Json]:
    now, batch, replies = clock.to_datetime(clock.now()), [], []
    for each in request.messages:
        key, time = each.key(), each.created_at or now
        time = time.replace(tzinfo=time.tzinfo or UTC)
        said: Json = {"role": role_of(each.peer_id, each.metadata), "speaker": each.peer_id, "text": each.content}
        batch.append({**said, "key": key, "time": time.isoformat()})
        stored = WholeMessage(**said, id=message_id(request.session, key), time=time)
        replies.append(message_of(memory, request.session, stored))
    memory.ingest(request.session, batch, "dsh" if "dsh_message_id" in request.messages[0].metadata else None)
    return replies


class ByPeer(Asked):
    peer_id: Name | None = None


class MessageList(Paged):
    session: Name
    filters: ByPeer = ByPeer.model_construct()


@endpoint("POST /sessions/{session}/messages/list")
def list_messages(memory: Memory, request: MessageList) -> Json:
    chosen = {"session": request.session, "speaker": request.filters.peer_id, "newest_first": request.reverse}
    found = memory.run("list_messages", MessagesReply, **chosen, **request.window)
    return request.reply([message_of(memory, request.session, each) for each in found.messages], found.total)


class ByPeerAndSession(ByPeer):
    session_id: Name | None = None


class Search(Asked):
    query: str
    limit: int = Field(10, ge=1, le=100)
    filters: ByPeerAndSession = ByPeerAndSession.model_construct()
    session: Name | None = None
    peer: Name | None = None


@endpoint("POST /search")
@endpoint("POST /sessions/{session}/search")
@endpoint("POST /peers/{peer}/search")
def search(memory: Memory, request: Search) -> list[Json]:
    filters = request.filters
    session, peer = request.session or filters.session_id, request.peer or filters.peer_id
    if filters.session_id not in (None, session) or filters.peer_id not in (None, peer):
        return []
    found = memory.look_up(
        request.query, request.limit, kinds=["message"], messages="whole", said_in=session, speaker=peer
    )
    return [message_of(memory, each.hit.session, each.hit) for each in found]
