"""Conclusions: facts in one observer's view of one peer."""

from pydantic import Field

from remora import clock
from remora.facts.fact import SHARED
from remora.facts.operations import FactsReply
from remora.facts.views import FactView
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json, unsupported
from remora.interfaces.protocols.honcho.paging import WORKSPACE, Paged
from remora.interfaces.protocols.memory import Memory, each_of
from remora.operation import Name, Reply
from remora.sources.conventions import about_of, observer_of, peer_of

_LEVELS = {None: "explicit", "deduction": "deductive", "pattern": "inductive", "contradiction": "contradiction"}

endpoint = Endpoints(WORKSPACE)


class Pair(Asked):
    observer_id: Name | None = None
    observed_id: Name | None = None
    session_id: Name | None = None

    def narrowing(self) -> Json:
        if self.observer_id and not self.observed_id:
            raise unsupported("the filter observer_id without observed_id")
        about = None if self.observed_id is None else about_of(self.observed_id) or ""
        observer = observer_of(self.observer_id, str(self.observed_id)) if self.observer_id else None
        return {
            "observers": [observer] if observer else [],
            "agent": observer,
            "about": about,
            "said_in": self.session_id,
        }

    def conclusion(self, fact: FactView) -> Json:
        """The shared view has several names in Honcho, so it goes by the one that was asked for."""
        return {
            "id": fact.id,
            "content": fact.text,
            "observer_id": self.observer_id or peer_of(fact.observer),
            "observed_id": self.observed_id or peer_of(fact.about),
            "session_id": fact.session,
            "level": _LEVELS[fact.basis],
            "created_at": fact.time,
        }


class WholePair(Pair):
    observer_id: Name
    observed_id: Name


class NewConclusion(WholePair):
    content: str


class NewConclusions(Asked):
    conclusions: list[NewConclusion] = Field(min_length=1, max_length=100)


@endpoint("POST /conclusions", 201)
def add_conclusions(memory: Memory, request: NewConclusions) -> list[Json]:
    def add(new: NewConclusion) -> Json:
        observer = observer_of(new.observer_id, new.observed_id)
        view = {"agent": observer, "own_view": observer != SHARED, "about": about_of(new.observed_id)}
        stored = dict(memory.run("store", Reply, text=new.content, session=new.session_id, **view))
        if fact := stored.get("fact"):
            return new.conclusion(fact)
        # It waits on this machine for the team's server.
        return dict(new) | {"id": stored["id"], "created_at": clock.to_datetime(clock.now())}

    return each_of("conclusions", request.conclusions, add)


class ConclusionList(Paged):
    filters: Pair = Pair.model_construct()


@endpoint("POST /conclusions/list")
def list_conclusions(memory: Memory, request: ConclusionList) -> Json:
    pair = request.filters
    found = memory.run("list_facts", FactsReply, oldest_first=request.reverse, **pair.narrowing(), **request.window)
    return request.reply([pair.conclusion(fact) for fact in found.facts], found.total)


class ConclusionQuery(Asked):
    query: str
    top_k: int = Field(10, ge=1, le=100)
    filters: WholePair


@endpoint("POST /conclusions/query")
def query_conclusions(memory: Memory, request: ConclusionQuery) -> list[Json]:
    found = memory.look_up(request.query, request.top_k, kinds=["fact"], **request.filters.narrowing())
    return [request.filters.conclusion(each.fact) for each in found if each.fact]


class OneConclusion(Asked):
    id: str = Field(pattern="^f-[0-9a-f]{14}$")


@endpoint("DELETE /conclusions/{id}", 204)
def delete_conclusion(memory: Memory, request: OneConclusion) -> None:
    memory.run("forget", Reply, id=request.id)
