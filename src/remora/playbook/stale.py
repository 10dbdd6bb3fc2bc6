"""Finds the passages that still give a rule which no longer applies."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from remora.facts.stale import ANYWHERE_SHARE
from remora.playbook.rule import standing_rules
from remora.playbook.tables import rules
from remora.projects.scopes import SEEN, binding, seen_from
from remora.search.overlap import share_within, words_of
from remora.search.query import Match
from remora.store.prepared import Prepared

_NEWEST = 200

_ENDED = Prepared(
    select(*rules.c["id", "text", "valid_to"])
    .where(rules.c.project_id.in_(SEEN), rules.c.valid_to <= bindparam("time"))
    .where(rules.c.state.not_in(["proposed", "rejected"]), ~rules.c.hidden)
    .order_by(rules.c.valid_to.desc())
    .limit(_NEWEST)
)


def outdated_by_rules(
    connection: Connection, project: str, matches: Sequence[Match], time: int
) -> dict[str, tuple[str, float]]:
    """For each such match, the rule's id and how much of the passage it makes up."""
    rows = _ENDED.rows(connection, **binding(project), time=time) if matches else []
    if not rows:
        return {}
    ended = [(row, words_of(row.text)) for row in rows]
    standing = [words_of(rule.text) for rule in standing_rules(connection, seen_from(project), time)]
    found = {}
    for match in matches:
        words = words_of(match.text)
        for row, said in ended:
            # Said again after it ended, or in the words of a rule that stands, it is meant again.
            gives_it = match.time <= row.valid_to and share_within(said, words) >= ANYWHERE_SHARE
            if gives_it and not any(rule <= words for rule in standing):
                found[match.ref] = (row.id, share_within(words, said))
                break
    return found
