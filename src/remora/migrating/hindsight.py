"""Hindsight: documents, conversations, memories, observations, mental models and directives."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

from remora.migrating import fields
from remora.migrating.fields import Object, mapping, millis, objects, text, texts
from remora.migrating.records import (
    Bank,
    Conversation,
    Document,
    Done,
    Entity,
    Evidence,
    Fact,
    Item,
    Message,
    Note,
    Page,
    Rule,
)
from remora.migrating.server import Declined, Server, listed, segment
from remora.sources.conventions import CONVERSATIONS, turns_of

_BANKS = "/v1/default/banks"
_PAGE = 100
_TYPES: dict[str, Any] = {"experience": "experience", "observation": "observation", "opinion": "observation"}
_UPDATES: dict[str, Any] = {"delta": "delta", "full": "full"}


def read(server: Server, banks: Sequence[str], done: Container[str]) -> Iterator[Item]:
    profiles = {} if banks else {fields.name(each.get("bank_id")): each for each in _items(server, _BANKS, "banks")}
    for bank in banks or filter(None, profiles):
        if bank not in done:
            yield from _bank(server, bank, mapping(profiles.get(bank)), done)
            yield Done(part=bank)


def _items(server: Server, path: str, key: str = "items", **query: Any) -> Iterator[Object]:
    """A total may be an estimate, a server may cap the page, and older ones do not page some lists at all."""
    seen: set[str] = set()
    offset = 0
    while True:
        reply = server.get(path, **query, limit=_PAGE, offset=offset)
        page = objects(listed(reply, key, path))
        new = {id_: each for each in page if (id_ := text(each.get("id") or each.get("bank_id"))) not in seen}
        seen.update(new)
        yield from new.values()
        offset += len(page)
        more = offset < fields.count(reply.get("total"))
        if not page or not (more or (new and len(page) >= _PAGE)):
            return


def _bank(server: Server, bank: str, profile: Object, done: Container[str]) -> Iterator[Item]:
    path = f"{_BANKS}/{segment(bank)}"
    ids = [text(each.get("id")) for each in _items(server, f"{path}/documents")]
    aliases = (
        fields.name(each.get("alias")) for each in objects(server.get_if_there(f"{path}/aliases").get("aliases"))
    )
    folder = server.config.folders.get(bank)
    yield Bank(name=bank, aliases=list(filter(None, aliases)), folder=folder and str(Path(folder).expanduser()))
    for id_ in filter(None, ids):
        if (part := f"{bank}/{id_}") not in done:
            try:
                yield from _document(bank, id_, server.get(f"{path}/documents/{segment(id_)}"))
                yield Done(part=part)
            except Declined as error:
                yield error.note("document", id_)
    observations, seen = [], set()
    for query in ({}, {"state": "invalidated"}):
        for each in _items(server, f"{path}/memories/list", **query):
            # A server from before invalidation answers the second query as it did the first.
            if (key := fields.name(each.get("id"))) and key not in seen:
                seen.add(key)
                if (fact := _fact(bank, key, each)).type == "observation":
                    observations.append(fact)
                else:
                    yield fact
    yield from observations
    for each in _items(server, f"{path}/mental-models", detail="content"):
        yield _page(bank, each)
    for each in sorted(_items(server, f"{path}/directives", active_only="false"), key=_rank):
        yield Rule(
            key=f"{bank}/{fields.name(each.get('id'))}",
            text=text(each.get("content")),
            time=millis(each.get("created_at")),
            # Remora's rules hold throughout a project, which one for certain tags was not meant to.
            state="retired" if each.get("is_active") is False else "proposed" if each.get("tags") else "active",
        )
    if text(profile.get("mission")):
        yield Note(kind="setting", key="mission", reason="`remora extract mission` sets Remora's own")


def _rank(directive: Object) -> float:
    """The most important ones come first, while the playbook has room."""
    return -(fields.number(directive.get("priority")) or 0)


def _document(bank: str, id_: str, item: Object) -> Iterator[Item]:
    if not (body := text(item.get("original_text"))):
        yield Note(kind="document", key=id_, reason="the source did not keep its text")
        return
    told = millis(mapping(item.get("retain_params")).get("event_date")) or millis(item.get("created_at"))
    *chats, document = _sources(bank, id_)
    if chats and (said := _messages(body, told)):
        agent = fields.name(mapping(item.get("document_metadata")).get("harness")) or "hindsight"
        yield Conversation(key=chats[0].key, agent=agent, original=chats[0].original, messages=said)
    else:
        yield Document(key=document.key, title=id_, text=body, tags=texts(item.get("tags")), time=told)


def _sources(bank: str, document: str) -> list[Evidence]:
    """What a document may have become."""
    key, original = fields.name(document) or "?", fields.name(document.partition(":")[2])
    chat = [Evidence(kind="conversation", key=key, original=original)] * key.startswith(CONVERSATIONS)
    return [*chat, Evidence(kind="document", key=f"{bank}/{key}")]


def _messages(body: str, began: int | None) -> list[Message]:
    return [
        Message(key=turn.key, role=turn.role, text=text(turn.text), time=millis(turn.time) or began)
        for turn in turns_of(body) or []
    ]


def _fact(bank: str, key: str, item: Object) -> Fact:
    told, type_ = millis(item.get("mentioned_at")) or millis(item.get("date")), _TYPES.get(text(item.get("fact_type")))
    ended = None
    if item.get("state") == "invalidated":
        ended = millis(item.get("invalidated_at")) or told or 1
    names, document = item.get("entities"), text(item.get("document_id"))
    premises = [Evidence(kind="fact", key=id_) for id_ in map(fields.name, texts(item.get("source_memory_ids"))) if id_]
    return Fact(
        key=key,
        text=text(item.get("text")),
        time=told,
        # `occurred_end` is when an event was over, and it stays true that it happened.
        valid_from=millis(item.get("occurred_start")),
        valid_to=ended,
        superseded_at=ended,
        type=type_ or "world",
        basis="pattern" if type_ == "observation" else None,
        tags=texts(item.get("tags")),
        entities=[Entity(name=name) for name in texts(names.split(", ") if isinstance(names, str) else names)],
        evidence=[*(_sources(bank, document) if document else []), *premises],
    )


def _page(bank: str, item: Object) -> Page:
    trigger, id_ = mapping(item.get("trigger")), fields.name(item.get("id"))
    after = "consolidation" if trigger.get("refresh_after_consolidation") else "manual"
    content = text(item.get("content"))
    return Page(
        key=f"{bank}/{id_}",
        name=text(item.get("name")) or id_ or "",
        question=text(item.get("source_query")),
        text="" if content == "Generating content..." else content,
        time=millis(item.get("created_at")),
        # Only Hindsight's extraction gives these, so nothing that Remora learns would reach the page.
        tags=[tag for tag in texts(item.get("tags")) if not tag.startswith("knowledge:")],
        size=fields.count(item.get("max_tokens")) or None,
        trigger=text(trigger.get("refresh_cron")) or after,
        update=_UPDATES.get(text(trigger.get("mode"))),
    )
