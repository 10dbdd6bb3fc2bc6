"""What is known of a peer or a session, and answers from it."""

import re
from typing import Literal

from pydantic import Field

from remora.archive.listing_operations import MessagesReply
from remora.errors import Invalid
from remora.facts.fact import SHARED, USER
from remora.facts.operations import FactsReply
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json
from remora.interfaces.protocols.honcho.messages import message_of
from remora.interfaces.protocols.honcho.paging import WORKSPACE
from remora.interfaces.protocols.memory import Memory, text_of
from remora.llm import estimate_tokens
from remora.operation import Name
from remora.sources.conventions import about_of, observer_of

_MOST_TOKENS = 100_000
_SUMMARY_SHARE = 0.4
_MESSAGES_AT_ONCE = 50
# dsh-honcho-memory waits for 30.
_ANSWER_SECONDS = 27
_DEPTHS = {"minimal": "quick", "low": "normal", "medium": "normal", "high": "deep", "max": "deep"}
_CARD_LINE = re.compile(r"^- (.+?)(?: \[[^\[\]]*\])?$", re.MULTILINE)

endpoint = Endpoints(WORKSPACE)


class Selecting(Asked):
    search_query: str = ""
    search_top_k: int = Field(10, ge=1, le=100)
    max_conclusions: int = Field(25, ge=1, le=100)
    include_most_frequent: bool = False
    """Remora folds repeats into one fact, so none is more frequent."""

    def representation(self, memory: Memory, peer: str, target: str, **where: str | None) -> str:
        """The best matches, then the newest, in the peer's own view and the shared one."""
        observer = observer_of(peer, target)
        view: Json = {"agent": observer, "observers": [observer, SHARED], "about": about_of(target) or "", **where}
        best = memory.look_up(self.search_query, self.search_top_k, kinds=["fact"], **view) if self.search_query else []
        newest = memory.run("list_facts", FactsReply, limit=self.max_conclusions, **view).facts
        facts = {fact.id: fact for fact in (*(each.fact for each in best), *newest) if fact}
        return "\n".join(f"[{fact.time:%Y-%m-%d}] {fact.text}" for fact in list(facts.values())[: self.max_conclusions])


def _card(memory: Memory, peer: str, target: str) -> list[str] | None:
    about = about_of(target)
    layers = memory.page(f"card:{about}", agent=observer_of(peer, target)) if about else []
    return list(dict.fromkeys(line for layer in layers for line in _CARD_LINE.findall(layer.text))) or None


class OfPeer(Asked):
    peer: Name
    target: Name | None = None

    @property
    def observed(self) -> str:
        return self.target or self.peer


@endpoint("GET /peers/{peer}/card")
def card(memory: Memory, request: OfPeer) -> Json:
    return {"peer_card": _card(memory, request.peer, request.observed)}


class PeerContext(OfPeer, Selecting):
    session_id: Name | None = None


@endpoint("POST /peers/{peer}/representation")
def representation(memory: Memory, request: PeerContext) -> Json:
    text = request.representation(memory, request.peer, request.observed, said_in=request.session_id)
    return {"representation": text}


@endpoint("GET /peers/{peer}/context")
def peer_context(memory: Memory, request: PeerContext) -> Json:
    pair = {"peer_id": request.peer, "target_id": request.observed}
    return pair | representation(memory, request) | card(memory, request)


class OfSession(Asked):
    session: Name


def _summary(memory: Memory, session: str) -> Json | None:
    for page in memory.page(f"summary:{session}", session=session):
        size = {"token_count": estimate_tokens(page.text), "summary_type": "honcho_chat_summary_short"}
        return {"content": page.text, "message_id": "", "created_at": page.updated_at, **size}
    return None


@endpoint("GET /sessions/{session}/summaries")
def summaries(memory: Memory, request: OfSession) -> Json:
    return {"id": request.session, "short_summary": _summary(memory, request.session), "long_summary": None}


class SessionContext(OfSession, Selecting):
    tokens: int = Field(_MOST_TOKENS, ge=1, le=_MOST_TOKENS)
    summary: bool = True
    peer_target: Name | None = None
    peer_perspective: Name | None = None
    limit_to_session: bool = False


@endpoint("GET /sessions/{session}/context")
def session_context(memory: Memory, request: SessionContext) -> Json:
    session, known, lines = request.session, None, None
    if target := request.peer_target:
        peer, said_in = request.peer_perspective or target, session if request.limit_to_session else None
        known = request.representation(memory, peer, target, session=session, said_in=said_in)
        lines = _card(memory, peer, target)
    elif request.peer_perspective or request.search_query:
        raise Invalid("peer_perspective and search_query need a peer_target.")
    room = request.tokens - estimate_tokens("\n".join([known or "", *(lines or [])]).strip())
    summary = _summary(memory, session) if request.summary else None
    summary = summary if summary and summary["token_count"] <= room * _SUMMARY_SHARE else None
    said = _latest(memory, session, room - (summary["token_count"] if summary else 0))
    return {"id": session, "messages": said, "summary": summary, "peer_representation": known, "peer_card": lines}


def _latest(memory: Memory, session: str, room: int) -> list[Json]:
    latest: list[Json] = []
    while True:
        window = {"offset": len(latest), "limit": _MESSAGES_AT_ONCE}
        page = memory.run("list_messages", MessagesReply, session=session, newest_first=True, **window).messages
        for said in page:
            message = message_of(memory, session, said)
            if (room := room - message["token_count"]) < 0:
                return latest[::-1]
            latest.append(message)
        if len(page) < _MESSAGES_AT_ONCE:
            return latest[::-1]


class Chat(Asked):
    query: str = Field(pattern=r"\S")
    peer: Name | None = None
    target: Name | None = None
    session_id: Name | None = None
    reasoning_level: Literal["minimal", "low", "medium", "high", "max"] = "low"


@endpoint("POST /chat")
@endpoint("POST /peers/{peer}/chat")
def chat(memory: Memory, request: Chat) -> Json:
    target = request.target or request.peer or USER
    observer = observer_of(request.peer or target, target)
    question = request.query if about_of(target) in (None, USER) else f"{request.query}\n({target})"
    where = {"session": request.session_id, "said_in": request.session_id, "agent": observer, "peer": observer}
    answer = memory.ask(question, depth=_DEPTHS[request.reasoning_level], seconds=_ANSWER_SECONDS, **where)
    return {"content": text_of(answer)}
