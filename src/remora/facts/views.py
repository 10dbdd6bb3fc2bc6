"""Facts as callers see them."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock
from remora.archive.messages import message_rows
from remora.errors import NotFound
from remora.facts.conflicts import rivals_of
from remora.facts.fact import Authority, Basis, Fact, FactKind, Scope, Status, duplicates_of
from remora.facts.perspective import viewer
from remora.facts.proof import observation_label, proof_counts
from remora.facts.versions import history_of
from remora.operation import Call, Model, Reply
from remora.projects.anchor_notes import anchor_notes
from remora.projects.scopes import is_user_wide, person_of
from remora.projects.things import ReadRequest, evidence_of
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.passages import texts_of
from remora.search.snippets import snippet

_EVIDENCE_CHARS = 300


def validity_note(valid_to: datetime | None, status: str) -> str:
    if valid_to is None:
        return "" if status == "current" else f", {status}"
    # The end is the first moment outside, and midnight should read as the day before.
    last_day = clock.to_datetime(clock.to_millis(valid_to) - 1, valid_to.tzinfo or zone_of(None)).date()
    return f", until {last_day}" if status == "current" else f", {status}, held until {last_day}"


class FactView(Model):
    id: str
    text: str
    status: Status
    subject: str | None
    scope: Scope
    time: datetime
    valid_from: datetime | None
    valid_to: datetime | None
    recorded_at: datetime
    superseded_at: datetime | None
    superseded_by: str | None
    source: str
    authority: str
    observer: str
    about: str | None
    kind: FactKind
    basis: Basis | None
    session: str | None
    branch: str | None
    importance: float
    tags: list[str]
    correction: bool
    pinned: bool
    code_note: str | None = None
    """What has become of the code that it names."""
    private: bool = False
    """On a team's server, that only its person sees it."""
    proof: int | None = None
    """How many different facts an observation rests on."""

    @classmethod
    def of(cls, fact: Fact, zone: tzinfo) -> "FactView":
        values = {
            name: getattr(fact, name) for name in cls.model_fields if name not in ("code_note", "private", "proof")
        }
        zone = zone_of(fact.zone) if fact.zone else zone
        for name in ("time", "valid_from", "valid_to", "recorded_at", "superseded_at"):
            values[name] = None if values[name] is None else clock.to_datetime(values[name], zone)
        values.update(status=fact.status(clock.now()), authority=Authority(fact.authority).name.lower())
        return cls(**values, private=person_of(fact.project_id) is not None)

    def line(self) -> str:
        origin = observation_label(self.basis, self.proof) if self.basis else f"by {self.authority}"
        label = f"{self.time.date()} {origin}{validity_note(self.valid_to, self.status)}"
        label += ", private" * self.private
        label += f", {self.code_note}" if self.code_note else ""
        return f"- [{self.id} {label}] {one_line(self.text)}"


def fact_views(connection: Connection, chosen: Sequence[Fact], zone: tzinfo) -> list[FactView]:
    """With a word on the code that each names, if that has moved on."""
    notes = anchor_notes(connection, list({fact.project_id for fact in chosen}), [fact.id for fact in chosen])
    views = [FactView.of(fact, zone) for fact in chosen]
    proofs = proof_counts(connection, chosen)
    for view in views:
        view.proof = proofs.get(view.id)
        view.code_note = notes[view.id].text if view.id in notes else None
    return views


class Evidence(Model):
    id: str
    role: str | None
    session: str | None
    text: str


class FactDetail(Reply):
    fact: FactView
    history: list[FactView]
    duplicates: list[FactView]
    conflicts: list[FactView]
    evidence: list[Evidence]

    def render(self) -> str:
        fact = self.fact
        details = {"subject": fact.subject, "tags": ", ".join(fact.tags), "scope": fact.scope, "branch": fact.branch}
        details |= {"source": fact.source, "importance": "pinned" if fact.pinned else str(fact.importance)}
        lines = [fact.line(), "; ".join(f"{name}: {value}" for name, value in details.items() if value)]
        for title, group in (
            ("History", self.history),
            ("Also stored as", self.duplicates),
            ("Conflicts with", self.conflicts),
        ):
            if [each for each in group if each.id != fact.id]:
                lines += [f"{title}:", *(each.line() for each in group)]
        if self.evidence:
            lines += [
                "Evidence:",
                *(f"- [{each.id} {each.role or 'fact'}] {one_line(each.text)}" for each in self.evidence),
            ]
        return "\n".join(lines)


def show_fact(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> FactDetail:
    fact, zone = Fact.of(row), zone_of(request.zone)
    if not fact.seen_by(viewer(call, request)):
        raise NotFound(f"{fact.id} is another assistant's own.")
    evidence = []
    for ref in evidence_of(connection, fact.ref):
        # A user-wide fact is for every project, but the conversation behind it is not.
        if call.by_agent and is_user_wide(fact.project_id) and ref.project != fact.project_id:
            continue
        message = message_rows(connection, ref.project, [ref.id]).get(ref.id)
        text = texts_of(connection, ref.project, [ref.id]).get(ref.id)
        if text and not (message and message.hidden):
            role, session = (message.role, message.session) if message else (None, None)
            evidence.append(
                Evidence(id=ref.id, role=role, session=session, text=snippet(text, fact.text, _EVIDENCE_CHARS))
            )
    return FactDetail(
        fact=fact_views(connection, [fact], zone)[0],
        history=[FactView.of(each, zone) for each in history_of(connection, fact)],
        duplicates=[FactView.of(each, zone) for each in duplicates_of(connection, fact) if each.id != fact.id],
        conflicts=[FactView.of(each, zone) for each in rivals_of(connection, fact)],
        evidence=evidence,
    )
