"""Changes that Remora makes to facts by itself. Each is listed, can be undone, and is then never made again."""

from typing import Any, Literal

from sqlalchemy import Connection, select

from remora import clock
from remora.errors import Conflict, NotFound
from remora.facts.fact import SHARED, Fact, duplicates_of, facts_by_id, still_as_read
from remora.facts.tables import fact_changes
from remora.facts.versions import update_fact
from remora.store.audit import record
from remora.store.database import put
from remora.store.ids import derived_id

Why = Literal["superseded", "merged", "retired"]

_ACTIONS = {"superseded": "supersede", "merged": "merge", "retired": "retire"}


def retire(connection: Connection, old: Fact, new: Fact | None, why: Why) -> str | None:
    """End `old` where `new` begins, fold it into `new`, or with no `new` end it now. Its duplicates go with it.

    Gives the change's id, or None if it must not be made: a person has undone it before or has touched either fact
    since it was read, or `old` outranks `new`.
    """
    change = derived_id("c", old.id, new.id if new else "", why)
    undone = (fact_changes.c.project_id == old.project_id, fact_changes.c.undone_at.is_not(None))
    refused = connection.execute(select(fact_changes.c.ref, fact_changes.c.successor).where(*undone)).all()
    if not all(still_as_read(connection, [each]) for each in (old, new) if each):
        return None
    group = [each for each in duplicates_of(connection, old) if _concerns(each, new, why)]
    if not group or any((each.id, new and new.id) in refused or not _yields(each, new, why) for each in group):
        return None
    for each in group:
        after = _after(each, new, why)
        put(
            connection,
            fact_changes,
            project_id=each.project_id,
            id=change,
            ref=each.id,
            successor=new and new.id,
            why=why,
            before={name: getattr(each, name) for name in after},
            after=after,
            time=clock.now(),
        )
        update_fact(connection, each, **after)
        record(connection, each.project_id, "service", _ACTIONS[why], each.id)
    record(connection, old.project_id, "service", "tidy", change, len(group))
    return change


def undo(connection: Connection, projects: list[str], change: str, actor: str) -> list[Fact]:
    """The facts as they stand again. What a person has edited since is left as it is."""
    chosen = (fact_changes.c.project_id.in_(projects), fact_changes.c.id == change)
    if not (rows := connection.execute(select(fact_changes).where(*chosen)).all()):
        raise NotFound(f"No change here has the id {change!r}. `remora fact changes` lists them.")
    if rows[0].undone_at is not None:
        raise Conflict(f"{change} is already undone.")
    project, now, restored = rows[0].project_id, clock.now(), []
    found = facts_by_id(connection, project, [id_ for row in rows for id_ in (row.ref, row.successor) if id_])
    successor = found.get(rows[0].successor)
    # That both stand is the person's decision, and no conflict.
    settled = {"settled_at": successor.settled_at or now} if successor else {}
    for row in rows:
        if fact := found.get(row.ref):
            untouched = {name: value for name, value in row.before.items() if getattr(fact, name) == row.after[name]}
            restored.append(update_fact(connection, fact, **untouched, **settled, used_at=now))
            record(connection, project, actor, "undo", fact.id)
    if successor:
        update_fact(connection, successor, **settled)
        record(connection, project, actor, "undo", successor.id)
    connection.execute(fact_changes.update().where(*chosen).values(undone_at=now))
    record(connection, project, actor, "undo", change)
    return restored


def _concerns(fact: Fact, new: Fact | None, why: Why) -> bool:
    if new is None:
        return not fact.ended(clock.now())
    # What was said again after `new` began is not ended by it.
    in_time = why == "merged" or (fact.time <= new.time and not fact.ended(new.time))
    return in_time and fact.fingerprint != new.fingerprint


def _yields(fact: Fact, new: Fact | None, why: Why) -> bool:
    if fact.pinned and why != "superseded":
        return False
    if new is None:
        return True
    same_scope = new.project_id == fact.project_id and new.audience in (None, fact.audience)
    settled = fact.settled_at is not None and fact.settled_at == new.settled_at
    return same_scope and not settled and new.observer in (SHARED, fact.observer) and new.authority >= fact.authority


def _after(fact: Fact, new: Fact | None, why: Why) -> dict[str, Any]:
    if new is None:
        return {"valid_to": max(clock.now(), fact.time)}
    if why == "merged":
        return {"fingerprint": new.fingerprint}
    return {"valid_to": new.time, "superseded_at": clock.now(), "superseded_by": new.id}
