"""From a grounded claim to a fact: its time, its authority, whose view it is and how far it reaches."""

from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy import Connection, func, select

from remora import clock
from remora.archive.showings import shown
from remora.errors import Refused
from remora.facts.fact import SHARED, USER, Authority, Fact, duplicates_of, facts_by_id
from remora.facts.perspective import observer_for
from remora.facts.statements import EVERYWHERE
from remora.facts.storing import fingerprint_of, stated_validity
from remora.facts.support import states
from remora.facts.tables import facts
from remora.projects.exclusions import excluded
from remora.projects.scopes import is_team, seen_from, team_of, user_wide
from remora.projects.tables import forgettings, projects
from remora.projects.things import citers_of
from remora.reasoning.extraction.grounding import Grounded
from remora.reasoning.extraction.window import Window
from remora.screening.patterns import lazy
from remora.screening.screen import label, screen_statement
from remora.search.dates import zone_of
from remora.search.overlap import share_within, words_of
from remora.search.passages import texts_of
from remora.settings import Settings
from remora.store.ids import derived_id

_IMPORTANCE = {True: 0.6, False: 0.4}
_REPEATS = 0.75

_ONESELF = lazy(
    r"""\bi(?:[ ]\w+)?[ ](?:prefer|like|love|hate|dislike|always|never|usually)\b|\bmy[ ](?:name|preference)\b
    |\b(?:call|address)[ ]me\b|\b(?:always|never)\b.{0,40}\bme\b
    |我(?!们)[^，,。]{0,4}(?:喜欢|习惯|偏好|讨厌|一般|通常|总是|一向|从不)|叫我|我叫|(?:都|总是|一律)[^，,。]{0,12}我(?!们)"""
)
_LOCAL = lazy(
    r"""\b(?:we|our|us|here|today|for[ ]now|this|that|these|client|customer|team|company|repo\w*|project|branch)\b
    |我们|咱们|这[个里次些]|[本该此]|今天|暂时|客户|团队|公司|项目|仓库|分支|[/\\@]|\w_\w|\d{3}|(?-i:[a-z]\.[a-z]{2})"""
)


@dataclass(frozen=True)
class Draft:
    fact: Fact
    grounded: Grounded


class Drafter:
    def __init__(self, connection: Connection, settings: Settings, window: Window) -> None:
        self._connection, self._settings, self._window = connection, settings, window

    def draft(self, grounded: Grounded) -> Draft | None:
        try:
            text = screen_statement(grounded.text, self._settings)
        except Refused:
            return None
        fact = self._folded(self._fact(grounded, text), grounded)
        return None if self.unwanted(fact, grounded) else Draft(fact, grounded)

    def _fact(self, grounded: Grounded, text: str) -> Fact:
        claim, message, window, now = grounded.claim, grounded.message, self._window, clock.now()
        said_at = clock.to_datetime(message.time, zone_of(message.zone))
        # By rule and in the speaker's zone, never by the model's arithmetic.
        stated = zip(stated_validity(text, said_at), stated_validity(claim.quote, said_at), strict=True)
        start, end = (one or other for one, other in stated)
        start = start or min(message.time, now)
        about_user = claim.kind in ("user", "preference", "inference")
        experience = claim.kind == "experience" and not grounded.by_user
        own = experience or (about_user and not grounded.by_user)
        personal = end is None and self._is_personal(grounded, text)
        subject = claim.subject and not experience and label(claim.subject, self._settings)
        fingerprint = fingerprint_of(text)
        return Fact(
            project_id=user_wide(window.project) if personal else window.project,
            id=derived_id("f", message.id, fingerprint, window.project if personal else ""),
            text=text,
            fingerprint=fingerprint,
            subject=subject or None,
            valid_from=None if end is not None and end <= start else start,
            valid_to=end,
            recorded_at=now,
            source="extracted",
            authority=Authority.USER if grounded.by_user else Authority.AGENT,
            observer=observer_for(window.agent) if own else SHARED,
            about=USER if about_user else observer_for(window.agent) if experience else None,
            kind="experience" if experience else "world",
            session=message.session,
            branch=None if personal else window.branch,
            zone=message.zone,
            importance=_IMPORTANCE[grounded.by_user],
            used_at=now,
        )

    def _is_personal(self, grounded: Grounded, text: str) -> bool:
        """The model's word is not enough, since a mistake would carry one project's details into all others."""
        own = _ONESELF().search(grounded.sentence) or EVERYWHERE().search(grounded.sentence)
        if grounded.claim.kind != "preference" or not grounded.by_user or not own:
            return False
        name = (
            self._connection.scalar(select(projects.c.name).where(projects.c.id == team_of(self._window.project))) or ""
        )
        both = EVERYWHERE().sub(" ", f"{grounded.sentence}\n{text}\n{grounded.claim.subject or ''}")
        names_it = bool(words_of(name)) and words_of(name) <= words_of(both)
        return not names_it and not _LOCAL().search(both)

    def _folded(self, fact: Fact, grounded: Grounded) -> Fact:
        """What capture or the assistant took from the same words counts as the same fact, in the same scope."""
        project = self._window.project
        citers = [citer for _, citer in citers_of(self._connection, project, [grounded.message.id])]
        for scope in seen_from(project) if grounded.by_user else ():
            for earlier in facts_by_id(self._connection, scope, citers).values():
                if earlier.source in ("said", "tool") and _restates(fact.text, earlier.text):
                    kept = ("project_id", "fingerprint", "valid_from", "valid_to", "superseded_at", "superseded_by")
                    same = {name: getattr(earlier, name) for name in (*kept, "session", "session_only", "branch")}
                    if is_team(scope):
                        # The team has what was stored. What a model made of the conversation stays private.
                        same = {name: same[name] for name in ("fingerprint", "valid_from", "valid_to")}
                    return replace(fact, **same, subject=earlier.subject or fact.subject)
        return fact

    def unwanted(self, fact: Fact, grounded: Grounded) -> bool:
        """Whether it was stored, forgotten or purged before, or is only memory's own words coming back."""
        same, words = duplicates_of(self._connection, fact, hidden=True), words_of(fact.text)
        if fact.id in {each.id for each in same} or excluded(self._connection, fact.project_id, [fact.id]):
            return True
        # The user may say a forgotten thing again, and then means it again.
        said_at = grounded.message.time if grounded.by_user else 0
        if any(time >= said_at and share_within(old, words) >= _REPEATS for old, time in self._forgotten):
            return True
        if grounded.by_user:
            return False
        known = same or duplicates_of(self._connection, replace(fact, observer=SHARED), hidden=True)
        return bool(known) or any(share_within(words, each) >= _REPEATS for each in self._shown)

    @cached_property
    def _forgotten(self) -> list[tuple[frozenset[str], int]]:
        itself = (forgettings.c.project_id == facts.c.project_id) & (forgettings.c.cause == facts.c.id)
        query = select(facts.c.text, func.max(forgettings.c.time)).join(forgettings, itself).group_by(facts.c.text)
        rows = self._connection.execute(query.where(facts.c.project_id.in_(seen_from(self._window.project))))
        return [(words_of(text), time) for text, time in rows]

    @cached_property
    def _shown(self) -> list[frozenset[str]]:
        project = self._window.project
        refs = shown(self._connection, project, self._window.new[0].session)
        texts = (text for scope in seen_from(project) for text in texts_of(self._connection, scope, refs).values())
        return list(map(words_of, texts))


def _restates(text: str, earlier: str) -> bool:
    """A part of a statement is not the statement: superseding the part must leave the rest."""
    return states(earlier, text) or fingerprint_of(text) == fingerprint_of(earlier)
