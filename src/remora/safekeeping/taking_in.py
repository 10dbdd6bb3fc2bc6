"""Merges an export into this home. It is checked and screened in a scratch database, then taken in all or nothing."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, String, Table, func, select

from remora.app import App
from remora.archive.tables import messages, sessions
from remora.facts.fact import Fact
from remora.facts.tables import fact_changes, facts
from remora.facts.versions import update_fact
from remora.projects.exclusions import WHOLE_PROJECT, purged_until
from remora.projects.finding import all_projects
from remora.projects.merging import move_rows
from remora.projects.outside import OutsideFlips
from remora.projects.switches import Switches
from remora.projects.tables import exclusions, projects, switches
from remora.projects.things import Ref
from remora.safekeeping.export_file import TEXTS, audit_of, read_export
from remora.safekeeping.layout import BOUNDARIES, MARKERS, carried_tables, content_tables, map_text, within
from remora.safekeeping.markers import DECISIONS, copy_markers, counterparts, obey_markers, rows_of
from remora.safekeeping.mentions import first_passages
from remora.safekeeping.purging import clear_project, delete
from remora.safekeeping.reach import with_derived
from remora.safekeeping.scrubbing import scrub
from remora.safekeeping.snapshotting import snapshot_before_import
from remora.safekeeping.spare_markers import save_markers
from remora.safekeeping.texts import Record, read_texts, write_texts
from remora.screening.secrets import redact
from remora.search.passages import erase
from remora.search.searcher import Searcher
from remora.search.tables import passages
from remora.store.audit import WHOLE_HOME, record
from remora.store.database import batches, insert_missing, put
from remora.store.schema import metadata
from remora.store.scratch import scratch
from remora.store.tables import audit

_BATCH = 1000
_OWN_ID = re.compile(r"[a-z]-[0-9a-f]{14}")
_SUPERSESSION = ("superseded_at", "superseded_by", "valid_from", "valid_to")


@dataclass
class Merged:
    added: Counter[str]
    """New rows, by table."""
    updated: int = 0
    kept_out: int = 0
    purged: int = 0
    redacted: int = 0


def take_in(app: App, path: Path, actor: str) -> Merged:
    merged = Merged(Counter())
    with scratch() as staged:
        _stage(staged, path, app.settings.screen_secrets, merged)
        snapshot_before_import(app)
        with app.db.write() as live:
            for theirs, ours in counterparts(staged, live).items():
                if theirs != ours:
                    move_rows(staged, theirs, ours)
                    insert_missing(staged, projects, rows_of(live, select(projects).filter_by(id=ours)))
            scopes = all_projects(staged)
            merged.kept_out = _keep_out(app, live, staged, scopes)
            before, restored = _size(live), _restore_unknown_to(staged, live)
            for project in scopes:
                _merge_project(staged, live, project, restored, merged)
            for table in carried_tables():
                if table not in (*content_tables(), *MARKERS):
                    for batch in staged.execute(select(table)).mappings().partitions(_BATCH):
                        insert_missing(live, table, [dict(row) for row in batch])
            merged.purged = obey_markers(live, *scopes)
            if count := merged.added.total() + merged.updated + merged.purged or abs(_size(live) - before):
                record(live, WHOLE_HOME, actor, "import", count=count)
    # The other machine's settings came with its switches, and this one's must have the last word.
    OutsideFlips(app).take_in()
    save_markers(app.db)
    scrub(app)
    for project in scopes:
        app.part(Searcher).catch_up(project)
    return merged


def _size(connection: Connection) -> int:
    return sum(connection.scalar(select(func.count()).select_from(table)) or 0 for table in (*BOUNDARIES, *MARKERS))


def _stage(staged: Connection, path: Path, screen_secrets: bool, merged: Merged) -> None:
    short = lru_cache(maxsize=4096)(redact)

    def screened(text: str) -> str:
        return text if _OWN_ID.fullmatch(text) else short(text) if len(text) < 100 else redact(text)

    staged.exec_driver_sql("BEGIN")
    for name, records in read_export(path):
        table = passages if name == TEXTS else metadata.tables[name]
        keys = ("project_id", "ref") if name == TEXTS else table.primary_key.c.keys()
        worded = {column.name for column in table.c if isinstance(column.type, String | JSON)}.difference(keys)
        for each in records if screen_secrets else ():
            clean = {column: map_text(each[column], screened) for column in worded & each.keys()}
            if any(each[column] != value for column, value in clean.items()):
                each.update(clean, **({"vectors": []} if name == TEXTS else {}))
                merged.redacted += 1
        if name == TEXTS:
            # A piece that comes twice must not fail before the digest can say what is wrong.
            write_texts(
                staged, _without_texts(staged, list({(r["project_id"], r["ref"]): r for r in records}.values()))
            )
        else:
            insert_missing(staged, metadata.tables[name], records)
    staged.commit()


def _without_texts(connection: Connection, records: list[Record]) -> list[Record]:
    known = {
        (project, row.ref)
        for project in {each["project_id"] for each in records}
        for row in first_passages(connection, project, [each["ref"] for each in records])
    }
    return [each for each in records if (each["project_id"], each["ref"]) not in known]


def _keep_out(app: App, live: Connection, staged: Connection, scopes: list[str]) -> int:
    """Take out of the export what this home's markers cover."""
    kept_out = 0
    for project in scopes:
        ours, theirs = (purged_until(side, project) for side in (live, staged))
        if ours > theirs:
            kept_out += len(clear_project(staged, project, ours))
        elif live.execute(select(projects).filter_by(id=project)).first():
            # Their purge of the project covers what they had, which is marked id by id, and not what only we have.
            staged.execute(exclusions.delete().filter_by(project_id=project, ref=WHOLE_PROJECT))
        off = with_derived(staged, _said_while_off(app, live, staged, project))
        delete(staged, off)
        kept_out += len(off)
        copy_markers(live, project, staged, project)
    insert_missing(staged, audit, rows_of(live, DECISIONS))
    return kept_out + obey_markers(staged, *scopes)


