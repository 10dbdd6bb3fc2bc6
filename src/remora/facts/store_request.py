"""Storing a fact on request."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from pydantic import Field
from sqlalchemy import Connection

from remora import clock, limits
from remora.archive.showings import note_shown
from remora.errors import Invalid
from remora.facts.authority import user_said
from remora.facts.conflicts import rivals_of
from remora.facts.fact import SHARED, USER, Authority, Fact, Scope, duplicates_of
from remora.facts.finding import find_fact
from remora.facts.perspective import observer_for
from remora.facts.replacing import settle_succession
from remora.facts.storing import (
    already_stored,
    as_restatement,
    check_authority,
    check_replaceable,
    fingerprint_of,
    stated_validity,
)
from remora.facts.support import announces_change, states
from remora.facts.versions import add_fact, supersede, update_fact
from remora.facts.views import FactView
from remora.facts.wording import subject_of
from remora.operation import Call, InProject, Name, Reply
from remora.projects.access import require_on
from remora.projects.finding import writable_project
from remora.projects.folders import Folder
from remora.projects.scopes import is_team, seen_from, team_of, user_wide
from remora.projects.things import Ref, credit
from remora.screening.screen import clean, clean_tags, label, screen_statement
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis
from remora.store.audit import record
from remora.store.ids import new_id
from remora.topics.topic import Topics, file_under, inherit_topics

_CORRECTION_IMPORTANCE = 0.85

ON_PAGE: list[Callable[[Call, Connection, Fact, str], str]] = []
"""Puts a fact on the page with this name, inside the transaction, and gives the page's id."""


class FactRequest(InProject):
    text: str = Field("", description="One self-contained statement, in the user's language.")
    quote: str | None = Field(
        None, max_length=limits.FACT_CHARS, description="The user's exact words in this conversation that state it."
    )
    subject: Name | None = Field(None, description="The one question it answers, such as 'test runner'.")
    valid_from: Name | None = Field(None, description="When it became true, if not now.")
    valid_to: Name | None = Field(None, description="When it expires: ISO, or words like 'until Friday'.")
    supersedes: Name | None = Field(None, description="The id of the fact it replaces.")
    correction: bool = Field(False, description="The replaced fact was never true.")
    scope: Scope | None = Field(None, description="Default project; user is all projects.")
    importance: float | None = Field(None, ge=0, le=1, description="From 0 to 1; 0.5 if left out.")
    tags: list[Name] = Field([], max_length=limits.LABELS, description="Labels.")
    topics: list[Name] = Field([], max_length=limits.LABELS, description="Existing topics to file it under.")
    page: Name | None = Field(None, description="Also put it on this page, new or not.")
    pinned: bool = Field(False, description="Keep it from fading.")
    private: bool = Field(False, description="On a team's server: keep it from the team.")
    about: Name | None = Field(None, description="The peer that it is about: user, or a name.")
    own_view: bool = Field(False, description="Keep it from other assistants than the one that is asking.")


class FactStored(Reply):
    id: str
    new: bool
    fact: FactView | None = None
    topics: list[str] = Field([])
    conflicts: list[FactView] = Field([])
    page: str | None = None

    def render(self) -> str:
        lines = ["Stored:" if self.new else "Already known:", self.fact.line() if self.fact else self.id]
        if self.page:
            lines.append(f"Page: {self.page}")
        if self.topics:
            lines.append(f"Topics: {', '.join(self.topics)}")
        if self.conflicts:
            lines += ["It conflicts with:", *(each.line() for each in self.conflicts[-5:])]
        return "\n".join(lines)


def store_fact(call: Call, request: FactRequest) -> FactStored:
    """Store a fact, or a new version of one."""
    app = call.app
    if "text" not in request.model_fields_set:
        raise Invalid("text: Field required")
    if len(request.text) > limits.FACT_CHARS:
        raise Invalid(
            f"text: a fact has at most {limits.FACT_CHARS} characters. With a title, it is stored as a document."
        )
    project = writable_project(app, request)
    require_on(call, "capture", project, request.session)
    text = screen_statement(request.text, app.settings)
    with app.db.write() as connection:
        old = find_fact(connection, seen_from(project), request.supersedes) if request.supersedes else None
        fact = _draft(call, request, text, project, old)
        if is_team(fact.project_id):
            call.require("write", "Storing a fact for the team")
        evidence = []
        if said := user_said(
            connection,
            project,
            request.session,
            request.quote,
            lambda words: states(words, text, old.text if old else ""),
        ):
            evidence = [Ref(project, said.id)]
            fact = as_restatement(connection, replace(fact, authority=Authority.USER), evidence[0])
        stored = _write(call, connection, fact, old, evidence)
        if stored.id == fact.id and is_team(fact.project_id):
            credit(connection, fact.ref, call.person)
            # The team's fact does not name the conversation, which has it in view.
            note_shown(connection, project, request.session or "", [fact.id] if request.session else [], "tool")
        topics = Topics(connection, seen_from(project))
        if old and not request.topics:
            inherit_topics(connection, stored.ref, [each.id for each in duplicates_of(connection, old)])
        if file_under(connection, stored.ref, topics.ids(request.topics)):
            record(connection, stored.project_id, call.actor, "file", stored.id)
        pages = [put_on(call, connection, stored, request.page) for put_on in ON_PAGE] if request.page else []
        conflicts, filed = rivals_of(connection, stored), topics.names_of([stored.id])[stored.id]
    zone = zone_of(request.zone)
    return FactStored(
        id=stored.id,
        new=stored.id == fact.id,
        fact=FactView.of(stored, zone),
        topics=filed,
        page=pages[0] if pages else None,
        conflicts=[FactView.of(each, zone) for each in conflicts],
    )


