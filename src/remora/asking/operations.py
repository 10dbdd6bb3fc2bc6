from typing import Annotated

from pydantic import Field

from remora import limits
from remora.archive.showings import note_given_to_agent
from remora.archive.tables import messages
from remora.asking.answers import NO_PROVIDER, Answer, answer_within, evidence_only
from remora.asking.inquiry import Depth, Inquiry
from remora.asking.shelf import Shelf
from remora.dreaming.waiting import TOOL_SECONDS
from remora.errors import Forbidden, Invalid
from remora.facts.fact import SHARED, USER, facts_by_id
from remora.facts.jobs import note_used
from remora.facts.perspective import viewer
from remora.llm import chosen
from remora.operation import SELF_EVIDENT, Call, InProject, Name, Tool, operation
from remora.projects.access import is_on, readable_projects
from remora.recall.prompts import searchable
from remora.search.moments import now_for, read_moment
from remora.search.tags import TagMatch


class AskRequest(InProject):
    query: Annotated[str, SELF_EVIDENT] = Field(max_length=limits.MESSAGE_CHARS, description="The question.")
    depth: Annotated[Depth, SELF_EVIDENT] = Field("normal", description="At most 1, 3 or 6 model calls.")
    peer: Name | None = Field(None, description="Whose view: user, shared or an assistant.")
    topics: Annotated[list[Name], SELF_EVIDENT] = Field(
        [], max_length=limits.LABELS, description="Only within these topics."
    )
    tags: Annotated[list[Name], SELF_EVIDENT] = Field(
        [], max_length=limits.LABELS, description="Only what has these tags."
    )
    tag_match: TagMatch = Field("all", description="How the tags must match.")
    said_in: Name | None = Field(None, description="Of messages, only this conversation's.")
    critical: bool = Field(False, description="Also seek objections.")
    draft: str = Field("", max_length=limits.FACT_CHARS, description="An answer to check.")
    now: Name | None = Field(None, description="The time that words like 'last week' count from.")
    seconds: float = Field(TOOL_SECONDS, gt=0, le=3600, description="How long to wait for the model.")


@operation(
    command="ask",
    arguments=("query",),
    tool=Tool(
        "remora_ask",
        "Answer from memory, citing ids. Slow.",
        ("query", "depth", "peer", "topics", "tags", "critical", "draft"),
        unlisted=("tag_match", "said_in", "seconds"),
    ),
    people="read",
)
def ask(call: Call, request: AskRequest) -> Answer:
    """Answer a question from memory, citing ids. Without a language model, give the ranked evidence."""
    app, projects = call.app, readable_projects(call, request)
    if not (question := searchable(request.query, app.settings)):
        raise Invalid("query: there is no question, or all of it is private.")
    now = now_for(request)
    now = read_moment("now", request.now, now) if request.now else now
    shelf = Shelf(app, projects, now, _peer(call, request), request.session)
    shelf.keep_to_topics(request.topics)
    shelf.keep_to_tags(request.tags, request.tag_match)
    if request.said_in:
        shelf.without(messages, messages.c.session != request.said_in)
    elif call.by_agent and request.session:
        shelf.leave_out_turn(request.session)
    draft = searchable(request.draft, app.settings)
    inquiry = Inquiry(shelf, question, request.depth, critical=request.critical, draft=draft)
    if not chosen(app):
        answer = evidence_only(inquiry, NO_PROVIDER)
    elif call.by_agent and not is_on(app, "capture", projects[0], request.session):
        answer = evidence_only(inquiry, "Capture is off here, so nothing from this conversation goes to a model.")
    else:
        answer = answer_within(inquiry, request.seconds)
    if call.by_agent:
        answer.shorten(question)
    note_given(call, projects, request.session, answer, "tool")
    return answer


def _peer(call: Call, request: AskRequest) -> str | None:
    own = viewer(call, request)
    if call.by_agent and request.peer not in (None, own, SHARED, USER):
        raise Forbidden(f"Another assistant's view is its own. The peer can be {USER}, {SHARED} or {own}.")
    return request.peer or own


def note_given(call: Call, projects: list[str], session: str | None, answer: Answer, via: str) -> None:
    """So that its facts do not fade, and the conversation's repeating them is not learnt back."""
    ids = [hit.id for hit in answer.evidence]
    with call.app.db.read() as connection:
        used = [fact for project in projects for fact in facts_by_id(connection, project, ids).values()]
    note_used(call.app, used)
    note_given_to_agent(call, projects[0], session, ids, via)
