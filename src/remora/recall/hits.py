"""From the searcher's matches to what a caller is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from pydantic import Field
from sqlalchemy import Connection

from remora import clock
from remora.archive.messages import circumstances_of
from remora.facts.fact import Authority, Basis, Fact, facts_by_id
from remora.facts.proof import observation_label, proof_counts
from remora.facts.stale import ended_for_team, outdated_passages
from remora.facts.views import validity_note
from remora.operation import Model
from remora.playbook.stale import outdated_by_rules
from remora.projects.anchor_notes import ANCHORED_KINDS, anchor_notes
from remora.projects.scopes import is_team, team_of
from remora.projects.things import Ref, authors_of, citers_of, shared_by
from remora.repository.labels import labels_of
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.overlap import share_within, words_of
from remora.search.query import Match

# The share of its score that a memory loses when the code that it names is gone.
_STALE_LOSS = 0.4
_REPEATS = 0.7


class Hit(Model):
    id: str
    kind: str
    text: str
    time: datetime
    score: float
    project: str
    session: str | None = None
    key: str | None = None
    role: str | None = Field(None, description="Who said it or, for a fact, whose authority it has.")
    speaker: str | None = None
    author: str | None = Field(None, description="Who stored it for the team, or shared it.")
    branch: str | None = None
    status: str = Field("current", description="A fact's status; `outdated` for a passage whose fact has ended.")
    valid_to: datetime | None = None
    outdated_with: str | None = Field(None, description="That fact's id.")
    title: str | None = Field(None, description="A document's title and path, or a commit's short hash.")
    possibly_stale: bool = Field(False, description="A file or symbol that it names is gone.")
    code_note: str | None = Field(None, description="What has become of the code that it names.")
    basis: Basis | None = Field(None, description="What an observation is.")
    proof: int | None = Field(None, description="How many different facts an observation rests on.")
    signals: dict[str, float] | None = Field(None, description="The parts of the score.")

    def line(self, text: str | None = None) -> str:
        who = (
            f"fact by {self.role}"
            if self.kind == "fact"
            else one_line(self.title or self.speaker or self.role or self.kind)
        )
        who = observation_label(self.basis, self.proof) if self.basis else who
        who += f", from {self.author}" if self.author not in (None, self.speaker) else ""
        branch = f", on {one_line(self.branch)}" if self.branch not in (None, "main", "master") else ""
        note = (
            f", OUTDATED, see {self.outdated_with}" if self.outdated_with else validity_note(self.valid_to, self.status)
        )
        note += f", {self.code_note}" if self.code_note else ""
        return f"- [{self.id} {self.time.date()} {who}{branch}{note}] {one_line(self.text if text is None else text)}"


@dataclass(frozen=True)
class Found:
    hit: Hit
    fact: Fact | None = None
    stale_share: float = 0.0
    """How much of an outdated passage is the outdated statement."""


def resolve(
    connection: Connection, matches: Sequence[Match], time: int, zone: tzinfo, person: str | None = None
) -> list[Found]:
    """Fold duplicate facts, and mark the passages that were outdated at `time` and put them last.

    A `person` finds their originals, and not the copies that they gave to the team.
    """
    if person and (copies := shared_by(connection, person, (Ref(each.project_id, each.ref) for each in matches))):
        matches = [each for each in matches if (each.project_id, each.ref) not in copies]
    found: dict[tuple[str, str], Found] = {}
    for project in {match.project_id for match in matches}:
        own = [match for match in matches if match.project_id == project]
        by_id = {each.hit.id: each for each in _resolve_in(connection, project, own, time, zone)}
        by_id |= _repeated_by_pages(connection, project, by_id)
        found |= {(project, id_): each for id_, each in by_id.items()}
    folded: dict[object, Found] = {}
    for match in matches:
        if each := found.get((match.project_id, match.ref)):
            same = (each.fact.fingerprint, each.hit.status) if each.fact else each.hit.id
            first = folded.setdefault(key := (team_of(match.project_id), same), each)
            # Of a private fact and the team's, the team's is the one to cite or replace.
            if first.hit.project != match.project_id and is_team(match.project_id):
                each.hit.score, folded[key] = first.hit.score, each
    ranked = list(folded.values())
    if any(each.hit.possibly_stale for each in ranked):
        ranked.sort(key=lambda each: -each.hit.score)
    return sorted(ranked, key=lambda each: each.hit.outdated_with is not None)


def _repeated_by_pages(connection: Connection, project: str, found: dict[str, Found]) -> dict[str, Found]:
    """For a page line that says little more than one of its sources here, that source, which takes its place."""
    lines = {id_: each.hit for id_, each in found.items() if each.hit.kind == "page"}
    repeated: dict[str, Found] = {}
    for ref, citer in citers_of(connection, project, found.keys() - lines.keys()) if lines else ():
        line, source = lines.get(citer), found[ref]
        if line and citer not in repeated and share_within(words_of(line.text), words_of(source.hit.text)) >= _REPEATS:
            score = max(line.score, source.hit.score)
            repeated[citer] = replace(source, hit=source.hit.model_copy(update={"score": score}))
    return repeated


def _resolve_in(connection: Connection, project: str, matches: list[Match], time: int, zone: tzinfo) -> list[Found]:
    said = [match for match in matches if match.kind == "message"]
    rows = circumstances_of(connection, project, [match.ref for match in said])
    facts = facts_by_id(connection, project, [match.ref for match in matches if match.kind == "fact"])
    outdated = outdated_passages(connection, project, said, {id_: row.turn for id_, row in rows.items()}, time)
    outdated = outdated_by_rules(connection, project, said, time) | outdated
    outdated |= {id_: (twin, 1.0) for id_, twin in ended_for_team(connection, facts.values(), time).items()}
    authors = authors_of(connection, project, (match.ref for match in matches))
    titles, proofs = labels_of(connection, project, matches), proof_counts(connection, facts.values())
    notes = anchor_notes(connection, [project], [match.ref for match in matches if match.kind in ANCHORED_KINDS])
    found = []
    for match in matches:
        # "Yesterday", said just after midnight, is a day only where it was said.
        fact, row = facts.get(match.ref), rows.get(match.ref)
        own = fact or row
        local = zone_of(own.zone) if own and own.zone else zone
        outdated_with, share = outdated.get(match.ref, (None, 0.0))
        hit = Hit(
            id=match.ref,
            kind=match.kind,
            text=match.text,
            time=clock.to_datetime(match.time, local),
            score=round(match.score, 4),
            project=project,
            session=match.source_id,
            key=row.key if row else None,
            branch=own.branch if own else None,
            status="outdated" if outdated_with else "current",
            outdated_with=outdated_with,
            role=match.role,
            speaker=match.speaker,
            author=authors.get(match.ref),
            signals=dict(match.signals) or None,
            title=titles.get(match.ref),
        )
        if note := notes.get(match.ref):
            hit.code_note, hit.possibly_stale = note
            hit.score = round(hit.score - _STALE_LOSS * abs(hit.score) * note.stale, 4)
        if fact:
            hit.text, hit.role = fact.text, Authority(fact.authority).name.lower()
            hit.status, hit.basis, hit.proof = fact.status(clock.now()), fact.basis, proofs.get(fact.id)
            hit.valid_to = None if fact.valid_to is None else clock.to_datetime(fact.valid_to, local)
            hit.status = "outdated" if outdated_with else hit.status
            found.append(Found(hit, fact, share))
        elif row and not row.hidden:
            found.append(Found(hit, stale_share=share))
        elif match.kind not in ("fact", "message"):
            found.append(Found(hit))
    return found
