"""Automatic recall: what is worth putting after a user's message, unasked."""

import re
import time
from collections.abc import Iterator, Sequence

from pydantic import Field

from remora import clock, limits
from remora.archive.sessions import session_row
from remora.archive.showings import note_shown, shown, shown_gists
from remora.facts.fact import Fact
from remora.facts.jobs import note_used
from remora.facts.perspective import viewer
from remora.facts.wording import denies
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.access import is_on
from remora.projects.finding import writable_project
from remora.projects.scopes import seen_from
from remora.recall.hits import Found, Hit, resolve
from remora.recall.prompts import searchable
from remora.recall.record import Outcome, RecallLog, without_wrong
from remora.repository.injecting import relevant_to
from remora.screening.blocks import PAST_REFERENCE, block
from remora.screening.trivia import is_trivial
from remora.search.dates import zone_of
from remora.search.moments import now_for
from remora.search.overlap import Gist, share_within, words_of
from remora.search.query import Query, Within
from remora.search.snippets import snippet

_CANDIDATES = 24
_ENTRY_CHARS = 480
_MOSTLY = 0.6
_RESTATED = 0.8
_LEAD_INS = words_of("remember, noted, understood, 记住, 好的, 收到, 明白")
_QUESTION = re.compile(r"[?？吗呢]\s*$")


class RecallRequest(InProject):
    session: Name = Field(description="The conversation that the prompt belongs to.")
    query: str = Field(description="The user's message.")
    previous: str = Field("", description="The message before it.")
    deadline_ms: int | None = Field(None, ge=0, le=limits.DEADLINE_MS, description="How long the host will wait.")


class Injection(Reply):
    text: str = Field(description="Empty if there is nothing to add.")
    ids: list[str] = Field([], description="What the text holds.")

    def render(self) -> str:
        return self.text


@operation(hosts=True, people="read")
def recall(call: Call, request: RecallRequest) -> Injection:
    """The block to put after a user's message: what is relevant and not yet in the conversation."""
    app, began = call.app, time.monotonic()
    settings, project = app.settings, writable_project(app, request)
    prompt, log = searchable(request.query, settings), app.part(RecallLog)

    def nothing(outcome: Outcome) -> Injection:
        log.note(project, request.session, began, outcome)
        return Injection(text="")

    if is_trivial(prompt):
        return nothing("trivial")
    if not is_on(app, "recall", project, request.session):
        return nothing("off")
    with app.db.read() as connection:
        session = session_row(connection, project, request.session)
        since = (session.compacted_at if session else None) or 0
        present = shown(connection, project, request.session, since)
    within = Within(
        valid_at=clock.now(), audience=request.session, not_refs=present, not_source_since=(request.session, since)
    )
    query = Query(prompt, now_for(request), _CANDIDATES, searchable(request.previous, settings), within)
    matches = relevant_to(app, seen_from(project), query)
    if not matches:
        return nothing("nothing")
    with app.db.read() as connection:
        found = without_wrong(
            connection, project, resolve(connection, matches, clock.now(), zone_of(request.zone), call.person)
        )
        known = shown_gists(connection, project, request.session, since)
    observer = viewer(call, request)
    found = [each for each in found if not each.fact or _is_news(each.fact, observer, request.session, since)]
    packed = _pack(_worth_showing(found, prompt, known), prompt, settings.recall_chars)
    # The host has stopped waiting, so this would count as shown without having been.
    late = request.deadline_ms is not None and (time.monotonic() - began) * clock.SECOND > request.deadline_ms
    if late or not packed:
        return nothing("late" if packed else "nothing")
    ids = [each.hit.id for each, _ in packed]
    with app.db.write() as connection:
        note_shown(connection, project, request.session, ids, "recall")
        log.note(project, request.session, began, "injected", [each for each, _ in packed])
        log.save(connection)
    note_used(app, [each.fact for each, _ in packed if each.fact])
    return Injection(text=block("memory", PAST_REFERENCE, "\n".join(line for _, line in packed)), ids=ids)


def _is_news(fact: Fact, observer: str | None, session: str, since: int) -> bool:
    """What this conversation stored or said itself is still in it."""
    arose = min(fact.time, fact.recorded_at) if fact.source == "extracted" else fact.recorded_at
    return fact.seen_by(observer) and not (fact.session == session and arose >= since)


def _worth_showing(found: Sequence[Found], prompt: str, known: Sequence[Gist]) -> Iterator[Found]:
    asked, said = words_of(prompt), list(known)
    facts = [each.fact for each in found if each.fact]
    for each in found:
        hit, gist = each.hit, Gist.of(each.hit.text)
        same_question = hit.role == "user" and _QUESTION.search(hit.text) and asked >= words_of(hit.text)
        repeats = gist.is_part_of_any(said) or any(_stands_for(fact, hit) for fact in facts)
        if not (same_question or repeats or each.stale_share >= _MOSTLY or is_trivial(hit.text)):
            said.append(gist)
            yield each


def _stands_for(fact: Fact, hit: Hit) -> bool:
    """For the message that it was taken from, and the answer that says it back."""
    if hit.kind != "message" or hit.session != fact.session:
        return False
    words, stated = words_of(hit.text) - _LEAD_INS, words_of(fact.text)
    adds_name = any(map(str.isascii, words - stated))
    return share_within(words, stated) >= _RESTATED and not adds_name and not denies(fact.text, hit.text)


def _pack(found: Iterator[Found], prompt: str, budget: int) -> list[tuple[Found, str]]:
    room = budget - len(block("memory", PAST_REFERENCE, ""))
    chars = min(_ENTRY_CHARS, room // 2)
    packed = []
    for each in found:
        line = each.hit.line(snippet(each.hit.text, prompt, chars))
        if len(line) < room:
            room -= len(line) + 1
            packed.append((each, line))
    # Relevance chose them. Where two disagree, the newer must be read first.
    return sorted(packed, key=lambda pair: (pair[0].hit.outdated_with is None, pair[0].hit.time), reverse=True)
