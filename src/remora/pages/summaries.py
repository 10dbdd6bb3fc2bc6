"""A summary for each session. A model is sent only the summary so far and the turns since."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Row, func, select

from remora import clock
from remora.app import App
from remora.archive.messages import Message, read_messages
from remora.archive.tables import messages, sessions
from remora.llm import BadReply, Prompt, chosen_since, complete, estimate_tokens, numbered
from remora.pages.claims import Checker, Claim, Entry
from remora.pages.digests import within_size
from remora.pages.drafts import Draft
from remora.pages.lines import read_lines
from remora.pages.page import Page, seed_page, select_pages
from remora.pages.sources import Source
from remora.pages.tables import pages
from remora.pages.versions import with_fixed
from remora.projects.things import Ref, cite
from remora.screening.trivia import is_trivial
from remora.search.dates import zone_of
from remora.search.moments import day

SUMMARY_TOKENS = 350
IDLE, FINISHED = 5 * clock.MINUTE, 60 * clock.MINUTE
ROLLING_TOKENS = 6000
"""So much that is new is summarised without waiting, and no call carries more."""
# Below these, a summary would only repeat the messages; and a pause is not worth sending the summary again.
_FIRST_TOKENS, _PAUSE_TOKENS = 150, 800
_MESSAGE_CHARS = {"user": 1200, "assistant": 600}
_MESSAGES_AT_ONCE = 400


class Summary(BaseModel):
    lines: list[Claim]


_SUMMARISE = Prompt(
    "summary",
    f"""
Summarise this conversation for whoever carries it on, in at most 8 short lines and {SUMMARY_TOKENS * 3 // 4} tokens:
the goal, what was decided and why, what was done, what is still open. Leave section empty.
Entries marked summary stand for the earlier part: keep what still matters of them, and cite them.
What the assistant suggested is not the user's decision. Use the user's language; keep paths and commands verbatim.
""",
    Summary,
    3 * SUMMARY_TOKENS,
)


def unsummarised(connection: Connection, project: str, since: int) -> Sequence[Row[Any]]:
    """Sessions with messages that no summary covers, the latest first."""
    its_page = (pages.c.project_id == project) & (pages.c.kind == "summary") & (pages.c.key == sessions.c.id)
    query = select(sessions).outerjoin(pages, its_page).where(sessions.c.project_id == project, ~sessions.c.hidden)
    query = query.where(sessions.c.updated_at >= since, sessions.c.received > func.coalesce(pages.c.covered, 0))
    return connection.execute(query.order_by(sessions.c.updated_at.desc())).all()


def summary_of(connection: Connection, session: Row[Any]) -> Page | None:
    found = select_pages(connection, [session.project_id], pages.c.kind == "summary", pages.c.key == session.id)
    return found[-1] if found else None


def seed_summary(connection: Connection, session: Row[Any]) -> Page | None:
    page = Page(
        project_id=session.project_id,
        id="",
        kind="summary",
        key=session.id,
        name=f"Summary of session {session.id}",
        question="What happened in this conversation?",
        size=SUMMARY_TOKENS,
        created_at=clock.now(),
    )
    if seeded := seed_page(connection, page):
        cite(connection, seeded.id, [Ref(session.project_id, session.id)])
    return seeded


def next_turns(app: App, session: Row[Any], covered: int) -> tuple[list[Message], int]:
    """What one call takes, and how many of the session's messages are then covered."""
    where = (messages.c.session == session.id, messages.c.time >= (chosen_since(app) or 0), ~messages.c.archived)
    end = min(covered + _MESSAGES_AT_ONCE, session.received)
    with app.db.read() as connection:
        said = read_messages(connection, session.project_id, *where, messages.c.position.between(covered, end - 1))
    turns: list[Message] = []
    room = ROLLING_TOKENS
    for message in sorted(said, key=lambda each: each.position):
        if room <= 0:
            return turns, message.position
        if message.role in _MESSAGE_CHARS and not (message.role == "assistant" and is_trivial(message.text)):
            turns.append(message)
            room -= estimate_tokens(_clipped(message))
    return turns, end


def summary_due(
    session: Row[Any], page: Page | None, turns: Sequence[Message], covered: int, newest: int
) -> int | None:
    """None while there is too little to summarise. `newest` is when the project's latest session began."""
    if covered < session.received:
        return 0
    tokens, begun = sum(estimate_tokens(each.text) for each in turns), page is not None and page.version is not None
    if not begun and tokens < _FIRST_TOKENS:
        return None
    if newest > session.updated_at or (turns and turns[0].time <= (session.compacted_at or 0)):
        return 0
    return int(session.updated_at) + (FINISHED if begun and tokens < _PAUSE_TOKENS else IDLE)


def draft_summary(app: App, page: Page, turns: Sequence[Message], covered: int) -> Draft:
    with app.db.read() as connection:
        old = read_lines(connection, page)
    if all(is_trivial(each.text) for each in turns):
        return Draft(page, old, old, "model", values={"covered": covered})
    entries = [Entry("summary", line.text, line.cites) for line in old if line.stands and not line.fixed]
    entries += [Entry(each.role, _clipped(each), (each.id,)) for each in turns]
    text = f"Date: {day(turns[-1].time, zone_of(turns[-1].zone))}\n{numbered((e.label, e.text) for e in entries)}"
    checker = Checker(page, entries, app.settings)
    claims = (claim.model_copy(update={"section": ""}) for claim in complete(app, _SUMMARISE, text).lines)
    if not (lines := within_size(filter(None, map(checker.line, claims)), SUMMARY_TOKENS)):
        raise BadReply("The model wrote nothing that cites the conversation.")
    sources = [Source(each.id, "message", each.time, each.text) for each in turns]
    values = {"covered": covered, "covered_until": turns[-1].time, "error": None}
    return Draft(page, old, with_fixed(old, lines), "model", sources, values)


def _clipped(message: Message) -> str:
    """The point of a long message is mostly at its start or its end."""
    half = _MESSAGE_CHARS[message.role] // 2
    return message.text if len(message.text) <= 2 * half else f"{message.text[:half]} … {message.text[-half:]}"
