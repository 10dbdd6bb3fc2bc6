"""One way in for what is told to memory: a fact, or with a title or a path, a document."""

from pydantic import Field

from remora.documents.intake import submit
from remora.documents.views import JobView
from remora.errors import Invalid
from remora.facts.store_request import FactRequest, FactStored, store_fact
from remora.operation import Call, InProject, LocalPath, Name, Tool, operation
from remora.search.moments import now_for, read_millis

_FOR_DOCUMENTS = {"text", "title", "path", "tags", "idempotency_key", "append", "valid_from", "quote"}


class StoreRequest(FactRequest):
    title: Name | None = Field(None, description="Makes it a document. Same title replaces.")
    path: LocalPath | None = Field(None, description="A text or PDF file.")
    idempotency_key: Name | None = Field(None, description="For a document: a retry with the same key does nothing.")
    append: bool = Field(False, description="For a document: add the text at its end.")


class StoreReply(FactStored):
    job: JobView | None = Field(None, description="For a document, in place of `fact`.")

    def render(self) -> str:
        return self.job.render() if self.job else super().render()


@operation(
    command="store",
    arguments=("text",),
    tool=Tool(
        "remora_store",
        "Remember a lasting fact, decision or preference. Replacing what the user said, or scope user, needs quote.",
        (
            *("text", "quote", "subject", "valid_from", "valid_to", "supersedes", "correction", "scope", "topics"),
            *("page", "title", "path", "tags"),
        ),
        unlisted=("about", "own_view", "idempotency_key", "append"),
    ),
    people="read",
)
def store(call: Call, request: StoreRequest) -> StoreReply:
    """Store a fact, a new version of one, or a document."""
    if request.title is None and request.path is None:
        if request.idempotency_key:
            raise Invalid("idempotency_key goes with a document. The same fact is never stored twice.")
        if request.append:
            raise Invalid("append goes with a document.")
        return StoreReply(**dict(store_fact(call, request)))
    check_for_document(request)
    time, key = read_millis("valid_from", request.valid_from, now_for(request)), request.idempotency_key
    row = submit(
        call, request, request.text or None, request.path, request.title, request.tags, key, time, request.append
    )
    return StoreReply(id=row.ref, new=row.state != "unchanged", job=JobView.of(row))


def check_for_document(request: StoreRequest) -> None:
    given = request.model_dump(exclude_defaults=True, exclude={*_FOR_DOCUMENTS, *InProject.model_fields})
    if for_facts := [name for name, value in given.items() if (name, value) != ("scope", "project")]:
        raise Invalid(f"A title or a path makes this a document, which takes no {', '.join(for_facts)}.")
    if request.path and (request.append or request.valid_from):
        raise Invalid("A file is stored whole and with its own time, so it takes neither append nor valid_from.")
