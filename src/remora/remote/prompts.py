"""What is put in front of the model. The turn never waits for a server that is known to be away."""

from collections import OrderedDict
from threading import Lock
from typing import Any

from remora import clock
from remora.app import App
from remora.operation import Reply
from remora.projects.access import is_on
from remora.recall.notes import notes_for
from remora.recall.operations import Injection
from remora.recall.prompts import searchable
from remora.remote.away import Away
from remora.remote.relaying import Relay
from remora.remote.repository import notice
from remora.screening.trivia import is_trivial

_CONVERSATIONS = 200
_LEAST_MILLIS = 200


class Recent:
    """Each conversation's last brief and last prompt, in memory only."""

    def __init__(self, _: App) -> None:
        self._values: OrderedDict[tuple[Any, ...], Any] = OrderedDict()
        self._lock = Lock()

    def swap(self, relay: Relay, value: Any = None) -> Any:
        """What it was. None leaves it so."""
        key = (relay.account.login.account, relay.operation.name, relay.project, relay.request.session)
        with self._lock:
            before = self._values.pop(key, None)
            self._values[key] = before if value is None else value
            if len(self._values) > 2 * _CONVERSATIONS:
                self._values.popitem(last=False)
        return before

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


def _seconds(relay: Relay, asked: int | None = None) -> float:
    return max(asked or relay.app.settings.recall_deadline_ms, _LEAST_MILLIS) / clock.SECOND


def _is_on(relay: Relay) -> bool:
    return is_on(relay.app, "recall", relay.project, relay.request.session)


def recall(relay: Relay) -> Reply:
    request, settings = relay.request, relay.app.settings
    if not _is_on(relay):
        return Injection(text="")
    prompt = searchable(request.query, settings)
    # A hook takes the message before from the archive, which is not on this machine.
    before = relay.app.part(Recent).swap(relay, prompt)
    if is_trivial(prompt):
        return Injection(text="")
    previous = searchable(request.previous, settings) or before or ""
    try:
        reply: Reply = relay.read(_seconds(relay, request.deadline_ms), query=prompt, previous=previous)
    except Away:
        return Injection(text="")
    return reply


def brief(relay: Relay) -> Reply:
    app, request, recent = relay.app, relay.request, relay.app.part(Recent)
    if not _is_on(relay):
        return Injection(text="")
    try:
        theirs = relay.read(_seconds(relay))
    except Away:
        if not (relay.call.by_agent or request.session):
            raise
        # The rules stay in force, and the host has nothing new to send.
        theirs = recent.swap(relay) or Injection(text="")
    else:
        if request.session and recent.swap(relay, theirs) is None:
            notice(app, request.workspace)
    notes = notes_for(app, request.workspace, request.agent)
    return Injection(text="\n".join(filter(None, (notes, theirs.text))), ids=theirs.ids)


def first_answer(relay: Relay) -> Reply:
    settings, nothing = relay.app.settings, {"text": "", "waiting": False}
    try:
        wanted = settings.answer_first_prompt and _is_on(relay)
        reply: Reply = relay.read(_seconds(relay)) if wanted else relay.reply(nothing)
    except Away:
        reply = relay.reply(nothing)
    return reply
