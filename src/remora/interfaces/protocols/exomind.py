"""ExoMind. It has no banks, so all of it is the project `exomind`."""

from pydantic import Field

from remora.asking.lookup_operations import Result
from remora.graph.views import DEEPEST, EntityReply, Link
from remora.interfaces.protocols.endpoints import Api, Asked, Endpoints, Json, unsupported
from remora.interfaces.protocols.memory import Memory, passage_of, text_of
from remora.operation import Name, Reply
from remora.screening.blocks import one_line
from remora.search.snippets import snippet
from remora.store.ids import derived_id

_SNIPPET_CHARS = 200
_TITLE_CHARS = 200
_ANSWER_SECONDS = 170

endpoint = Endpoints()


class Search(Asked):
    q: str = Field(min_length=1)
    limit: int = Field(10, ge=1, le=100)
    hybrid: bool = False
    """Remora searches by meaning too whenever it can."""
    rerank: bool = False


@endpoint("GET /search")
def search(memory: Memory, request: Search) -> Json:
    if request.rerank:
        raise unsupported("reranking by a model", "Search again without rerank.")
    return {"query": request.q, "results": [_hit(each, request.q) for each in memory.look_up(request.q, request.limit)]}


def _hit(result: Result, query: str) -> Json:
    hit = result.hit
    return {
        "title": result.holder.title if result.holder else f"{hit.kind} {hit.time.date()}",
        "path": hit.id,
        "snippet": snippet(passage_of(result), query, _SNIPPET_CHARS),
        "score": hit.score,
        "legs": [],
    }


class Named(Asked):
    name: Name


@endpoint("GET /entities/{name:path}")
def entity(memory: Memory, request: Named) -> Json:
    found = memory.run("entity", EntityReply, name=request.name, agent=memory.client)
    relationships = [
        {"type": link.type, "entity": name, "confidence": 1.0 if link.stated else 0.5}
        for name, link in _neighbours(found)
    ]
    return found.entity.model_dump(exclude={"id"}) | {
        "description": found.entity.description or "\n".join(one_line(each.text) for each in found.mentions),
        "connections": len(relationships),
        "relationships": relationships,
    }


class Around(Named):
    depth: int = Field(1, ge=1, le=DEEPEST)


@endpoint("GET /relations/{name:path}")
def relations(memory: Memory, request: Around) -> Json:
    found = memory.run("entity", EntityReply, name=request.name, depth=request.depth, agent=memory.client)
    related = [{"name": name, "relation": link.type, "hops": link.depth} for name, link in _neighbours(found)]
    return {"name": found.entity.name, "relations": related}


def _neighbours(found: EntityReply) -> list[tuple[str, Link]]:
    """Each link with its far end."""
    hops, ends = {found.entity.name: 0}, []
    for link in sorted(found.links, key=lambda each: each.depth):
        far = link.source if hops.get(link.target, link.depth) < link.depth else link.target
        hops.setdefault(far, link.depth)
        ends.append((far, link))
    return ends


class Question(Asked):
    question: str
    tags: list[Name] = Field([])


@endpoint("POST /query")
def query(memory: Memory, request: Question) -> Json:
    answer = memory.ask(request.question, tags=request.tags, tag_match="any", seconds=_ANSWER_SECONDS)
    pages = [hit.id for hit in answer.evidence if answer.outcome != "unknown"]
    return {"answer": text_of(answer), "pages": pages, "pages_used": len(pages), "model": "remora"}


class Ingest(Asked):
    content: str
    title: str = ""
    tags: list[Name] = Field([])
    client_key: Name | None = None


@endpoint("POST /ingest/async")
def ingest(memory: Memory, request: Ingest) -> Json:
    # ExoMind's titles repeat, and here the same title would replace. A client may also have cut one inside an emoji.
    title = request.title.encode(errors="ignore").decode()
    title = f"{title if len(title) <= _TITLE_CHARS else ''} ({derived_id('note', request.content)})".strip()
    memory.run("store", Reply, text=request.content, title=title, tags=request.tags, idempotency_key=request.client_key)
    # JavaScript holds a number of 12 hexadecimal digits exactly.
    return {"job_id": int(derived_id("job", request.client_key or title)[-12:], 16) + 1}


API = Api("ExoMind", endpoint)
