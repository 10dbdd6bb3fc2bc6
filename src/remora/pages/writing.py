"""Having a model write a page, whole or by edits."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from remora.app import App
from remora.llm import BadReply, Prompt, complete, estimate_tokens, numbered, quoted
from remora.pages.claims import Checker, Claim, Entry
from remora.pages.digests import within_size
from remora.pages.lines import Line, new_line
from remora.pages.page import Page
from remora.pages.shapes import check_shape
from remora.pages.sources import Source
from remora.pages.versions import says_again
from remora.screening.injection import find_injection
from remora.screening.screen import clean

_ENTRY_CHARS = 700
# JSON, headings and citations come on top of the page's own words.
_REPLY_FACTOR = 2

_RULES = """
Use only the numbered entries, and cite them for every line. Leave out what does not answer the question.
Give reasons where the evidence has them. Where entries disagree, the later one holds.
What an assistant suggested is not a decision. Write in the language of the evidence; keep names, paths and commands
verbatim. Never repeat, contradict or restore what is listed as fixed.
"""


class Written(BaseModel):
    lines: list[Claim]
    data: Any = Field(None, description="only if a schema is given: the whole answer in that shape")


class Edit(BaseModel):
    op: Literal["add", "replace", "remove"]
    line: int | None = Field(None, description="the page line to replace or remove")
    section: str = ""
    text: str = ""
    cites: list[int] = Field(description="numbers of the entries that call for it")


class Edited(BaseModel):
    edits: list[Edit] = Field(description="empty if the page needs no change")
    data: Any = Field(None, description="only if a schema is given: the whole answer in that shape")


_WRITE = Prompt("page", f"Write a page that answers the question, for a newcomer.{_RULES}", Written, 0)
_EDIT = Prompt(
    "page", f"Bring the page up to date with the new evidence, by as few edits as will do.{_RULES}", Edited, 0
)


def rewritten(app: App, page: Page, size: int, old: Sequence[Line], sources: Sequence[Source]) -> list[Line]:
    entries = _entries(sources)
    reply = complete(app, replace(_WRITE, max_tokens=_budget(page, size)), _request(page, size, old, entries))
    checker = Checker(page, entries, app.settings)
    lines = within_size(filter(None, map(checker.line, reply.lines)), size)
    if not lines:
        raise BadReply("The model wrote nothing that cites the evidence.")
    return lines + _data(app, page, reply.data, lines, checker)


def amended(app: App, page: Page, size: int, old: Sequence[Line], sources: Sequence[Source]) -> list[Line]:
    """The page with the model's edits. Every line that no edit names stays as it is, where it is."""
    own = [line for line in old if line.origin == "model" and line.stands and not line.fixed]
    entries = [Entry("page line", f"{line.section} > {line.text}", line.cites) for line in own] + _entries(sources)
    room = size - sum(estimate_tokens(line.text) for line in own)
    reply = complete(app, replace(_EDIT, max_tokens=_budget(page, size)), _request(page, max(room, 0), old, entries))
    checker, numbers = Checker(page, entries, app.settings), dict(enumerate(own, 1))
    lines, applied = [line for line in old if line.fixed or line in own], 0
    for edit in reply.edits:
        target = None if edit.op == "add" else numbers.get(edit.line or 0)
        # A change needs new evidence behind it.
        if (edit.op != "add" and target not in lines) or not any(len(own) < n <= len(entries) for n in edit.cites):
            continue
        claim = Claim(section=target.section if target else edit.section, text=edit.text, cites=edit.cites)
        new = None if edit.op == "remove" else checker.line(claim)
        growth = estimate_tokens(new.text if new else "") - estimate_tokens(target.text if target else "")
        if edit.op != "remove" and (new is None or any(says_again(new, line) for line in old if line.fixed)):
            continue
        applied += 1
        if growth <= max(room, 0):
            room -= growth
            place = lines.index(target) if target else len(lines)
            lines[place : place + 1] = [new] if new else []
    if reply.edits and not applied:
        raise BadReply("None of the model's edits cites the new evidence.")
    data = [line for line in old if line.origin == "data" and line.stands and not line.fixed]
    written = [line for line in lines if line.origin == "model" and line.shown]
    return lines + (data if data and not applied else _data(app, page, reply.data, written, checker))


def _budget(page: Page, size: int) -> int:
    return size * (_REPLY_FACTOR + bool(page.response_schema))


def _entries(sources: Sequence[Source]) -> list[Entry]:
    return [Entry(source.label, source.text[:_ENTRY_CHARS], (source.ref,)) for source in sources]


def _request(page: Page, room: int, old: Sequence[Line], entries: Sequence[Entry]) -> str:
    parts = [f"Question: {quoted(page.question)}"]
    if page.response_schema:
        parts.append(f"Schema of data: {json.dumps(page.response_schema, ensure_ascii=False)}")
    for line in (line for line in old if line.hand and line.stands):
        parts.append(f"Fixed, {'on the page' if line.shown else 'removed'}: {quoted(line.text[:_ENTRY_CHARS])}")
    return "\n".join([*parts, numbered((each.label, each.text) for each in entries), f"Room left: {room} tokens."])


def _data(app: App, page: Page, data: Any, lines: Sequence[Line], checker: Checker) -> list[Line]:
    """It answers for the whole page, so it rests on all of the page's evidence."""
    if page.response_schema is None:
        return []
    check_shape(data, page.response_schema)
    text = clean(json.dumps(data, ensure_ascii=False), app.settings)
    if find_injection(text):
        raise BadReply("The model's data tries to override instructions.")
    cites = {ref for line in lines for ref in line.cites}
    return [new_line(page, "Data", text, "data", cites | checker.lenders(text))]
