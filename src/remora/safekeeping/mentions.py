"""Finds the other things that say a statement too."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, select

from remora.archive.tables import messages, showings
from remora.projects.things import Ref
from remora.safekeeping.statements import Span, Statement, without
from remora.search.passages import texts_of
from remora.search.tables import passages
from remora.store.database import batches

# A word in more passages than this is part of the project's language, and gives nothing away.
_RARE_PASSAGES = 20
_SCANNED_AT_ONCE = 200
# A phone number or a code, which nobody comes up with by chance.
_UNGUESSABLE = re.compile(r"(?=.*\d).{8,}")


@dataclass
class Mention:
    kind: str
    role: str | None
    session: str | None
    time: int
    text: str
    spans: list[Span] = field(default_factory=list)

    @property
    def rest(self) -> str:
        return without(self.text, self.spans)


def find_mentions(
    connection: Connection, projects: Sequence[str], statements: Sequence[Statement], going: Set[str], thorough: bool
) -> dict[Ref, Mention]:
    """`going` are ids that need no looking at. Also works out each statement's own words.

    `thorough` counts a single one of those in the answer to it, and its wording where that is denied.
    What merely shares a rare name comes without spans.
    """
    holders = _holders(connection, projects, statements, going)
    shown = select(showings.c.session, showings.c.ref).where(showings.c.project_id.in_(projects))
    shown_in = {session for session, ref in connection.execute(shown) if ref in going}
    found: dict[Ref, Mention] = {}
    for statement in statements:
        turn = _turn_of(connection, projects, statement, going)
        rare = statement.clues & holders.keys()
        refs = turn.union(*(holders[key] for key in (*rare, *_ends(statement))))
        found |= _read(connection, refs - found.keys())
        said = {ref for ref in refs if _mark_wording(statement, ref, found[ref], thorough)}
        first = min([statement.time, *(found[ref].time for ref in said)])
        answers = {ref for ref in refs if found[ref].role == "assistant"}
        later = said | turn | {ref for ref in answers if found[ref].time >= first}
        # An assistant that never saw the statement says "Kubernetes" of its own accord.
        heard_in = shown_in | {found[ref].session for ref in said | turn}
        informed = {ref for ref in later if found[ref].session in heard_in}
        statement.own_words = {
            clue for clue in rare if holders[clue] <= (later if _UNGUESSABLE.match(clue) else informed)
        }
        for ref in answers:
            mention = found[ref]
            mention.spans += statement.said_back(mention.text, same_turn=ref in turn)
            mention.spans += statement.giveaways(mention.text, names_only=not (thorough and ref in turn))
        for ref in said:
            found[ref].spans += statement.giveaways(found[ref].text)
    names = {name for statement in statements for name in statement.names & holders.keys()}
    sharing = {ref for name in names for ref in holders[name]}
    return {ref: mention for ref, mention in found.items() if mention.spans or ref in sharing}


def _mark_wording(statement: Statement, ref: Ref, mention: Mention, thorough: bool) -> bool:
    """Whether this holds the statement word for word, or is the message that it was taken from."""
    is_source = ref.id in statement.sources
    if not (is_source or statement.said_by_user_too or mention.role == "assistant"):
        return False
    spans = statement.verbatim(mention.text)
    if spans and not (thorough or is_source) and statement.denied_in(mention.text):
        return False
    if is_source and not spans:
        spans = list(statement.said_back(mention.text, same_turn=True)) or [(0, len(mention.text))]
    mention.spans += spans
    return bool(spans)


def _ends(statement: Statement) -> set[str]:
    """The wording may lie across two passages, so its two ends are looked for."""
    words = statement.core.lower().split() if statement.wording else []
    return {" ".join(words[:3])[:12], " ".join(words[-3:])[-12:]} if words else set()


def _holders(
    connection: Connection, projects: Sequence[str], statements: Sequence[Statement], going: Set[str]
) -> dict[str, set[Ref]]:
    """In one pass, what holds each rare clue and each end."""
    ends = {end for statement in statements for end in _ends(statement)}
    holders: dict[str, set[Ref]] = {key: set() for key in ends.union(*(each.clues for each in statements))}
    query = select(passages.c.project_id, passages.c.ref, passages.c.text).where(passages.c.project_id.in_(projects))
    for chunk in connection.execute(query).partitions(_SCANNED_AT_ONCE) if holders else ():
        texts = [(project, ref, " ".join(text.lower().split())) for project, ref, text in chunk if ref not in going]
        joined = "\n".join(text for _, _, text in texts)
        for key in [key for key in holders if key in joined]:
            holders[key].update(Ref(project, ref) for project, ref, text in texts if key in text)
            if len(holders[key]) > _RARE_PASSAGES and key not in ends:
                del holders[key]
    return holders


def _turn_of(connection: Connection, projects: Sequence[str], statement: Statement, going: Set[str]) -> set[Ref]:
    within = messages.c.project_id.in_(projects)
    sessions = select(messages.c.session).where(within, messages.c.id.in_(statement.sources))
    of_turn = messages.c.id.in_(statement.sources) | messages.c.turn.in_(statement.sources)
    query = select(messages.c.project_id, messages.c.id).where(within, messages.c.session.in_(sessions), of_turn)
    return {Ref(*row) for row in connection.execute(query) if row.id not in going}


def _read(connection: Connection, refs: Iterable[Ref]) -> dict[Ref, Mention]:
    found = {}
    for project, ids in by_project(refs).items():
        texts = texts_of(connection, project, ids)
        for row in first_passages(connection, project, ids):
            found[Ref(project, row.ref)] = Mention(row.kind, row.role, row.source_id, row.time, texts[row.ref])
    return found


def first_passages(connection: Connection, project: str, ids: Iterable[str]) -> list[Row[Any]]:
    query = select(passages).where(passages.c.project_id == project, passages.c.part == 0)
    return [row for batch in batches(ids) for row in connection.execute(query.where(passages.c.ref.in_(batch)))]


def by_project(refs: Iterable[Ref]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for ref in refs:
        grouped[ref.project].append(ref.id)
    return grouped
