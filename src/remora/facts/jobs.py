"""Unused facts fade, and in the end are archived."""

from collections.abc import Iterable

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.facts.fact import Fact, select_facts
from remora.facts.tables import facts
from remora.facts.versions import update_fact, weight_of
from remora.jobs.leaps import clock_in_doubt
from remora.jobs.queue import job
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import batches

# Three half-lives.
_ARCHIVE_BELOW = 0.125


@job("fade", at_start=True)
def fade(app: App, _: str) -> float:
    if clock_in_doubt(app.home):
        return clock.DAY / clock.SECOND
    now, half_life = clock.now(), app.settings.half_life_days
    with app.db.read() as connection:
        idle = connection.execute(
            select(facts, passages.c.weight)
            .join(passages, (passages.c.project_id == facts.c.project_id) & (passages.c.ref == facts.c.id))
            .where(passages.c.part == 0, ~facts.c.hidden, ~facts.c.archived, facts.c.used_at < now - clock.DAY)
        ).all()
    for batch in batches(idle, 200):
        with app.db.write() as connection:
            for row in batch:
                # Read again, as a person may have pinned or used it meanwhile.
                for fact in select_facts(connection, row.project_id, facts.c.id == row.id):
                    strength = fact.strength(now, half_life)
                    if strength < _ARCHIVE_BELOW:
                        update_fact(connection, fact, strength, archived=True)
                        record(connection, fact.project_id, "service", "archive", fact.id)
                    elif weight_of(fact, strength) != row.weight:
                        update_fact(connection, fact, strength)
    return clock.DAY / clock.SECOND


def note_used(app: App, used: Iterable[Fact]) -> None:
    """Restart their fading. Once a day is enough, which keeps writes out of most searches."""
    now = clock.now()
    if due := [fact for fact in used if now - fact.used_at > clock.DAY and not fact.archived]:
        with app.db.write() as connection:
            for each in due:
                for fact in select_facts(connection, each.project_id, facts.c.fingerprint == each.fingerprint):
                    update_fact(connection, fact, used_at=now)
