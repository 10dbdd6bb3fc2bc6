"""From an inquiry, however far it got, to what the caller reads."""

from typing import Literal

from pydantic import Field

from remora.asking.exhibits import Claim, has_ended, ref_of
from remora.asking.inquiry import Inquiry, Standing
from remora.asking.shelf import Shelf
from remora.dreaming.waiting import in_background
from remora.llm import BadReply, NoModel
from remora.operation import Model, Reply
from remora.projects.things import Ref
from remora.recall.hits import Found, Hit
from remora.screening.blocks import one_line
from remora.screening.screen import clean
from remora.search.snippets import snippet

NO_PROVIDER = "No language model is chosen; `remora model use` picks one."

_HIT_CHARS = 400
_CLOSEST = 3
_SUCCESSIONS = 50


class Objection(Model):
    text: str
    ids: list[str]


class Answer(Reply):
    quotes_memory = True

    outcome: Literal["answered", "unknown", "evidence"] = Field(
        description="`unknown`: memory does not say. `evidence`: no model answered, and `note` says why."
    )
    answer: str
    evidence: list[Hit] = Field(description="What the answer cites or, without an answer, the best hits.")
    note: str | None = Field(None, description="Why there is no answer, or why it is unfinished.")
    thesis: str | None = Field(None, description="In the critical mode, the first answer or the draft.")
    objections: list[Objection] = Field([], description="What speaks against the thesis.")

    def render(self) -> str:
        lines = [self.answer]
        if self.note and self.outcome == "answered":
            lines.append(f"Unfinished: {self.note}")
        if self.objections:
            lines.append(f"Objections to {snippet(one_line(self.thesis or ''), '', _HIT_CHARS)!r}:")
            lines += [f"- {one_line(each.text)} [{', '.join(each.ids)}]" for each in self.objections]
        elif self.thesis and not self.note:
            lines.append("Nothing in memory was found to speak against the thesis.")
        if self.evidence:
            lines.append({"answered": "Sources:", "unknown": "Closest:", "evidence": "Evidence:"}[self.outcome])
        return "\n".join(lines + [hit.line(snippet(hit.text, "", 2 * _HIT_CHARS)) for hit in self.evidence])

    def shorten(self, query: str) -> None:
        """For a model, which pays for what it reads."""
        for hit in self.evidence:
            hit.text = snippet(hit.text, query, _HIT_CHARS)


def evidence_only(inquiry: Inquiry, why: str) -> Answer:
    found = inquiry.shelf.current(f"{inquiry.question}\n{inquiry.draft}".strip(), inquiry.effort.hits)
    said = "This is ranked evidence, not an answer." if found else "Memory holds nothing that matches."
    return Answer(outcome="evidence", answer=f"{said} {why}", evidence=[each.hit for each in found], note=why)


def answer_within(inquiry: Inquiry, seconds: float) -> Answer:
    note = None
    try:
        in_background(inquiry.pursue).result(seconds)
    except TimeoutError:
        inquiry.abandoned.set()
        note = f"The model had not finished after {seconds:g} seconds."
    except (NoModel, BadReply) as error:
        note = str(error)
    return answer_of(inquiry, note)


def answer_of(inquiry: Inquiry, note: str | None = None) -> Answer:
    """`note` says why it did not get to its end."""
    standing = inquiry.standing
    if inquiry.shelf.lost_any(map(ref_of, list(inquiry.exhibits.found))):
        return evidence_only(inquiry, "Something that the model read was forgotten meanwhile.")
    if standing.answer:
        answer = _answered(inquiry.shelf, standing.answer)
    elif note:
        answer = evidence_only(inquiry, note)
    else:
        closest = [each.hit for each in inquiry.shelf.current(inquiry.question, _CLOSEST)]
        answer = Answer(outcome="unknown", answer="Memory does not know.", evidence=closest)
    answer.note = note
    return _with_criticism(inquiry.shelf, answer, standing)


def _answered(shelf: Shelf, claim: Claim) -> Answer:
    """Whatever the model wrote, a source that has ended is said to have, along with what took its place."""
    sources = _as_they_stand(shelf, claim.sources)
    evidence, lines = {each.hit.id: each.hit for each in sources}, [clean(claim.text, shelf.app.settings)]
    ended = [each for each in sources if has_ended(each.hit)]
    for each in ended:
        successor = _successor(shelf, each)
        lines.append(f"{each.hit.id} is {each.hit.status}.")
        if successor:
            evidence.setdefault(successor.id, successor)
            lines[-1] += f" Now: {snippet(one_line(successor.text), '', _HIT_CHARS)} [{successor.id}]"
    if len(ended) == len(sources):
        lines[0] = f"Not current: {lines[0]}"
    return Answer(outcome="answered", answer="\n".join(lines), evidence=list(evidence.values()))


def _as_they_stand(shelf: Shelf, sources: list[Found]) -> list[Found]:
    """With the passage and score that they were found with. A fact may have ended while the model worked."""
    shown = {ref_of(each): each.hit for each in sources}
    fresh = shelf.read(shown)
    for each in fresh:
        each.hit.text, each.hit.score = shown[ref_of(each)].text, shown[ref_of(each)].score
    return fresh


def _successor(shelf: Shelf, found: Found) -> Hit | None:
    for _ in range(_SUCCESSIONS):
        id_ = found.fact.superseded_by if found.fact else found.hit.outdated_with
        later = shelf.read(Ref(project, id_) for project in shelf.projects) if id_ else []
        if not later or not later[0].fact:
            break
        found = later[0]
        if not has_ended(found.hit):
            return found.hit
    return None


def _with_criticism(shelf: Shelf, answer: Answer, standing: Standing) -> Answer:
    settings, listed = shelf.app.settings, {hit.id for hit in answer.evidence}
    answer.thesis = standing.thesis and clean(standing.thesis, settings)
    answer.objections = [
        Objection(text=clean(each.text, settings), ids=[source.hit.id for source in each.sources])
        for each in standing.objections
    ]
    others = [source for each in standing.objections for source in each.sources if source.hit.id not in listed]
    answer.evidence += [each.hit for each in _as_they_stand(shelf, others)]
    return answer
