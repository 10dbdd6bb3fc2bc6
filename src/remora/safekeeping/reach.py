"""What goes with a thing when it is forgotten or purged."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, or_, select

from remora.archive.messages import Message, read_messages
from remora.archive.tables import messages
from remora.facts.stale import SAME_TURN_SHARE
from remora.projects.finding import USER_WIDE, all_projects
from remora.projects.things import KINDS, Kind, Ref, citers_of, evidence_of
from remora.search.overlap import share_within, words_of
from remora.search.tables import passages
from remora.store.database import batches

# Shorter texts turn up in other messages by chance, and longer ones are not repeated word for word.
_DISTINCTIVE_BYTES = range(10, 30_000)


@dataclass
class Reach:
    things: set[Ref]
    """The thing, its parts, and everything derived from them."""
    mentions: dict[Ref, Message] = field(default_factory=dict)
    """Other messages that say the same."""
    wording: re.Pattern[str] | None = None

    @property
    def everything(self) -> set[Ref]:
        return self.things | self.mentions.keys()


def reach_of(connection: Connection, kind: Kind, row: Row[Any], *, users_words: bool = True) -> Reach:
    """Without `users_words`, no other message of the user's is touched."""
    own = {Ref(row.project_id, row.id), *kind.parts(connection, row)}
    reach = Reach(with_derived(connection, own))
    if not (words := kind.words(connection, row)):
        return reach
    core = words.strip().rstrip(".。!！")
    if len(core.encode()) in _DISTINCTIVE_BYTES:
        reach.wording = re.compile(r"(?<![a-z0-9])" + r"\s+".join(map(re.escape, core.split())) + r"(?![a-z0-9])", re.I)
        for project in all_projects(connection) if row.project_id == USER_WIDE else [row.project_id]:
            candidates = _messages(connection, project, _holding_an_end(connection, project, core))
            reach.mentions |= {Ref(project, each.id): each for each in candidates if reach.wording.search(each.text)}
    for source in {ref for thing in own for ref in evidence_of(connection, thing)}:
        reach.mentions |= _turn_behind(connection, source, words)
    # Forgetting one message is no reason to lose the times that the user said the same.
    spared = not users_words or kind.table is messages
    reach.mentions = {
        ref: message
        for ref, message in reach.mentions.items()
        if ref not in reach.things and not (spared and message.role == "user")
    }
    return reach


def with_derived(connection: Connection, refs: Iterable[Ref]) -> set[Ref]:
    reached, frontier = set(refs), set(refs)
    while frontier:
        derived: set[Ref] = set()
        for project, ids in by_project(frontier).items():
            for batch in batches({citer for _, citer in citers_of(connection, project, ids)}):
                for table in (kind.table for kind in KINDS.values()):
                    query = select(table.c.project_id, table.c.id).where(table.c.id.in_(batch))
                    scopes = all_projects(connection) if project == USER_WIDE else [project, USER_WIDE]
                    derived |= {Ref(*row) for row in connection.execute(query.where(table.c.project_id.in_(scopes)))}
        frontier = derived - reached
        reached |= derived
    return reached


def by_project(refs: Iterable[Ref]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for ref in refs:
        grouped[ref.project].append(ref.id)
    return grouped


def _holding_an_end(connection: Connection, project: str, text: str) -> set[str]:
    """The text may lie across two passages, so look for its two ends."""
    words = text.split()
    ends = {max(half or words, key=len)[cut] for half, cut in ((words[:3], slice(8)), (words[-3:], slice(-8, None)))}
    holds = or_(*(passages.c.text.icontains(end, autoescape=True) for end in ends))
    return set(connection.scalars(select(passages.c.ref).where(passages.c.project_id == project, holds)))


def _messages(connection: Connection, project: str, ids: Iterable[str]) -> Iterable[Message]:
    for batch in batches(ids, 1000):
        yield from read_messages(connection, project, messages.c.id.in_(batch), hidden=True)


def _turn_behind(connection: Connection, source: Ref, words: str) -> dict[Ref, Message]:
    """The message that a statement was taken from, and the answers to it that say the statement back."""
    found = {}
    for said in _messages(connection, source.project, [source.id]):
        found[source] = said
        answers = (messages.c.session == said.session, messages.c.turn == said.id, messages.c.role != "user")
        for answer in read_messages(connection, source.project, *answers, hidden=True):
            if share_within(words_of(words), words_of(answer.text)) >= SAME_TURN_SHARE:
                found[Ref(source.project, answer.id)] = answer
    return found
