"""The bounded loop that leads to an answer, and the critical mode's three stages."""

import threading
from dataclasses import dataclass, replace
from typing import Literal

from remora.asking.exhibits import Claim, Exhibits
from remora.asking.prompts import ANSWER, CHALLENGE, RECONCILE, Step
from remora.asking.shelf import Shelf
from remora.facts.fact import USER
from remora.llm import BadReply, Prompt, cited, complete, quoted
from remora.llm.prompt import Shape
from remora.recall.prompts import searchable
from remora.search.snippets import snippet

Depth = Literal["quick", "normal", "deep"]

_ENTRY_CHARS, _OPENED_CHARS, _QUESTION_CHARS = 900, 3000, 8000
_LEADS = 3
_OBJECTIONS = 5


@dataclass(frozen=True)
class Effort:
    turns: int
    hits: int
    chars: int
    """Of all entries together."""


EFFORTS: dict[Depth, Effort] = {
    "quick": Effort(1, 10, 16_000),
    "normal": Effort(3, 15, 36_000),
    "deep": Effort(6, 24, 72_000),
}


@dataclass(frozen=True)
class Standing:
    """The best there is so far."""

    answer: Claim | None = None
    thesis: str | None = None
    objections: tuple[Claim, ...] = ()


class Abandoned(Exception):
    """Nobody waits for the answer any more."""


class Inquiry:
    def __init__(self, shelf: Shelf, question: str, depth: Depth, *, critical: bool = False, draft: str = "") -> None:
        self.shelf, self.question, self.draft, self.effort = shelf, question, draft, EFFORTS[depth]
        self._critical = critical or bool(draft)
        self.exhibits = Exhibits(self.effort.chars)
        self.standing = Standing()
        self.abandoned = threading.Event()

    def pursue(self) -> None:
        """With no answer in `standing` afterwards, memory does not know."""
        self._look(self.question)
        if not self.draft:
            self._answer()
        answer = self.standing.answer
        if self._critical and (thesis := answer.text if answer else self.draft):
            self._criticise(thesis)

    def _answer(self) -> None:
        if not self.exhibits.found:
            self.exhibits.add(self.shelf.of_any_time(self.question, self.effort.hits), self.question, _ENTRY_CHARS)
        left = self.effort.turns - 1
        while self.exhibits.found or left:
            step = self._call(ANSWER, f"Turns left: {left}.")
            answer = self.exhibits.claim(step.answer, step.sources)
            if not left or not (step.search or step.open or step.profile):
                self._conclude(answer, step.answer)
                return
            self.standing = Standing(answer or self.standing.answer)
            # A turn that brought nothing new leaves one more, in which to conclude.
            left = left - 1 if self._follow(step) else 0

    def _follow(self, step: Step) -> int:
        profile = self.shelf.profile_of(step.profile, self.effort.hits) if step.profile else []
        added = self.exhibits.add(profile, self.question, _ENTRY_CHARS)
        for each in cited(step.open, self.exhibits.found)[:_LEADS]:
            added += self.exhibits.add(self.shelf.around(each), self.question, _OPENED_CHARS)
        for words in step.search[:_LEADS]:
            text, hits = searchable(words, self.shelf.app.settings), self.effort.hits // 2
            added += self.exhibits.add(self.shelf.current(text, hits), text, _ENTRY_CHARS)
            added += self.exhibits.add(self.shelf.of_any_time(text, hits), text, _ENTRY_CHARS)
        return added

    def _criticise(self, thesis: str) -> None:
        self.standing = replace(self.standing, thesis=thesis)
        self.exhibits.make_room(self.effort.chars // 2)
        self._look(thesis)
        if not self.exhibits.found:
            return
        stated = f"Thesis: {quoted(thesis)}"
        doubts = self._call(CHALLENGE, stated).objections
        objections = [claim for each in doubts if (claim := self.exhibits.claim(each.objection, each.sources))]
        self.standing = replace(self.standing, objections=tuple(objections[:_OBJECTIONS]))
        # A draft has cited nothing yet, so it needs the last stage even when nothing speaks against it.
        if objections or self.draft:
            raised = (
                f"Objection, from entries {self.exhibits.numbers_of(each.sources)}: {quoted(each.text)}"
                for each in self.standing.objections
            )
            final = self._call(RECONCILE, "\n".join([stated, *raised]))
            self._conclude(self.exhibits.claim(final.answer, final.sources), final.answer)

    def _conclude(self, answer: Claim | None, written: str | None) -> None:
        if answer is None and written and written.strip():
            raise BadReply("The model's answer cited nothing that it was shown.")
        self.standing = replace(self.standing, answer=answer)

    def _look(self, text: str) -> None:
        self.exhibits.add(self.shelf.in_layers(text, self.effort.hits), text, _ENTRY_CHARS)

    def _call(self, prompt: Prompt[Shape], ending: str) -> Shape:
        if self.abandoned.is_set():
            raise Abandoned
        peer = self.shelf.peer
        lines = [
            f"Today: {self.shelf.now:%Y-%m-%d %a %H:%M}",
            *([f"Point of view: {'the user' if peer == USER else quoted(peer)}"] if peer else []),
            f"Question: {quoted(snippet(self.question, self.question[-200:], _QUESTION_CHARS))}",
            self.exhibits.listing(),
            ending,
        ]
        return complete(self.shelf.app, prompt, "\n".join(lines))
