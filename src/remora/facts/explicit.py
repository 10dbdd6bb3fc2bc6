"""Turns the user's own "remember that…" into a fact, as the message is captured."""

from sqlalchemy import Connection

from remora import clock, limits
from remora.archive.capture import Captured
from remora.archive.messages import Message
from remora.errors import Refused
from remora.facts.fact import USER, Authority, Fact
from remora.facts.replacing import settle_succession
from remora.facts.statements import Statement, find_statements
from remora.facts.storing import fingerprint_of, stated_validity
from remora.facts.versions import add_fact
from remora.facts.wording import subject_of
from remora.projects.scopes import user_wide
from remora.projects.things import Ref
from remora.screening.screen import screen_statement
from remora.search.dates import zone_of
from remora.store.ids import derived_id

_IMPORTANCE = 0.7


def keep_statements(connection: Connection, captured: Captured) -> None:
    # A subagent's "user" is another model.
    if captured.transcript.subagent:
        return
    for message in captured.messages:
        if message.role == "user":
            for number, statement in enumerate(find_statements(message.text)):
                if fact := _fact(captured, message, number, statement):
                    add_fact(connection, fact, "capture", [Ref(captured.project, message.id)])
                    settle_succession(connection, fact, may_be_late=True)


def _fact(captured: Captured, message: Message, number: int, statement: Statement) -> Fact | None:
    try:
        text = screen_statement(statement.text, captured.app.settings)
    except Refused:
        return None
    if len(text) > limits.FACT_CHARS:
        return None
    now = clock.now()
    start, end = stated_validity(text, clock.to_datetime(message.time, zone_of(message.zone)))
    return Fact(
        project_id=user_wide(captured.project) if statement.personal else captured.project,
        id=derived_id("f", message.id, str(number), captured.project if statement.personal else ""),
        text=text,
        fingerprint=fingerprint_of(text),
        subject=subject_of(text),
        valid_from=start or min(message.time, now),
        valid_to=end,
        recorded_at=now,
        source="said",
        authority=Authority.USER,
        about=USER if statement.personal else None,
        session=message.session,
        branch=None if statement.personal else captured.branch,
        zone=message.zone,
        importance=_IMPORTANCE,
        used_at=now,
    )
