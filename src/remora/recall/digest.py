"""The few facts that a conversation should know from the start."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo

from sqlalchemy import BigInteger, Connection, String, bindparam, exists, func, select

from remora.facts.fact import SHARED, Authority, Fact, true_at
from remora.facts.stale import ended_for_team
from remora.facts.tables import facts
from remora.projects.anchor_notes import AnchorNote
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.moments import day

DIGEST_CHARS = 400
# A fact is shown whole or not at all, since half a sentence can say the opposite.
_FACT_CHARS = 240
_CANDIDATES = 16

_NOW = bindparam("now", type_=BigInteger)
_top, _rival = facts.alias(), facts.alias()
_TRUE_NOW = {
    table: (
        ~table.c.hidden,
        ~table.c.session_only,
        true_at(_NOW, table),
    )
    for table in (_top, _rival)
}
_best = (
    select(_top)
    .where(_top.c.project_id == bindparam("project"), ~_top.c.archived, *_TRUE_NOW[_top])
    .where(_top.c.observer.in_([SHARED, func.coalesce(bindparam("viewer", type_=String), _top.c.observer)]))
    .where(func.length(_top.c.text) <= _FACT_CHARS)
    .order_by(_top.c.pinned.desc(), _top.c.importance.desc(), _top.c.recorded_at.desc())
    .limit(_CANDIDATES)
    .subquery()
)
# Of facts in conflict, the older must not pass as the one that holds.
_OVERTAKEN = exists().where(
    _rival.c.project_id == _best.c.project_id,
    _rival.c.subject == _best.c.subject,
    _rival.c.observer.in_([SHARED, _best.c.observer]),
    _rival.c.fingerprint != _best.c.fingerprint,
    _rival.c.valid_from > _best.c.valid_from,
    _rival.c.authority >= _best.c.authority,
    func.coalesce(_rival.c.settled_at, 0) != func.coalesce(_best.c.settled_at, -1),
    *_TRUE_NOW[_rival],
)
_BEST = select(_best).where(~_OVERTAKEN)
_BY_ID = select(facts).where(
    facts.c.project_id.in_(bindparam("projects", expanding=True)), facts.c.id.in_(bindparam("ids", expanding=True))
)


def choose_facts(
    connection: Connection, projects: Sequence[str], viewer: str | None, now: int, half_life_days: float
) -> list[Fact]:
    """Candidates for the digest, best first, one for each subject."""

    def worth(fact: Fact) -> tuple[bool, float, int, str]:
        stated = 0.2 * (fact.authority >= Authority.USER)
        return fact.pinned, fact.importance + stated + 0.3 * fact.strength(now, half_life_days), fact.time, fact.id

    asked = {"viewer": viewer, "now": now}
    rows = (row for project in projects for row in connection.execute(_BEST, asked | {"project": project}))
    chosen, said = [], set[object]()
    candidates = sorted(map(Fact.of, rows), key=worth, reverse=True)
    ended = ended_for_team(connection, candidates, now)
    for fact in (each for each in candidates if each.id not in ended):
        about = {fact.fingerprint, (fact.subject, fact.project_id) if fact.subject else fact.id}
        if not about & said:
            chosen.append(fact)
            said |= about
    return chosen


def still_true(connection: Connection, projects: Sequence[str], ids: Sequence[str], since: int, now: int) -> list[Fact]:
    """These facts as they stand now: one that was superseded gives its place to its successor."""
    standing: dict[int, Fact] = {}
    wanted = dict(enumerate(ids))
    seen = set(ids)
    while wanted:
        rows = connection.execute(_BY_ID, {"projects": list(projects), "ids": list(wanted.values())})
        found, successors = {row.id: Fact.of(row) for row in rows}, {}
        for place, fact in ((place, found[id_]) for place, id_ in wanted.items() if id_ in found):
            status = fact.status(now)
            # Fading is no reason to change a brief. A person who archives a fact also marks it as used.
            if status == "current" or (status == "archived" and fact.used_at < since):
                standing[place] = fact
            elif fact.superseded_by and fact.ended(now) and fact.superseded_by not in seen:
                successors[place] = fact.superseded_by
                seen.add(fact.superseded_by)
        wanted = successors
    return [standing[place] for place in sorted(standing)]


def fit_digest(
    candidates: Iterable[Fact], zone: tzinfo, code: Mapping[str, AnchorNote], chars: int = DIGEST_CHARS
) -> tuple[list[Fact], str]:
    """Those that fit, in the order given but the possibly stale last, and their lines with the newest first."""
    room, lines = chars + 1, []
    for fact in sorted(candidates, key=lambda each: each.id in code and code[each.id].stale):
        if len(fact.text) < room and len(line := _line(fact, zone, code.get(fact.id))) < room:
            lines.append((fact, line))
            room -= len(line) + 1
    newest_first = sorted(lines, key=lambda each: -each[0].time)
    return [fact for fact, _ in lines], "\n".join(line for _, line in newest_first)


def _line(fact: Fact, zone: tzinfo, note: AnchorNote | None) -> str:
    by = "" if fact.authority >= Authority.USER else f" by {Authority(fact.authority).name.lower()}"
    zone = zone_of(fact.zone) if fact.zone else zone
    until = "" if fact.valid_to is None else f", until {day(fact.valid_to - 1, zone)}"
    return f"- [{fact.id} {day(fact.time, zone)}{by}{until}{f', {note.text}' if note else ''}] {one_line(fact.text)}"