def _write(call: Call, connection: Connection, fact: Fact, old: Fact | None, evidence: list[Ref]) -> Fact:
    known = already_stored(connection, fact)
    if known and (old is None or old.superseded_by == known.id):
        return update_fact(connection, known, archived=False, used_at=fact.used_at) if known.archived else known
    if old:
        check_replaceable(old)
    if call.app.settings.screen_authority:
        check_authority(connection, fact, old)
    add_fact(connection, fact, call.actor, evidence)
    if old:
        supersede(connection, old, fact, call.actor)
    elif announces_change(fact.text):
        settle_succession(connection, fact, may_be_late=False)
    return fact


def _draft(call: Call, request: FactRequest, text: str, project: str, old: Fact | None) -> Fact:
    """The fact as asked for. A new version takes from the old one whatever the request leaves out."""
    settings, now = call.app.settings, now_for(request)
    scope = request.scope or (old.scope if old else "project")
    if scope == "session" and request.session is None:
        raise Invalid("A fact with scope session needs the session's id.")
    if old and scope != old.scope:
        raise Invalid(f"{old.id} has scope {old.scope}, and so must the fact that replaces it.")
    valid_from, valid_to = _validity(request, text, now, old if request.correction else None)
    importance = request.importance if request.importance is not None else old.importance if old else 0.5
    subject = label(request.subject, settings) if request.subject else (old and old.subject) or subject_of(text)
    about = clean(request.about, settings) if request.about else USER if scope == "user" else old and old.about
    if old and is_team(old.project_id) and (request.private or request.own_view):
        raise Invalid(f"{old.id} is the team's, and so must be the fact that replaces it.")
    owner = old.project_id if old else _owner(request, scope, project)
    return Fact(
        project_id=owner,
        id=new_id("f"),
        text=text,
        # "Likes tea" says two things of two people.
        fingerprint=fingerprint_of(text if about in (None, USER) or not request.about else f"{about}: {text}"),
        subject=subject or None,
        valid_from=valid_from,
        valid_to=valid_to,
        recorded_at=clock.to_millis(now),
        source="tool" if call.by_agent else "owner",
        authority=Authority.AGENT if call.by_agent else Authority.USER,
        observer=observer_for(request.agent and clean(request.agent, settings)) if request.own_view else SHARED,
        about=about or None,
        session=None if is_team(owner) else request.session,
        session_only=scope == "session",
        branch=None if scope == "user" else _branch(request),
        importance=max(importance, _CORRECTION_IMPORTANCE) if request.correction else importance,
        tags=clean_tags(request.tags, settings) or (old.tags if old else []),
        correction=request.correction,
        pinned=request.pinned or (old is not None and old.pinned),
        used_at=clock.to_millis(now),
    )


def _owner(request: FactRequest, scope: Scope, project: str) -> str:
    if scope == "user":
        return user_wide(project)
    is_own = scope == "session" or request.private or request.own_view or request.about == USER
    return project if is_own else team_of(project)


def _branch(request: FactRequest) -> str | None:
    if request.relayed:
        return request.relayed.branch
    return None if request.project else Folder.at(request.workspace).branch()


def _validity(request: FactRequest, text: str, now: datetime, corrected: Fact | None) -> tuple[int | None, int | None]:
    start = read_millis("valid_from", request.valid_from, now)
    end = read_millis("valid_to", request.valid_to, now, end=True)
    if start is not None and end is not None and end <= start:
        raise Invalid("valid_to must be later than valid_from.")
    said_at = now if start is None else clock.to_datetime(start, zone_of(request.zone))
    stated_start, stated_end = stated_validity(text, said_at)
    if end is None:
        end = stated_end or (corrected.valid_to if corrected else None)
    if start is None:
        start = stated_start or (corrected.valid_from if corrected else clock.to_millis(now))
    # Told only when something ended, one does not know when it began.
    return (None if start is not None and end is not None and end <= start else start), end
