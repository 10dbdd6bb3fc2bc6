"""One bank's or workspace's memory, as the endpoints reach it: through operations alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from remora.archive.operations import IngestReply
from remora.asking.answers import Answer
from remora.asking.lookup_operations import LookUpReply, Result
from remora.errors import Refused, RemoraError, Unavailable
from remora.interfaces.http.running import watched
from remora.operation import OPERATIONS, Call, Reply
from remora.pages.reading_operations import LayersReply
from remora.pages.views import PageView
from remora.projects.banks import bank_workspace
from remora.store.lock import Locked

Replied = TypeVar("Replied", bound=Reply)
Item = TypeVar("Item")
Done = TypeVar("Done")


@dataclass(frozen=True)
class Memory:
    call: Call
    bank: str
    client: str

    @property
    def workspace(self) -> str:
        return bank_workspace(self.bank)

    def run(self, name: str, reply: type[Replied], /, **fields: Any) -> Replied:
        """As an agent, whichever token it holds: a model is behind what these clients store and ask."""
        if self.call.locked and not OPERATIONS[name].while_locked:
            raise Locked("The memory is locked. `remora unlock` opens it.")
        return self._run(replace(self.call, by_agent=True), name, reply, fields)

    def manage(self, name: str, reply: type[Replied], /, **fields: Any) -> Replied:
        """With the token's own rights, for what only a person may do."""
        return self._run(self.call, name, reply, fields)

    def _run(self, call: Call, name: str, reply: type[Replied], fields: dict[str, Any]) -> Replied:
        operation = OPERATIONS[name]
        where = {"workspace": self.workspace} if "workspace" in operation.request.model_fields else {}
        # The client is told of a refusal, so the status need not report it as it does a host's.
        with watched(operation, replace(call, by_agent=False)):
            replied = operation.run(call, where | fields)
        if not isinstance(replied, reply):
            # A write that waits for the team's server has no result yet, which these protocols cannot say.
            raise Unavailable(replied.render())
        return replied

    def open(self) -> None:
        """Begins the project, if there is none."""
        self.run("switch", Reply)

    def ingest(self, session: str, messages: Sequence[dict[str, Any]], agent: str | None = None) -> None:
        if self.run("ingest", IngestReply, session=session, messages=messages, agent=agent or self.client).capture_off:
            raise Refused("The user has switched memory capture off here.", code="switched_off")

    def look_up(self, query: str, limit: int, **fields: Any) -> list[Result]:
        return self.run("look_up", LookUpReply, **{"agent": self.client, **fields}, query=query, limit=limit).results

    def ask(self, query: str, **fields: Any) -> Answer:
        return self.run("ask", Answer, **{"agent": self.client, **fields}, query=query)

    def page(self, name: str, **fields: Any) -> list[PageView]:
        return self.run("page_layers", LayersReply, **{"agent": self.client, **fields}, page=name).layers


def text_of(answer: Answer) -> str:
    """Without a model, the evidence is all there is to give."""
    return answer.render() if answer.outcome == "evidence" else answer.answer


def passage_of(result: Result) -> str:
    """Without a document's heading, and with a warning that the client has no field for."""
    text = result.hit.text.removeprefix(f"{result.holder.title}\n\n") if result.holder else result.hit.text
    return text if result.hit.status == "current" else f"(No longer true.) {text}"


def each_of(field: str, items: Iterable[Item], store: Callable[[Item], Done]) -> list[Done]:
    """One refused item must not cost the rest. The error says which they were."""
    done, refused = [], {}
    for number, item in enumerate(items):
        try:
            done.append(store(item))
        except RemoraError as error:
            if error.status >= 500 or error.code in ("locked", "switched_off", "forbidden"):
                raise
            refused[number] = error
    if refused:
        first = next(iter(refused.values()))
        causes = "; ".join(f"{field}.{number}: {error}" for number, error in list(refused.items())[:5])
        outcome = f" Refused: {', '.join(map(str, refused))}. The other {len(done)} were stored." if done else ""
        raise RemoraError(causes + outcome, code=first.code, status=first.status)
    return done
