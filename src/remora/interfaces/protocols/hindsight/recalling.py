"""Recall and reflect."""

from pydantic import Field

from remora.asking.lookup_operations import Result
from remora.facts.fact import FactKind
from remora.interfaces.protocols.endpoints import Endpoints, Json, unsupported
from remora.interfaces.protocols.hindsight.requests import BANK, Budget, Tagged
from remora.interfaces.protocols.memory import Memory, passage_of, text_of
from remora.llm import estimate_tokens
from remora.operation import Name

_RESULTS = {"low": 10, "mid": 20, "high": 50}
# The coding-agent engine waits 20 seconds at the low budget, and 330 at the high one.
_EFFORTS = {"low": ("quick", 18), "mid": ("normal", 120), "high": ("deep", 300)}
_ANSWER_TOKENS = 4096

endpoint = Endpoints(BANK)


class Asking(Tagged):
    query: str = Field(pattern=r"\S")
    include: dict[str, Json | None] = Field({})

    def included(self, *supported: str) -> set[str]:
        parts = {name for name, options in self.include.items() if options is not None}
        if others := parts - set(supported):
            raise unsupported(f"include.{min(others)[:100]}")
        return parts


class Recall(Asking):
    types: list[FactKind] = Field([])
    budget: Budget = "mid"
    max_tokens: int = Field(4096, ge=0)
    query_timestamp: Name | None = None


@endpoint("POST /memories/recall")
def recall(memory: Memory, request: Recall) -> Json:
    request.included()
    # What was retained counts as facts of the world, since it is kept as it came.
    verbatim = ["message", "document", "commit"] if not request.types or "world" in request.types else []
    kinds = {"kinds": ["fact", *verbatim], "fact_kinds": request.types}
    found = memory.look_up(
        request.query, _RESULTS[request.budget], now=request.query_timestamp, **kinds, **request.tag_filter
    )
    results, room = [], request.max_tokens
    for result in map(_result, found):
        if (tokens := estimate_tokens(result["text"])) <= room:
            results.append(result)
            room -= tokens
    return {"results": results}


def _result(result: Result) -> Json:
    hit, fact, document = result.hit, result.fact, result.holder
    return {
        "id": hit.id,
        "text": passage_of(result),
        "type": fact.kind if fact else "world",
        "mentioned_at": hit.time,
        "occurred_start": fact.valid_from if fact else None,
        "document_id": document.title if document else hit.session,
        "tags": fact.tags if fact else document.tags if document else [],
    }


class Reflect(Asking):
    budget: Budget = "low"
    context: str = ""
    max_tokens: int = _ANSWER_TOKENS


@endpoint("POST /reflect")
def reflect(memory: Memory, request: Reflect) -> Json:
    with_facts, (depth, seconds) = request.included("facts"), _EFFORTS[request.budget]
    question = f"{request.query}\n{request.context}".strip()
    answer = memory.ask(question, depth=depth, seconds=seconds, **request.tag_filter)
    text = text_of(answer)
    if (tokens := estimate_tokens(text)) > request.max_tokens:
        text = text[: len(text) * max(request.max_tokens, 0) // tokens]
    cited = [{"id": hit.id, "text": hit.text, "mentioned_at": hit.time} for hit in answer.evidence]
    return {"text": text, "based_on": {"memories": cited} if with_facts else None}
