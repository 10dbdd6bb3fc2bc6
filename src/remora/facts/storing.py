"""What happens between being told a fact and writing it."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from remora import clock
from remora.errors import Conflict, Refused
from remora.facts.authority import HOW_TO_QUOTE
from remora.facts.fact import Authority, Fact, duplicates_of, facts_by_id, select_facts
from remora.facts.support import states
from remora.facts.tables import facts
from remora.facts.wording import fingerprint
from remora.projects.scopes import is_team, is_user_wide
from remora.projects.things import Ref, citers_of
from remora.search.dates import event_time, find_validity
from remora.store.ids import derived_id


def fingerprint_of(text: str) -> str:
    return derived_id("w", fingerprint(text))


def stated_validity(text: str, said_at: datetime) -> tuple[int | None, int | None]:
    """When a statement begins and expires by its own words, such as "yesterday" or "until Friday"."""
    start, end = find_validity(text, said_at)
    start = start or event_time(text, said_at)
    return (clock.to_millis(start) if start else None), (clock.to_millis(end) if end else None)


def as_restatement(connection: Connection, fact: Fact, evidence: Ref) -> Fact:
    """An agent often rewords what has just been taken from the same message. The two then count as one."""
    citers = [citer for _, citer in citers_of(connection, evidence.project, [evidence.id])]
    for earlier in facts_by_id(
        connection, evidence.project if is_team(fact.project_id) else fact.project_id, citers
    ).values():
        if (
            earlier.source in ("said", "extracted")
            and earlier.superseded_by is None
            and states(earlier.text, fact.text)
        ):
            return replace(fact, fingerprint=earlier.fingerprint, valid_to=fact.valid_to or earlier.valid_to)
    return fact


def already_stored(connection: Connection, fact: Fact) -> Fact | None:
    """The fact that makes this one needless, if it brings no new time, authority or detail."""
    for old in duplicates_of(connection, fact):
        covers = old.valid_to == fact.valid_to and (old.valid_from or 0) <= (fact.valid_from or 0)
        as_rich = fact.subject in (None, old.subject) and set(fact.tags) <= set(old.tags) and fact.pinned <= old.pinned
        as_rich &= fact.about in (None, old.about)
        if covers and as_rich and old.superseded_by is None and old.authority >= fact.authority:
            return old
    return None


def check_replaceable(old: Fact) -> None:
    if old.superseded_by is not None:
        raise Conflict(f"{old.id} was already replaced by {old.superseded_by}. Supersede that one.")


def check_authority(connection: Connection, fact: Fact, old: Fact | None) -> None:
    if fact.authority >= Authority.USER:
        return
    same = duplicates_of(connection, fact, hidden=True)
    rivals = select_facts(connection, fact.project_id, facts.c.subject == fact.subject) if fact.subject else []
    rivals = [each for each in rivals if each.fingerprint != fact.fingerprint and each.overlaps(fact)]
    if is_user_wide(fact.project_id):
        reason = "only the user decides what holds in all projects"
    elif higher := [each for each in ([old] if old else []) + rivals if each.authority > fact.authority]:
        reason = f"it would override {higher[0].id}, which has more authority"
    elif any(each.hidden for each in same):
        reason = "the same fact was forgotten"
    elif same and all(each.ended(fact.time) and each.authority > fact.authority for each in same):
        reason = f"it would revive {same[-1].id}, which no longer holds"
    else:
        return
    raise Refused(f"Refused by the authority check: {reason}. {HOW_TO_QUOTE}", code="authority")
