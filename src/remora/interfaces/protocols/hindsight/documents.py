"""What was retained: documents under their titles, and the engine's conversations."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from remora import limits
from remora.archive.listing_operations import MessagesReply, SessionListReply
from remora.documents.operations import DocumentsReply
from remora.errors import NotFound
from remora.facts.fact import SHARED, FactKind
from remora.facts.operations import FactsReply
from remora.interfaces.protocols.endpoints import Endpoints, Json
from remora.interfaces.protocols.hindsight.requests import BANK, ById, Paged, Tagged, TagsMatch
from remora.interfaces.protocols.memory import Memory
from remora.operation import Reply
from remora.safekeeping.forget_operations import ForgetReply
from remora.sources.conventions import CONVERSATIONS

endpoint = Endpoints(BANK)


class Retained(NamedTuple):
    id: str
    name: str
    time: datetime
    tags: list[str]

    @property
    def is_conversation(self) -> bool:
        return self.id == self.name

    def listed(self, memory: Memory) -> Json:
        times = {"created_at": self.time, "updated_at": self.time}
        return {"id": self.name, "bank_id": memory.bank, "tags": self.tags, "memory_unit_count": 1, **times}

    def text(self, memory: Memory) -> str:
        if self.is_conversation:
            return "\n".join(self._turns(memory))
        pages: list[Json] = []
        while (offset := pages[-1]["next_offset"] if pages else 0) is not None:
            pages.append(memory.run("read", Reply, id=self.id, offset=offset).model_dump()["detail"])
        return "".join(page["text"] for page in pages).removeprefix(f"{self.name}\n\n")

    def _turns(self, memory: Memory) -> Iterator[str]:
        count = 0
        while said := memory.run("list_messages", MessagesReply, session=self.id, offset=count).messages:
            count += len(said)
            for each in said:
                turn = {"role": each.role, "content": each.text, "timestamp": each.time.isoformat()}
                yield json.dumps(turn, ensure_ascii=False)


def documents_of(memory: Memory) -> list[Retained]:
    found = memory.run("documents", DocumentsReply).documents
    return [Retained(each.id, each.title, each.time, each.tags) for each in found]


def retained(memory: Memory) -> list[Retained]:
    """Newest first."""
    every, count = documents_of(memory), 0
    while sessions := memory.run("list_sessions", SessionListReply, offset=count, limit=limits.HITS).sessions:
        count += len(sessions)
        every += [Retained(e.id, e.id, e.updated, ["source:chat"]) for e in sessions if e.id.startswith(CONVERSATIONS)]
    return sorted(every, key=lambda each: each.time, reverse=True)


def _named(memory: Memory, name: str) -> Retained:
    for each in retained(memory):
        if each.name.casefold() == name.casefold():
            return each
    raise NotFound(f"There is no document {name!r}.")


class Documents(Paged, Tagged):
    tags_match: TagsMatch = "any_strict"
    q: str = ""


@endpoint("GET /documents")
def list_documents(memory: Memory, request: Documents) -> Json:
    chosen = (e for e in retained(memory) if request.admits(e.tags) and request.q.casefold() in e.name.casefold())
    return request.cut([each.listed(memory) for each in chosen])


@endpoint("GET /documents/{id:path}")
def document(memory: Memory, request: ById) -> Json:
    found = _named(memory, request.id)
    return found.listed(memory) | {"original_text": found.text(memory), "content_hash": None}


@endpoint("DELETE /documents/{id:path}")
def delete_document(memory: Memory, request: ById) -> Json:
    found = _named(memory, request.id)
    gone = (memory.manage if found.is_conversation else memory.run)("forget", ForgetReply, id=found.id)
    return {"success": True, "message": gone.render(), "document_id": request.id, "memory_units_deleted": gone.removed}


def facts_of(memory: Memory, kinds: list[FactKind], offset: int = 0, limit: int = 1) -> FactsReply:
    seen = [SHARED, memory.client]
    return memory.run("list_facts", FactsReply, observers=seen, kinds=kinds, offset=offset, limit=limit)


class Memories(Paged):
    type: FactKind | None = None


@endpoint("GET /memories/list")
def list_memories(memory: Memory, request: Memories) -> Json:
    """The facts, then the documents."""
    facts = facts_of(memory, [request.type] if request.type else [], request.offset, request.limit)
    documents = documents_of(memory) if request.type in (None, "world") else []
    start = max(request.offset - facts.total, 0)
    items = [_unit(each.id, each.text, each.kind, each.time, each.tags) for each in facts.facts]
    items += [
        _unit(each.id, each.text(memory), "world", each.time, each.tags) | {"document_id": each.name}
        for each in documents[start : start + request.limit - len(items)]
    ]
    return request.reply(items, facts.total + len(documents))


def _unit(id_: str, text: str, kind: str, time: datetime, tags: list[str]) -> Json:
    return {"id": id_, "text": text, "fact_type": kind, "date": time, "mentioned_at": time, "tags": tags}
