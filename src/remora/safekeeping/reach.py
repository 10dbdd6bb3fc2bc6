"""What goes with a thing when it is forgotten or purged."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.archive.tables import messages, sessions, showings
from remora.facts.fact import facts_by_id
from remora.facts.stale import SAME_TURN_SHARE
from remora.facts.tables import facts
from remora.projects.finding import scopes_under
from remora.projects.scopes import is_team, is_user_wide, team_of, user_wide
from remora.projects.things import KINDS, Kind, Ref, citers_of, evidence_of
from remora.safekeeping.mentions import Mention, by_project, find_mentions, first_passages
from remora.safekeeping.statements import Statement
from remora.screening.trivia import is_trivial
from remora.search.overlap import share_within, words_of
from remora.search.passages import texts_of
from remora.search.tables import passages
from remora.store.database import batches

# A fact that an agent stored in the same conversation, with this much of its words from the message, came from it.
_TAKEN_FROM = 0.6


@dataclass
class Reach:
    project: str
    things: set[Ref]
    """The thing, its parts, and everything derived from them."""
    statements: list[Statement]
    outliving: list[str] = field(default_factory=list)
    """Of an old version, the later facts and rules that have its wording. They stay whole."""

    private: list[str] = field(default_factory=list)
    """For a team's thing, the scope of the person who asks. Other people's conversations are not searched."""

    def scopes(self, connection: Connection) -> list[str]:
        return [*scopes_under(connection, self.project), *self.private]

    def mentions(self, connection: Connection, *, thorough: bool) -> dict[Ref, Mention]:
        going = {thing.id for thing in self.things}
        return find_mentions(connection, self.scopes(connection), self.statements, going, thorough)


def scopes_around(connection: Connection, project: str) -> list[str]:
    """Those whose things can rest on this one's. Neither a team's nor a person's ever goes with another's."""
    if is_user_wide(project) or is_team(project):
        return scopes_under(connection, project)
    return [project, user_wide(project)]


def reach_of(connection: Connection, kind: Kind, row: Row[Any], *, purging: bool = False) -> Reach:
    itself = Ref(row.project_id, row.id)
    own = with_parts(connection, kind, row)
    things = with_derived(connection, own, adopted=purging)
    if kind.table is sessions:
        return Reach(row.project_id, things, _statements(connection, _heard_elsewhere(connection, things)))
    words = kind.words(connection, row)
    statements = _statements(connection, things - own)
    found = _statements(connection, [itself]) or ([Statement(words, 0)] if words else [])
    if found and not is_trivial(words or found[0].text):
        statement = replace(found[0], text=words or found[0].text)
        if words:
            statement.sources |= {ref.id for thing in own for ref in evidence_of(connection, thing)}
        # Forgetting one message is no reason to lose the other times that the user said the same.
        statement.said_by_user_too = purging or kind.table is not messages
        statements.insert(0, statement)
        if later := _outliving(connection, itself, set(kind.versions(connection, row)), statement, things):
            statement.said_by_user_too = False
            if not all(statement.denied_in(text) for text in later.values()):
                statements = [replace(statement, still_holds=True)]
            return Reach(row.project_id, things, statements, sorted(later))
    return Reach(row.project_id, things, statements)


def _outliving(
    connection: Connection, old: Ref, versions: set[str], statement: Statement, going: set[Ref]
) -> dict[str, str]:
    """If it has ended: its later versions that hold its wording, and whatever later says just the same."""
    own = first_passages(connection, old.project, [old.id])
    if not own or own[0].valid_to is None or (own[0].valid_to > clock.now() and own[0].known_to is None):
        return {}
    query = select(passages.c.project_id, passages.c.ref, passages.c.text).where(
        passages.c.kind.in_(("fact", "rule")),
        passages.c.state != "hidden",
        passages.c.valid_to.is_(None) | (passages.c.valid_to > own[0].valid_to),
    )
    rows = connection.execute(query.where(passages.c.project_id.in_(scopes_under(connection, old.project))))
    return {
        ref: text
        for project, ref, text in rows
        if Ref(project, ref) not in going
        and (words_of(text) == statement.words or (ref in versions and statement.verbatim(text)))
    }


def quoted_for_team(connection: Connection, things: set[Ref]) -> set[Ref]:
    """The facts that a person stored for their team on a quote from these. Only a purge takes them along."""
    quoting = set()
    for project, ids in by_project(things).items():
        if is_team(team := team_of(project)) and team != project:
            citers = [citer for _, citer in citers_of(connection, project, ids)]
            quoting |= {fact.ref for fact in facts_by_id(connection, team, citers).values()}
    return with_derived(connection, quoting)


def with_parts(connection: Connection, kind: Kind, row: Row[Any]) -> set[Ref]:
    own = {Ref(row.project_id, row.id), *kind.parts(connection, row)}
    if kind.table is sessions:
        own |= _facts_stored_in(connection, row.project_id, row.id).keys()
    elif kind.table is messages:
        # A fork of a conversation may have copied the message.
        copies = select(messages.c.id).filter_by(project_id=row.project_id, key=row.key, time=row.time)
        texts = texts_of(connection, row.project_id, connection.scalars(copies).all())
        own |= {Ref(row.project_id, id_) for id_, text in texts.items() if text == texts[row.id]}
        said = words_of(texts[row.id])
        stored = _facts_stored_in(connection, row.project_id, row.session, facts.c.source == "tool")
        own |= {ref for ref, text in stored.items() if share_within(words_of(text), said) >= _TAKEN_FROM}
    return own


def with_derived(connection: Connection, refs: Iterable[Ref], *, adopted: bool = True) -> set[Ref]:
    """`adopted` takes in what a person has made their own, too."""
    reached, frontier = set(refs), set(refs)
    while frontier:
        derived: set[Ref] = set()
        for project, ids in by_project(frontier).items():
            for batch in batches({citer for _, citer in citers_of(connection, project, ids)}):
                scopes = scopes_around(connection, project)
                for kind in KINDS.values():
                    table = kind.table
                    query = select(table.c.project_id, table.c.id).where(table.c.id.in_(batch))
                    if not adopted and kind.adopted is not None:
                        query = query.where(~kind.adopted)
                    derived |= {Ref(*row) for row in connection.execute(query.where(table.c.project_id.in_(scopes)))}
        frontier = derived - reached
        reached |= derived
    return reached


def _facts_stored_in(connection: Connection, project: str, session: str, *where: Any) -> dict[Ref, str]:
    query = select(facts.c.id, facts.c.text).where(facts.c.project_id == project, facts.c.session == session, *where)
    return {Ref(project, id_): text for id_, text in connection.execute(query)}


def _heard_elsewhere(connection: Connection, things: set[Ref]) -> set[Ref]:
    """Of a whole session, only its facts and what recall showed can have reached other conversations."""
    heard = set()
    for project, ids in by_project(things).items():
        shown = select(showings.c.ref).where(showings.c.project_id == project)
        stated = select(facts.c.id).where(facts.c.project_id == project)
        heard |= {Ref(project, id_) for id_ in set(ids).intersection(connection.scalars(shown.union(stated)))}
    return heard


def _statements(connection: Connection, refs: Iterable[Ref]) -> list[Statement]:
    statements = []
    for project, ids in by_project(refs).items():
        texts = texts_of(connection, project, ids)
        for row in first_passages(connection, project, ids):
            if row.kind == "message":
                statements.append(Statement(texts[row.ref], row.time, {row.ref}))
            else:
                statements.append(Statement(texts[row.ref], row.known_from or row.time, turn_share=SAME_TURN_SHARE))
    return statements
