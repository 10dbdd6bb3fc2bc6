"""Makes rows that came from elsewhere, by a merge, an import or a restore, obey the markers."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from remora.archive.tables import messages, sessions
from remora.projects.exclusions import WHOLE_PROJECT
from remora.projects.finding import all_projects
from remora.projects.scopes import user_wide
from remora.projects.tables import aliases, exclusions, forgettings, places, switches
from remora.projects.things import KINDS, Ref
from remora.safekeeping.hiding import hide, set_hidden, settle_title
from remora.safekeeping.layout import BOUNDARIES, within
from remora.safekeeping.purging import delete, purge
from remora.safekeeping.reach import reach_of, scopes_around, with_derived, with_parts
from remora.safekeeping.tables import hidden_titles
from remora.store.database import insert_missing, upsert
from remora.store.tables import audit

DECISIONS = select(audit).where(audit.c.action.in_(("forget", "unforget", "purge"))).order_by(audit.c.id)
"""The audit says which of two sides had the last word on a thing."""

_LATER_EXCLUSION = upsert(exclusions)
_LATER_EXCLUSION = _LATER_EXCLUSION.on_conflict_do_update(
    list(exclusions.primary_key),
    set_={"time": _LATER_EXCLUSION.excluded.time},
    where=_LATER_EXCLUSION.excluded.time > exclusions.c.time,
)


def counterparts(source: Connection, target: Connection) -> dict[str, str]:
    """For each project of `source`, the one in `target` that has its id, was merged with it, or has its folder."""
    own, others = all_projects(source), all_projects(target)
    theirs = _holders_of_folders(target)
    found = {project: theirs[key] for key, project in _holders_of_folders(source).items() if key in theirs}
    found |= {project: alias for alias, project in _aliases(source).items() if alias in others}
    found |= {alias: project for alias, project in _aliases(target).items() if alias in own}
    return found | {project: project for project in own if project in others}


def _holders_of_folders(connection: Connection) -> dict[str, str]:
    """A path may have belonged to several projects in turn; the latest counts."""
    return {row.key: row.project_id for row in connection.execute(select(places).order_by(places.c.seen_at))}


def _aliases(connection: Connection) -> dict[str, str]:
    return {row.alias: row.project_id for row in connection.execute(select(aliases))}


def pairs_between(source: Connection, target: Connection) -> set[tuple[str, str]]:
    """Projects may have been merged on either side, so one can have several counterparts."""
    backwards = {(own, other) for other, own in counterparts(target, source).items()}
    return backwards | set(counterparts(source, target).items())


def carry_markers(source: Connection, target: Connection) -> None:
    """Add the markers of `source` to `target`. A project that is new there comes along, so that its are found."""
    pairs = pairs_between(source, target)
    for project in set(all_projects(source)) - {own for own, _ in pairs}:
        for table in BOUNDARIES:
            insert_missing(target, table, rows_of(source, select(table).where(within(table, project))))
        pairs.add((project, project))
    for own, other in pairs:
        copy_markers(source, own, target, other)
    insert_missing(target, audit, rows_of(source, DECISIONS))


def copy_markers(source: Connection, own: str, target: Connection, other: str) -> None:
    for table in (forgettings, switches):
        rows = rows_of(source, select(table).where(within(table, own)))
        insert_missing(target, table, [row | {"project_id": other} for row in rows])
    if rows := rows_of(source, select(exclusions).where(within(exclusions, own))):
        target.execute(_LATER_EXCLUSION, [row | {"project_id": other} for row in rows])


def rows_of(connection: Connection, query: Any) -> list[dict[str, Any]]:
    return [dict(row) for row in connection.execute(query).mappings()]


def obey_markers(connection: Connection, *projects: str) -> int:
    """Returns how many things had to go."""
    decisions = _last_decisions(connection)
    removed = sum(_delete_excluded(connection, project, decisions) for project in projects)
    for project in projects:
        _drop_undone(connection, project, decisions)
        _hide_rest_of_sessions(connection, project)
    for project in {*projects, *(user_wide(each) for each in projects)}:
        marked = select(forgettings.c.ref).where(within(forgettings, project))
        for table in (kind.table for kind in KINDS.values()):
            for hidden, wrong in ((True, table.c.id.in_(marked)), (False, table.c.id.not_in(marked))):
                ids = select(table.c.id).where(within(table, project), table.c.hidden != hidden, wrong)
                set_hidden(connection, project, connection.scalars(ids).all(), hidden)
        for session in connection.scalars(select(hidden_titles.c.ref).filter_by(project_id=project)).all():
            settle_title(connection, project, session)
    return removed


def _last_decisions(connection: Connection) -> Mapping[Ref, str]:
    merged_into, existing = _aliases(connection), set(all_projects(connection))
    return {
        Ref(row.project if row.project in existing else merged_into.get(row.project, row.project), row.ref): row.action
        for row in connection.execute(DECISIONS)
    }


def _delete_excluded(connection: Connection, project: str, decisions: Mapping[Ref, str]) -> int:
    marked = (exclusions.c.project_id == project) & (exclusions.c.ref != WHOLE_PROJECT)
    removed, going = 0, set[Ref]()
    for kind in (kind for kind in KINDS.values() if kind.table is not sessions):
        table = kind.table
        query = select(table).join(exclusions, marked & (exclusions.c.ref == table.c.id)).where(within(table, project))
        for row in connection.execute(query).all():
            ref = Ref(project, row.id)
            going.add(ref)
            # This side may hold echoes that the side that purged it never saw.
            if decisions.get(ref) == "purge" and connection.execute(query.where(table.c.id == row.id)).first():
                removed += purge(connection, row.id, reach_of(connection, kind, row, purging=True)).removed - 1
    query = select(sessions, exclusions.c.time).join(exclusions, marked & (exclusions.c.ref == sessions.c.id))
    for row in connection.execute(query.where(within(sessions, project))).all():
        # The marker covers what was said until its time, and the session may have gone on since.
        said = select(messages.c.id).where(within(messages, project), messages.c.session == row.id)
        old = {Ref(project, id_) for id_ in connection.scalars(said.where(messages.c.time <= row.time))}
        by_hand = decisions.get(Ref(project, row.id)) == "purge"
        if (row.updated_at or 0) <= row.time:
            parts = KINDS["session"].parts(connection, row)
            old = with_parts(connection, KINDS["session"], row) if by_hand else {Ref(project, row.id), *parts}
        going |= with_derived(connection, old) if by_hand else old
    delete(connection, going)
    return removed + len(going)


def _drop_undone(connection: Connection, project: str, decisions: Mapping[Ref, str]) -> None:
    """A forgetting that one side still has, and the other has since undone or made a purge."""
    causes = connection.execute(select(forgettings.c.cause).where(within(forgettings, project)).distinct())
    for (cause,) in causes.all():
        # What is user-wide can be hidden from any project, and can hide things in any.
        scopes = scopes_around(connection, project)
        taken = {decisions.get(Ref(scope, cause)) for scope in scopes} - {None}
        if taken and "forget" not in taken:
            connection.execute(forgettings.delete().filter_by(project_id=project, cause=cause))


def _hide_rest_of_sessions(connection: Connection, project: str) -> None:
    """This side may hold more of a session than the side that forgot it."""
    forgotten = select(forgettings.c.ref).where(within(forgettings, project))
    unmarked = select(messages.c.session).where(within(messages, project), messages.c.id.not_in(forgotten))
    query = select(sessions).where(within(sessions, project), sessions.c.id.in_(forgotten), sessions.c.id.in_(unmarked))
    for row in connection.execute(query).all():
        hide(connection, row.id, with_derived(connection, with_parts(connection, KINDS["session"], row), adopted=False))
