"""Knowledge pages and mental models, which are the same pages under the same ids."""

from typing import Literal, get_args

from pydantic import Field

from remora.errors import Invalid, NotFound
from remora.facts.fact import FactKind
from remora.interfaces.protocols.endpoints import Asked, Endpoints, Json, unsupported
from remora.interfaces.protocols.hindsight.receipts import receipts
from remora.interfaces.protocols.hindsight.requests import BANK, Budget, ById, Paged, Tagged
from remora.interfaces.protocols.memory import Memory, passage_of
from remora.operation import Name, Reply
from remora.pages.content_operations import ChangeReply
from remora.pages.operations import Listed, PagesReply, SettingsReply
from remora.pages.page import CONSOLIDATION, MANUAL

_MOST_TOKENS, _FEWEST_TOKENS = 4000, 100
_LINES_A_PAGE = 5
_FOLDER = "initiatives"
# Hindsight's extractor puts these on facts. Remora's does not, so a page that kept to them would stay empty.
_ROUTING_TAG = "knowledge:"

endpoint = Endpoints(BANK)


class Trigger(Asked):
    refresh_cron: Name | None = None
    refresh_after_consolidation: bool | None = None
    min_refresh_interval_seconds: int | None = Field(None, ge=0)
    mode: Literal["delta", "full"] | None = None
    budget: Budget | None = None
    fact_types: list[FactKind] | None = None
    tags_match: Literal["all", "all_strict"] = "all"

    def settings(self) -> Json:
        if self.refresh_cron and self.refresh_after_consolidation:
            raise Invalid("trigger: refresh_cron and refresh_after_consolidation exclude each other.")
        after, seconds, kinds = self.refresh_after_consolidation, self.min_refresh_interval_seconds, self.fact_types
        return {
            "trigger": self.refresh_cron or (None if after is None else CONSOLIDATION if after else MANUAL),
            "interval": None if seconds is None else -(-seconds // 60),
            "update": self.mode,
            "depth": self.budget,
            "kinds": [] if set(kinds or ()) == set(get_args(FactKind)) else kinds,
        }


class PageFields(Asked):
    name: Name | None = None
    source_query: str | None = None
    tags: list[Name] | None = None
    max_tokens: int | None = Field(None, ge=_FEWEST_TOKENS)
    trigger: Trigger | None = None
    parent_id: Literal["initiatives"] | None = None

    def settings(self) -> Json:
        return {
            "name": self.name,
            "question": self.source_query,
            "tags": self.tags and [tag for tag in self.tags if not tag.startswith(_ROUTING_TAG)],
            "size": self.max_tokens and min(self.max_tokens, _MOST_TOKENS),
        } | (self.trigger.settings() if self.trigger else {})


def _pages(memory: Memory) -> list[Listed]:
    listed = memory.run("list_pages", PagesReply, all=True, agent=memory.client).pages
    return [page for page in listed if page.kind == "knowledge" and page.state != "off"]


def _page(memory: Memory, id_: str) -> Listed:
    for page in _pages(memory):
        if page.id == id_:
            return page
    raise NotFound(f"There is no page {id_!r}.")


def _content(memory: Memory, page: Listed) -> str:
    return "".join(view.text for view in memory.page(page.id))


def _trigger(page: Listed) -> Json:
    own = page.settings
    return {
        "refresh_cron": None if own.trigger in (MANUAL, CONSOLIDATION) else own.trigger,
        "refresh_after_consolidation": own.trigger == CONSOLIDATION,
        "min_refresh_interval_seconds": own.interval * 60,
        "mode": own.update,
        "budget": own.depth,
        "fact_types": [kind for kind in get_args(FactKind) if kind in own.kinds or not own.kinds],
        "tags_match": "all",
    }


def _node(page: Listed) -> Json:
    named = {"id": page.id, "mental_model_id": page.id, "kind": "page", "name": page.name, "description": page.question}
    return named | {"tags": page.settings.tags, "timestamp": page.updated_at, "trigger": _trigger(page), "children": []}


def _model(memory: Memory, page: Listed, *, content: bool = True) -> Json:
    return {
        "id": page.id,
        "bank_id": memory.bank,
        "name": page.name,
        "source_query": page.question,
        "content": _content(memory, page) if content else None,
        "tags": page.settings.tags,
        "max_tokens": page.settings.size,
        "trigger": _trigger(page),
        "last_refreshed_at": page.updated_at,
        "is_knowledge_page": True,
    }


@endpoint("GET /knowledge-base/tree")
def tree(memory: Memory, request: Asked) -> Json:
    return {"roots": [_node(page) for page in _pages(memory)]}


@endpoint("GET /knowledge-base/pages/{id}")
def read_page(memory: Memory, request: ById) -> Json:
    page = _page(memory, request.id)
    body = _content(memory, page)
    return _node(page) | {"type": "knowledge-page", "body": body, "markdown": f"# {page.name}\n\n{body}"}


class PageSearch(Asked):
    q: str = Field(min_length=1)
    limit: int = Field(10, ge=1, le=100)


@endpoint("GET /knowledge-base/search")
def search_pages(memory: Memory, request: PageSearch) -> Json:
    best: dict[str, Json] = {}
    for each in memory.look_up(request.q, request.limit * _LINES_A_PAGE, kinds=["page"]):
        if page := each.holder:
            hit = {"id": page.id, "name": page.title, "snippet": passage_of(each), "score": each.hit.score}
            best.setdefault(page.id, hit)
    results = list(best.values())[: request.limit]
    return {"results": results, "total": len(results)}


class NewPage(PageFields):
    name: Name
    source_query: str


@endpoint("POST /knowledge-base/pages", 201)
@endpoint("POST /mental-models")
def add_page(memory: Memory, request: NewPage) -> Json:
    page = memory.run("add_page", SettingsReply, **request.settings()).page
    assert page
    operation = receipts(memory).issue(memory, "refresh_mental_model")
    return {"page_id": page.id, "mental_model_id": page.id, "operation_id": operation}


class NewFolder(Asked):
    name: Name


@endpoint("POST /knowledge-base/folders", 201)
def add_folder(memory: Memory, request: NewFolder) -> Json:
    """The engine files initiatives in a folder. Here every added page is linked from the page of initiatives."""
    if request.name.casefold() != _FOLDER:
        raise unsupported("folders other than Initiatives")
    return {"id": _FOLDER, "kind": "folder", "name": request.name, "children": []}


class PageChange(PageFields, ById):
    pass


def _changed(memory: Memory, request: PageChange) -> Listed:
    page = memory.manage("set_page", SettingsReply, page=_page(memory, request.id).id, **request.settings()).page
    assert page
    return page


@endpoint("PATCH /knowledge-base/nodes/{id}")
def change_node(memory: Memory, request: PageChange) -> Json:
    return _node(_changed(memory, request))


@endpoint("PATCH /mental-models/{id}")
def change_model(memory: Memory, request: PageChange) -> Json:
    return _model(memory, _changed(memory, request))


class Detailed(Asked):
    detail: Literal["metadata", "content", "full"] = "full"


class Models(Paged, Tagged, Detailed):
    pass


@endpoint("GET /mental-models")
def list_models(memory: Memory, request: Models) -> Json:
    chosen = [page for page in _pages(memory) if request.admits(page.settings.tags)]
    shown = chosen[request.offset : request.offset + request.limit]
    return request.reply([_model(memory, page, content=request.detail != "metadata") for page in shown], len(chosen))


class OneModel(ById, Detailed):
    pass


@endpoint("GET /mental-models/{id}")
def read_model(memory: Memory, request: OneModel) -> Json:
    return _model(memory, _page(memory, request.id), content=request.detail != "metadata")


@endpoint("DELETE /mental-models/{id}")
@endpoint("DELETE /knowledge-base/nodes/{id}")
def delete_page(memory: Memory, request: ById) -> Json:
    memory.manage("delete_page", Reply, page=_page(memory, request.id).id)
    return {"status": "deleted"}


class Refresh(ById):
    mode: Literal["delta", "full"] = "delta"


@endpoint("POST /mental-models/{id}/refresh")
def refresh(memory: Memory, request: Refresh) -> Json:
    memory.manage("refresh_page", Reply, page=_page(memory, request.id).id, full=request.mode == "full")
    return {"operation_id": receipts(memory).issue(memory, "refresh_mental_model"), "status": "completed"}


@endpoint("POST /mental-models/{id}/dry-run-refresh")
def preview(memory: Memory, request: ById) -> Json:
    page = _page(memory, request.id)
    change = memory.manage("preview_page", ChangeReply, page=page.id)
    texts = {"current_content": _content(memory, page), "preview_content": change.page.text, "diff": change.diff}
    return {"mental_model_id": page.id, "name": page.name, "would_persist": bool(change.diff), **texts}


@endpoint("POST /mental-models/{id}/clear")
def clear(memory: Memory, request: ById) -> Json:
    memory.manage("clear_page", Reply, page=_page(memory, request.id).id)
    return _model(memory, _page(memory, request.id))
