"""Finds the passages that still say what a superseded or expired fact said."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from remora.facts.fact import Fact, select_facts
from remora.facts.sentences import SENTENCE
from remora.facts.tables import facts
from remora.facts.wording import denies
from remora.projects.scopes import SEEN, binding, team_of
from remora.projects.things import citers_of
from remora.search.overlap import mask_of, share_within, words_of
from remora.search.query import Match
from remora.store.prepared import Prepared

# How much of a fact's words a passage must hold to be saying the same, by how close it is known to be.
ANYWHERE_SHARE, SAME_TURN_SHARE = 0.8, 0.3
_NEWEST = 2000

_successor = facts.alias()
_ENDED = Prepared(
    select(facts.c.id, facts.c.text, facts.c.valid_to, facts.c.superseded_at, _successor.c.text.label("successor"))
    .outerjoin(_successor, (_successor.c.project_id == facts.c.project_id) & (_successor.c.id == facts.c.superseded_by))
    .where(facts.c.project_id.in_(SEEN), facts.c.valid_to <= bindparam("time"))
    .where(~facts.c.hidden, facts.c.kind != "observation")
    .order_by(facts.c.valid_to.desc())
    .limit(_NEWEST)
)

_words = lru_cache(maxsize=4 * _NEWEST)(words_of)


@lru_cache(maxsize=2 * _NEWEST)
def _outline(words: frozenset[str]) -> tuple[int, int]:
    """Their mask, and how many of them a passage may lack and still say the same."""
    return mask_of(map(hash, words)), len(words) - int(ANYWHERE_SHARE * len(words))


def ended_for_team(connection: Connection, chosen: Iterable[Fact], time: int) -> dict[str, str]:
    """For each private fact that says what the team's has since stopped saying, the id of the team's."""
    private = [fact for fact in chosen if team_of(fact.project_id) != fact.project_id]
    ended: dict[str, str] = {}
    for scope in {fact.project_id for fact in private}:
        own = [fact for fact in private if fact.project_id == scope]
        twins = select_facts(connection, team_of(scope), facts.c.fingerprint.in_({fact.fingerprint for fact in own}))
        for fact in own:
            same = [twin for twin in twins if twin.fingerprint == fact.fingerprint]
            if same and all(twin.ended(time) for twin in same):
                last = same[-1]
                ended |= {fact.id: last.id} if fact.time <= max(last.valid_to or 0, last.superseded_at or 0) else {}
    return ended


def outdated_passages(
    connection: Connection, project: str, matches: Sequence[Match], turns: Mapping[str, str | None], time: int
) -> dict[str, tuple[str, float]]:
    """For each such match, the fact's id and how much of the passage it makes up.

    `turns` gives the user message that each message belongs to.
    """
    ended = _ENDED.rows(connection, **binding(project), time=time) if matches else []
    if not ended:
        return {}
    cited = defaultdict(set)
    for ref, citer in citers_of(connection, project, {turn for turn in turns.values() if turn}):
        cited[ref].add(citer)
    found = {}
    worded = [(fact, fact.id, *_outline(_words(fact.text))) for fact in ended]
    for match in matches:
        words, from_turn = words_of(match.text), cited[turns.get(match.ref) or ""]
        absent = ~mask_of(map(hash, words))
        near = [fact for fact, id_, mask, spare in worded if (mask & absent).bit_count() <= spare or id_ in from_turn]
        if fact := next((fact for fact in near if _repeats(match, words, fact, fact.id in from_turn)), None):
            found[match.ref] = (fact.id, share_within(words, _words(fact.text)))
    return found


def _repeats(match: Match, words: frozenset[str], fact: Row[*tuple[Any, ...]], same_turn: bool) -> bool:
    old = _words(fact.text)
    share = share_within(old, words)
    if same_turn or share < ANYWHERE_SHARE:
        return same_turn and share >= SAME_TURN_SHARE
    # A user who says it again after it ended means it again; one who names its successor is announcing the change.
    renewed = match.role == "user" and match.time > max(fact.valid_to, fact.superseded_at or 0)
    changed = _words(fact.successor or "") - old
    dropped = old - _words(fact.successor or "")
    return (
        not renewed
        and _says_in_one_place(match.text, fact.text)
        and not (changed and changed <= words)
        and (not fact.successor or not dropped or bool(dropped & words))
    )


def _says_in_one_place(passage: str, fact: str) -> bool:
    """A long passage can hold all of a short fact's words, each in a sentence about something else."""
    sentences, count = SENTENCE().findall(passage), len(SENTENCE().findall(fact))
    stretches = (" ".join(sentences[start : start + count]) for start in range(len(sentences)))
    return any(
        share_within(_words(fact), words_of(each)) >= ANYWHERE_SHARE and not denies(each, fact) for each in stretches
    )
