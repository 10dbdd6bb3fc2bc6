"""A conversation's first prompt, answered in the background for a later step."""

from concurrent.futures import Future
from dataclasses import dataclass

from pydantic import Field

from remora import clock
from remora.app import App
from remora.archive.messages import read_messages
from remora.archive.tables import messages
from remora.asking.answers import Answer, answer_within
from remora.asking.exhibits import ref_of
from remora.asking.inquiry import Inquiry
from remora.asking.operations import note_given
from remora.asking.shelf import Shelf
from remora.dreaming.waiting import in_background
from remora.facts.perspective import viewer
from remora.llm import available
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.access import is_on
from remora.projects.finding import visible_projects
from remora.projects.things import Ref
from remora.recall.prompts import searchable
from remora.screening.blocks import PAST_REFERENCE, block
from remora.screening.screen import clean
from remora.screening.trivia import is_trivial
from remora.search.moments import now_for

_ANSWER_SECONDS = 120.0
_KEPT_MILLIS = 10 * clock.MINUTE
_EARLIEST_MESSAGES = 20
_HEADING = "What memory says on this conversation's first prompt:"


@dataclass
class _Begun:
    time: int
    inquiry: Inquiry
    answer: Future[Answer]


class FirstAnswers(dict[tuple[str, str], _Begun | None]):
    """By project and session; None once it is over. A restart loses only what nobody waits for."""

    def __init__(self, _: App) -> None:
        super().__init__()

    def drop_uncollected(self) -> None:
        for key, begun in list(self.items()):
            if begun and clock.now() - begun.time > _KEPT_MILLIS:
                self[key] = None


class FirstAnswerRequest(InProject):
    session: Name = Field(description="The conversation.")
    query: str = Field("", description="The user's message, if this step has one.")


class FirstAnswer(Reply):
    text: str = Field("", description="The block to inject. It is given once.")
    waiting: bool = Field(False, description="Whether to ask again at the next step.")

    def render(self) -> str:
        return self.text


@operation(hosts=True, people="read")
def first_answer(call: Call, request: FirstAnswerRequest) -> FirstAnswer:
    """Start answering a conversation's first prompt, or collect the answer. It never waits for the model."""
    app, projects = call.app, visible_projects(call.app, request)
    answers, key = app.part(FirstAnswers), (projects[0], request.session)
    answers.drop_uncollected()
    switched_on = is_on(app, "recall", *key) and is_on(app, "capture", *key)
    if not (app.settings.answer_first_prompt and switched_on):
        return FirstAnswer()
    if key not in answers:
        prompt = searchable(request.query, app.settings)
        if is_trivial(prompt):
            return FirstAnswer(waiting=True)
        answers[key] = _begin(call, request, projects, prompt)
        return FirstAnswer(waiting=answers[key] is not None)
    begun = answers[key]
    if begun is None or not begun.answer.done():
        return FirstAnswer(waiting=begun is not None)
    answers[key] = None
    return FirstAnswer(text=_deliver(call, request, projects, begun))


def _begin(call: Call, request: FirstAnswerRequest, projects: list[str], prompt: str) -> _Begun | None:
    app = call.app
    with app.db.read() as connection:
        said = (messages.c.session == request.session, messages.c.role == "user")
        earlier = read_messages(connection, projects[0], *said, limit=_EARLIEST_MESSAGES)
    itself = clean(request.query, app.settings).strip()
    if any(not is_trivial(each.text) and each.text.strip() != itself for each in earlier) or not available(app):
        return None
    shelf = Shelf(app, projects, now_for(request), viewer(call, request), request.session)
    shelf.leave_out(request.session, since=0)
    inquiry = Inquiry(shelf, prompt, "quick")
    return _Begun(clock.now(), inquiry, in_background(lambda: answer_within(inquiry, _ANSWER_SECONDS)))


def _deliver(call: Call, request: FirstAnswerRequest, projects: list[str], begun: _Begun) -> str:
    """Nothing but a real answer, and only while memory is as the model saw it. Recall has given the evidence."""
    answer, shelf = begun.answer.result(), begun.inquiry.shelf
    if answer.outcome != "answered" or shelf.lost_any(map(ref_of, begun.inquiry.exhibits.found)):
        return ""
    standing = {
        each.hit.id: each.hit.status for each in shelf.read(Ref(hit.project, hit.id) for hit in answer.evidence)
    }
    if any(standing.get(hit.id) != hit.status for hit in answer.evidence):
        return ""
    sources = ", ".join(f"{hit.id} ({hit.time.date()})" for hit in answer.evidence)
    text = block("memory", PAST_REFERENCE, f"{_HEADING}\n{answer.answer}\nSources: {sources}")
    # Cut short, it could lose a condition or the notice that it is out of date.
    if len(text) > call.app.settings.recall_chars:
        return ""
    note_given(call, projects, request.session, answer, "recall")
    return text