def _said_while_off(app: App, live: Connection, staged: Connection, project: str) -> list[Ref]:
    if not live.execute(select(switches).filter_by(enabled=False)).first():
        return []
    off = []
    for session in staged.execute(select(sessions).filter_by(project_id=project)).all():
        history = Switches(live, app.settings, project, session.id, session.parent)
        said = select(messages.c.id, messages.c.time).filter_by(project_id=project, session=session.id)
        new = set(staged.execute(said)) - set(live.execute(said))
        off += [Ref(project, id_) for id_, time in new if not history.captured_at(time)]
    return off


def _restore_unknown_to(staged: Connection, live: Connection) -> str:
    """The audit entry of our last restore, if the export has not been through it."""
    ours, theirs = (set(side.scalars(select(audit.c.id).filter_by(action="restore"))) for side in (live, staged))
    return str(max(ours - theirs, default=""))


def _merge_project(staged: Connection, live: Connection, project: str, restored: str, merged: Merged) -> None:
    ours, theirs = _last_changes(live, project), _last_changes(staged, project)
    # A restore turns rows back and leaves the audit, so a change that both audits have may be gone here.
    newer = {ref for ref, entry in theirs.items() if entry > ours.get(ref, "") or ours[ref] == entry < restored}
    for records in batches(read_texts(staged, project), _BATCH):
        replaced = [each["ref"] for each in records if each["ref"] in newer]
        here: dict[str, Record] = {each["ref"]: each | {"vectors": []} for each in read_texts(live, project, replaced)}
        differing = [each["ref"] for each in records if here.get(each["ref"]) not in (None, each | {"vectors": []})]
        erase(live, project, differing)
        write_texts(live, _without_texts(live, records))
    undone = select(fact_changes.c.ref, fact_changes.c.successor).where(fact_changes.c.undone_at.is_not(None))
    taken_back = {(ref, successor) for side in (live, staged) for ref, successor in side.execute(undone)}
    for table in content_tables():
        for batch in staged.execute(select(table).where(within(table, project))).mappings().partitions(_BATCH):
            rows = [dict(row) for row in batch]
            if "id" in table.c and table is not messages:
                merged.updated += _reconcile(live, table, project, rows, newer, taken_back)
            merged.added[table.name] += insert_missing(live, table, rows)
    copy_markers(staged, project, live, project)


def _last_changes(connection: Connection, project: str) -> dict[str, str]:
    """For each thing, the id of the last audit entry that changed its row. Those ids sort by time."""
    changes = select(audit.c.ref, audit.c.id).where(audit_of(project), audit.c.action.not_in(("forget", "unforget")))
    return {row.ref: row.id for row in connection.execute(changes.order_by(audit.c.id))}


def _reconcile(
    live: Connection, table: Table, project: str, rows: list[Record], newer: set[str], taken_back: set[tuple[str, str]]
) -> int:
    """Rows that both sides have. The side that changed one last wins, but only an undo ends a supersession."""
    key, updated = itemgetter(*table.primary_key.c.keys()), 0
    both = select(table).where(within(table, project), table.c.id.in_([row["id"] for row in rows]))
    here = {key(row): row for row in rows_of(live, both)}
    for ours, theirs in ((here[key(row)], row) for row in rows if key(row) in here):
        dated = table.info.get("changed_at")
        theirs_is_newer = theirs[dated] > ours[dated] if dated else ours["id"] in newer
        row, other = (dict(theirs), ours) if theirs_is_newer else (dict(ours), theirs)
        missed = table is facts and other["superseded_by"] and not row["superseded_by"]
        if missed and (ours["id"], other["superseded_by"]) not in taken_back:
            row |= {name: other[name] for name in _SUPERSESSION}
        if table is sessions:
            row |= _of_both(ours, theirs)
        # Whether it is hidden follows from the markers.
        row |= {name: ours[name] for name in ours.keys() & {"hidden"}}
        if row != ours:
            put(live, table, **row)
            updated += 1
        if table is facts and (row != ours or (ours["id"] in newer and row != theirs)):
            update_fact(live, Fact(**row))
    return updated


def _of_both(ours: Record, theirs: Record) -> dict[str, Any]:
    """A session as it is with the messages of both sides."""
    values: dict[str, Any] = {}
    for name, choose in (("started_at", min), ("updated_at", max), ("compacted_at", max), ("received", max)):
        values[name] = choose((side[name] for side in (ours, theirs) if side[name] is not None), default=None)
    # An empty title was taken away on purpose.
    titles = (ours["title"], theirs["title"])
    return values | {"title": "" if "" in titles else titles[0] or titles[1]}
