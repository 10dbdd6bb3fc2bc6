"""Keeps the index of mentions up with a project's passages."""

import threading
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, tuple_

from remora.app import App
from remora.facts.tables import facts
from remora.graph.names import entity_id, folded, is_name, letters_of, spelled
from remora.graph.spotting import spot
from remora.graph.tables import entity_mentions, entity_notes, entity_progress
from remora.projects.finding import all_projects
from remora.projects.tables import places, revisions
from remora.search.tables import passages
from remora.store.database import batches, insert_missing, put

SLICE_PASSAGES = 500
# Pages are written from these, and would count each mention again.
_KINDS = ("message", "fact", "rule", "task", "commit", "document")
_SLICES_ON_REQUEST = 6

_PROGRESS = select(entity_progress.c.seen_revision, entity_progress.c.seen_passage).where(
    entity_progress.c.project == bindparam("project")
)
_CHANGED = (
    select(passages.c.id, passages.c.revision, passages.c.ref, passages.c.part, passages.c.kind)
    .where(
        passages.c.project_id == bindparam("project"),
        tuple_(passages.c.revision, passages.c.id) > tuple_(bindparam("revision"), bindparam("passage")),
    )
    .order_by(passages.c.revision, passages.c.id)
    .limit(SLICE_PASSAGES)
)

_indexing = threading.Lock()


def projects_behind(connection: Connection) -> list[str]:
    seen = tuple_(*(func.coalesce(each, 0) for each in entity_progress.c["seen_revision", "seen_passage"]))
    unread = select(passages.c.id).where(
        passages.c.project_id == revisions.c.project, tuple_(passages.c.revision, passages.c.id) > seen
    )
    known = revisions.outerjoin(entity_progress, entity_progress.c.project == revisions.c.project)
    behind = set(connection.scalars(select(revisions.c.project).select_from(known).where(unread.exists())))
    return [project for project in all_projects(connection) if project in behind]


def catch_up(app: App, projects: Iterable[str]) -> bool:
    """Before a look-up. False if more is left than a request should wait for; the job reads the rest."""
    behind = [each for each in projects if all(index_slice(app, each) for _ in range(_SLICES_ON_REQUEST))]
    return not behind


def index_slice(app: App, project: str) -> bool:
    """Whether more may be waiting. Writes nothing if nothing changed."""
    with _indexing:
        with app.db.read() as connection:
            revision, passage = connection.execute(_PROGRESS, {"project": project}).first() or (0, 0)
            changed = connection.execute(_CHANGED, {"project": project, "revision": revision, "passage": passage}).all()
            if not changed:
                return False
            things = _parts_of(
                connection, project, [row.ref for row in changed if row.part == 0 and row.kind in _KINDS]
            )
            mentions = list(_mentions(connection, project, things))
        stale = [row.id for row in changed if row.part < 0] + [row.id for parts in things.values() for row in parts]
        with app.db.write() as connection:
            # Another node has been through it meanwhile.
            if tuple(connection.execute(_PROGRESS, {"project": project}).first() or (0, 0)) != (revision, passage):
                return True
            for batch in batches(stale):
                connection.execute(entity_mentions.delete().where(entity_mentions.c.passage.in_(batch)))
            insert_missing(connection, entity_mentions, mentions)
            last = changed[-1]
            put(connection, entity_progress, project=project, seen_revision=last.revision, seen_passage=last.id)
    return len(changed) == SLICE_PASSAGES


def named_since_indexed(connection: Connection, project: str) -> Iterator[str]:
    """The entities in the passages that the index has yet to take in."""
    revision, passage = connection.execute(_PROGRESS, {"project": project}).first() or (0, 0)
    while changed := connection.execute(_CHANGED, {"project": project, "revision": revision, "passage": passage}).all():
        things = _parts_of(connection, project, [row.ref for row in changed if row.part == 0 and row.kind in _KINDS])
        yield from (mention["entity"] for mention in _mentions(connection, project, things))
        revision, passage = changed[-1].revision, changed[-1].id


def _parts_of(connection: Connection, project: str, refs: list[str]) -> dict[str, list[Row[Any]]]:
    query = select(passages).order_by(passages.c.ref, passages.c.part)
    things: dict[str, list[Row[Any]]] = defaultdict(list)
    for row in connection.execute(
        query.filter_by(project_id=project).where(passages.c.ref.in_(refs), passages.c.part >= 0)
    ):
        things[row.ref].append(row)
    return things


def _mentions(connection: Connection, project: str, things: dict[str, list[Row[Any]]]) -> Iterator[dict[str, Any]]:
    roots = sorted(set(connection.scalars(select(places.c.path).filter_by(project_id=project))))
    noted, split_off = defaultdict(list), set()
    for note in connection.execute(
        select(entity_notes).filter_by(project_id=project).where(entity_notes.c.ref.in_(things))
    ):
        noted[note.ref].append((note.entity, note.name))
        split_off |= {(note.ref, id_) for id_ in note.instead_of.split()}
    subjects = select(facts.c.id, facts.c.subject).filter_by(project_id=project).where(facts.c.id.in_(things))
    for ref, subject in connection.execute(subjects):
        noted[ref] += [(entity_id(subject), subject)] if is_name(subject or "") else []
    for ref, parts in things.items():
        found = [*_spotted(parts, roots), *((entity, name, parts[0].id, 0, 0) for entity, name in noted[ref])]
        for entity, name, passage, start, length in found:
            if (ref, entity) not in split_off:
                place = {"passage": passage, "start": start, "length": length}
                yield {"project_id": project, "entity": entity, "letters": letters_of(spelled(folded(name))), **place}


def _spotted(parts: Sequence[Row[Any]], roots: Sequence[str]) -> Iterator[tuple[str, str, int, int, int]]:
    """The text is read whole, since a block of code can span passages."""
    starts = [0, *accumulate(len(row.text) for row in parts)]
    text = "".join(row.text for row in parts)
    for entity, start, end in spot(text, roots):
        part = bisect_right(starts, start) - 1
        if end <= starts[part + 1]:
            yield entity, text[start:end], parts[part].id, start - starts[part], end - start
