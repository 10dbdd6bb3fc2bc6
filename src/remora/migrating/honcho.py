"""Honcho v3: messages, conclusions, peer cards and session summaries."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import count as counting
from itertools import groupby
from typing import Any, Literal

from remora.migrating import fields
from remora.migrating.fields import Object, mapping, millis, objects, text, texts
from remora.migrating.records import Bank, Conversation, Document, Done, Evidence, Fact, Item, Message, Note
from remora.migrating.server import Declined, Server, listed, segment
from remora.sources.conventions import SHARED_PEER, about_of, observer_of, role_of

_PAGE = 100
_CARD_IMPORTANCE = 0.8
_BASES: dict[str, Any] = {"deductive": "deduction", "inductive": "pattern", "contradiction": "contradiction"}
_PART = re.compile(r"\A\[part \d+/\d+\] ")


def read(server: Server, banks: Sequence[str], done: Container[str]) -> Iterator[Item]:
    for workspace in banks or _workspaces(server):
        if workspace not in done:
            yield from _Workspace(server, workspace).read(done)
            yield Done(part=workspace)


def _workspaces(server: Server) -> Sequence[str]:
    try:
        return _ids(_items(server, "/v3/workspaces/list"))
    except Declined as error:
        if error.status not in (401, 403) or not server.config.key:
            raise
        if not server.config.banks:
            raise Declined(f"{error} If the key is for one workspace, name that with --bank.") from None
        return server.config.banks


def _items(server: Server, path: str, **query: str) -> Iterator[Object]:
    seen: set[str] = set()
    for page in counting(1):
        reply = server.post(path, **query, page=page, size=_PAGE)
        # What is written meanwhile moves the rest on, and so onto the next page again.
        new = [each for each in objects(listed(reply, "items", path)) if text(each.get("id")) not in seen]
        seen.update(text(each.get("id")) for each in new)
        yield from new
        if not reply["items"] or (page >= fields.count(reply["pages"]) if "pages" in reply else not new):
            return


def _ids(items: Iterator[Object]) -> list[str]:
    return [name for each in items if (name := fields.name(each.get("id")))]


class _Workspace:
    def __init__(self, server: Server, name: str) -> None:
        self._server, self._name, self._path = server, name, f"/v3/workspaces/{segment(name)}"
        self._peers = _ids(_items(server, f"{self._path}/peers/list"))
        named = {peer for peer in self._peers if role_of(peer, {}) == "assistant"}
        self._assistants = {*server.config.assistants, *named} - set(server.config.users)
        people = set(self._peers) - {*self._assistants, SHARED_PEER}
        # A workspace can hold many people, and only the user speaks for the user.
        self._users = {"user", *server.config.users, *(people if len(people) == 1 else ())}

    def read(self, done: Container[str]) -> Iterator[Item]:
        yield Bank(name=self._name)
        for session in _ids(_items(self._server, f"{self._path}/sessions/list")):
            if (part := f"{self._name}/{session}") not in done:
                try:
                    yield from self._session(session)
                    yield Done(part=part)
                except Declined as error:
                    yield error.note("conversation", session)
        views = {(peer, peer) for peer in self._peers}
        # Oldest first, so that a conclusion comes after those that it was drawn from.
        for each in _items(self._server, f"{self._path}/conclusions/list", reverse="true"):
            observer, observed = (fields.name(each.get(side)) or SHARED_PEER for side in ("observer_id", "observed_id"))
            views.add((observer, observed))
            yield self._conclusion(each, observer, observed)
        views |= {(peer, user) for peer in self._assistants for user in self._users}
        known = set(self._peers)
        for observer, observed in sorted(view for view in views if known.issuperset(view)):
            if (part := f"{self._name}/{observer}/{observed}") not in done:
                try:
                    yield from self._card(observer, observed)
                    yield Done(part=part)
                except Declined as error:
                    yield error.note("card", f"{observer}/{observed}")

    def _session(self, session: str) -> Iterator[Item]:
        path = f"{self._path}/sessions/{segment(session)}"
        said = list(self._messages(_items(self._server, f"{path}/messages/list")))
        source = _conversation(session)
        if not said:
            return
        yield Conversation(key=session, agent="honcho", original=source.original, messages=said)
        summaries = self._server.get_if_there(f"{path}/summaries")
        for length in ("short", "long"):
            if summary := text((found := mapping(summaries.get(f"{length}_summary"))).get("content")):
                yield Document(
                    key=f"{self._name}/{session}/{length}",
                    title=f"{length.title()} summary of {session}",
                    text=summary,
                    time=millis(found.get("created_at")),
                    evidence=[source],
                )

    def _messages(self, items: Iterator[Object]) -> Iterator[Message]:
        """The plugin cuts a long message into parts that share the host's id."""

        def whole(item: Object) -> tuple[str | None, str | None]:
            original = fields.name(mapping(item.get("metadata")).get("dsh_message_id"))
            return original, None if original else fields.name(item.get("id"))

        for (original, own), group in groupby(items, whole):
            first, *rest = group
            parts = [text(each.get("content")) for each in (first, *rest)]
            if key := original or own:
                yield Message(
                    key=key,
                    original=original,
                    role=self._role(first),
                    speaker=fields.name(first.get("peer_id")),
                    text="\n".join(_PART.sub("", part) for part in dict.fromkeys(parts)) if rest else parts[0],
                    time=millis(first.get("created_at")),
                )

    def _role(self, message: Object) -> Literal["user", "assistant", "other"]:
        peer, metadata = text(message.get("peer_id")), mapping(message.get("metadata"))
        if metadata.get("role") == "assistant" or peer in self._assistants:
            return "assistant"
        return "user" if peer in self._users or metadata.get("source") == "dsh" else "other"

    def _conclusion(self, item: Object, observer: str, observed: str) -> Item:
        if not (key := fields.name(item.get("id"))):
            return Note(kind="fact", key="?", reason="it has no id")
        session, basis = fields.name(item.get("session_id")), _BASES.get(text(item.get("level")))
        premises = [Evidence(kind="fact", key=id_) for id_ in map(fields.name, texts(item.get("source_ids"))) if id_]
        return Fact(
            key=key,
            text=text(item.get("content")),
            time=millis(item.get("created_at")),
            type="observation" if basis else "world",
            basis=basis,
            evidence=[*([_conversation(session)] if session else []), *premises],
            **_perspective(observer, observed),
        )

    def _card(self, observer: str, observed: str) -> Iterator[Item]:
        reply = self._server.get_if_there(f"{self._path}/peers/{segment(observer)}/card", target=observed)
        for line in texts(reply.get("peer_card")):
            key = fields.name(f"{self._name}/{observer}/{observed}/{fields.digest(line)}") or ""
            yield Fact(key=key, text=line, importance=_CARD_IMPORTANCE, **_perspective(observer, observed))


def _perspective(observer: str, observed: str) -> dict[str, Any]:
    return {"observer": observer_of(observer, observed), "about": about_of(observed)}


def _conversation(session: str) -> Evidence:
    original = session.removeprefix("dsh-")
    return Evidence(kind="conversation", key=session, original=original if original not in ("", session) else None)
