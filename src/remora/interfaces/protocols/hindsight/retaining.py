"""Retain, and the operations that clients then poll."""

from typing import Literal
from uuid import UUID

from pydantic import Field

from remora import limits
from remora.errors import Invalid
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json
from remora.interfaces.protocols.hindsight.receipts import receipts
from remora.interfaces.protocols.hindsight.requests import BANK, ById, Paged
from remora.interfaces.protocols.memory import Memory, each_of
from remora.operation import Name, Reply
from remora.sources.conventions import CONVERSATIONS, turns_of
from remora.store.database import batches
from remora.store.ids import derived_id

endpoint = Endpoints(BANK)


class Item(Asked):
    content: str
    document_id: Name | None = None
    timestamp: Name | None = None
    tags: list[Name] = Field([])
    update_mode: Literal["replace", "append"] = "replace"
    # These steer Hindsight's own extractor, and its clients always send some.
    context: str = ""
    metadata: Json = Field({})
    strategy: str = ""
    resolve_entities: bool = True
    observation_scopes: Literal["shared", "combined"] = "shared"


class Retain(Asked):
    items: list[Item] = Field(min_length=1, max_length=limits.MESSAGES_PER_CALL)
    document_tags: list[Name] = Field([])
    operation_id: UUID | None = None
    later: bool = Field(False, alias="async")


@endpoint("POST /memories")
def retain(memory: Memory, request: Retain) -> Json:
    begun: set[str] = set()

    def keep(numbered: tuple[int, Item]) -> None:
        number, item = numbered
        # Items of one call that name the same document are its parts.
        append = item.update_mode == "append" or item.document_id in begun
        if append and not item.document_id:
            raise Invalid("update_mode append needs a document_id.")
        key = f"{request.operation_id}:{number}" if request.operation_id else None
        _keep(memory, item, [*item.tags, *request.document_tags], append, key)
        begun.update(filter(None, [item.document_id]))

    count = len(each_of("items", enumerate(request.items), keep))
    asked = str(request.operation_id) if request.operation_id else None
    id_ = receipts(memory).issue(memory, "retain", count, asked) if request.later else None
    return {"success": True, "bank_id": memory.bank, "items_count": count, "async": request.later, "operation_id": id_}


def _keep(memory: Memory, item: Item, tags: list[str], append: bool, key: str | None) -> None:
    time = None if item.timestamp == "unset" else item.timestamp
    name = item.document_id or derived_id("note", item.content, time or "", *tags)
    if name.startswith(CONVERSATIONS) and (turns := turns_of(item.content)) is not None:
        for batch in batches(turns, limits.MESSAGES_PER_CALL):
            memory.ingest(name, [turn._asdict() | {"time": turn.time or time} for turn in batch])
    else:
        document = {"title": name, "tags": tags, "valid_from": time, "append": append}
        memory.run("store", Reply, text=item.content, idempotency_key=key if append else None, **document)


class Operations(Paged):
    status: Name | None = None
    type: Name | None = None


@endpoint("GET /operations")
def list_operations(memory: Memory, request: Operations) -> Json:
    chosen = [
        each
        for each in receipts(memory).held_by(memory)
        if request.status in (None, each["status"]) and request.type in (None, each["task_type"])
    ]
    return {"bank_id": memory.bank} | request.cut(chosen, "operations")


@endpoint("GET /operations/{id}")
def operation_status(memory: Memory, request: ById) -> Json:
    known = (each for each in receipts(memory).held_by(memory) if each["id"] == request.id)
    return next(known, {"operation_id": request.id, "status": "not_found"})
