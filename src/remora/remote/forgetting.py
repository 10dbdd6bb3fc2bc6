"""Forgetting and purging reach what is still on this machine, then follow the waiting writes to the server."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from remora.archive.messages import message_id
from remora.errors import Invalid, NotFound, RemoraError
from remora.operation import Reply
from remora.projects.exclusions import WHOLE_PROJECT, exclude
from remora.projects.scopes import USER_WIDE
from remora.remote.away import Away
from remora.remote.outbox import REJECTED, WAITING, Entry
from remora.remote.prompts import Recent
from remora.remote.relaying import Relay, Waiting, all_known_here
from remora.safekeeping.forget_operations import ForgetReply
from remora.store.ids import derived_id


def forget(relay: Relay) -> Reply:
    request, project = relay.request, relay.project
    if request.project and request.project != USER_WIDE:
        with suppress(Away):
            project = relay.held_project()
    relay.app.part(Recent).clear()

    def withdrawn(entry: Entry) -> Entry | None:
        # An agent can take back only what it asked for itself.
        own = not relay.call.by_agent or (entry.by_agent and entry.project == project)
        return None if entry.id == request.id and own else entry

    if request.id.startswith("w-") and _revise(relay, withdrawn, WAITING, REJECTED):
        return ForgetReply(id=request.id, removed=1, purged=True)
    removed = 0
    if not relay.call.by_agent:
        # What is only forgotten can be brought back, so the server gets it, and then the order to hide it.
        states = (WAITING, REJECTED) if request.purge else (REJECTED,)
        removed = _revise(
            relay, lambda entry: _without(entry, request.id) if _in(relay, project, entry) else entry, *states
        )
        removed += sum(_forget_here(relay, *each) for each in _copies_here(relay, project))
    if request.purge and project and removed:
        _mark(relay, project, request.id)
    data = relay.write("forget", relay.body(), optional=removed > 0)
    if request.purge and project and not removed:
        _mark(relay, project, request.id)
    reply: Reply = relay.reply(data) if data else ForgetReply(id=request.id, removed=removed, purged=request.purge)
    if isinstance(reply, Waiting):
        reply.cause += " The server has it until then."
    return reply


def unforget(relay: Relay) -> Reply:
    for project, id_ in _copies_here(relay, relay.project):
        with suppress(NotFound):
            relay.operation.handler(relay.call, relay.request.model_copy(update={"project": project, "id": id_}))
    reply: Reply = relay.reply(relay.write("unforget", relay.body()))
    return reply


def _revise(relay: Relay, change: Callable[[Entry], Entry | None], *states: str) -> int:
    # An entry that is on its way could otherwise arrive after the purge.
    with relay.account.sending:
        return relay.account.outbox.revise(change, *states)


def _mark(relay: Relay, project: str, ref: str) -> None:
    """So that reading the archive again does not send it again."""
    with relay.app.db.write() as connection:
        exclude(connection, project, [ref])


def _copies_here(relay: Relay, project: str | None) -> list[tuple[str, str]]:
    """In the memory from before the login, where a conversation or a document has the same id."""
    id_, account = relay.request.id, relay.account
    clones = [project, *all_known_here(account, account.links.there(project))] if project else []
    return list(dict.fromkeys([*((each, id_) for each in clones), *account.links.originals(id_)]))


def _forget_here(relay: Relay, project: str, id_: str) -> int:
    with suppress(NotFound):
        reply = relay.operation.handler(relay.call, relay.request.model_copy(update={"project": project, "id": id_}))
        assert isinstance(reply, ForgetReply)
        return reply.removed
    return 0


def _in(relay: Relay, project: str | None, entry: Entry) -> bool:
    there = relay.account.links.there
    return there(entry.project) == there(project) if entry.project and project else entry.project == project


def _without(entry: Entry, id_: str) -> Entry | None:
    body, session = entry.body, entry.body.get("session", "")
    if entry.operation not in ("keep_transcript", "keep_attachment_text"):
        return entry
    if id_ in (session, body.get("id"), body.get("carrier")):
        return None
    if entry.operation == "keep_attachment_text":
        return entry
    said = [each for each in body["messages"] if message_id(session, each["key"]) != id_]
    files = [
        each
        for each in body["attachments"]
        if id_ not in (message_id(session, each["key"]), derived_id("a", session, each["key"], each["digest"]))
    ]
    if (said, files) == (body["messages"], body["attachments"]):
        return entry
    return replace(entry, body=body | {"messages": said, "attachments": files, "title": None})


def purge_project(relay: Relay) -> Reply:
    """It does not wait: the server says whether this person may."""
    if not relay.request.confirm:
        raise Invalid(f"This removes all memory of {relay.request.project} for good. Add --confirm to go ahead.")
    project = relay.held_project()
    removed = _revise(relay, lambda entry: None if _in(relay, project, entry) else entry, WAITING, REJECTED)
    relay.app.part(Recent).clear()
    try:
        reply: Reply = relay.read()
    except RemoraError as error:
        if error.code != "not_found":
            raise
        reply = ForgetReply(id=relay.account.links.there(project), removed=removed, purged=True)
    with suppress(NotFound):
        relay.operation.handler(relay.call, relay.request.model_copy(update={"project": project}))
    _mark(relay, project, WHOLE_PROJECT)
    return reply
