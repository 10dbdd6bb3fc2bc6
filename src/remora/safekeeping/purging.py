"""Purging, which removes text for good and leaves a marker against its return."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, select

from remora.archive.messages import add_messages
from remora.archive.tables import messages, sessions
from remora.jobs.queue import enqueue
from remora.projects.exclusions import WHOLE_PROJECT, exclude
from remora.projects.tables import evidence, exclusions, forgettings
from remora.projects.things import KINDS, Ref
from remora.safekeeping.reach import Reach, by_project, with_derived
from remora.search.overlap import words_of
from remora.search.passages import erase
from remora.search.tables import passages
from remora.store.database import batches
from remora.store.ids import derived_id
from remora.store.schema import metadata

# With fewer words than this left, a message was only the purged statement and its lead-in.
_WORTH_KEEPING = 8


def purge(connection: Connection, reach: Reach) -> None:
    for ref, message in reach.mentions.items():
        rest, cuts = reach.wording.subn("[purged]", message.text) if reach.wording else ("", 0)
        if cuts and len(words_of(rest)) >= _WORTH_KEEPING:
            # Under a new id, since the marker on the old one must go on meaning "gone".
            kept = replace(message, id=derived_id("m", message.id), text=rest)
            causes = select(forgettings.c.cause).where(
                forgettings.c.project_id == ref.project, forgettings.c.ref == ref.id
            )
            others = set(connection.scalars(causes)) - {thing.id for thing in reach.things}
            add_messages(connection, ref.project, [kept], hidden_by=min(others, default=None))
            cited = (evidence.c.project_id == ref.project, evidence.c.ref == ref.id)
            connection.execute(evidence.update().where(*cited).values(ref=kept.id))
    remove(connection, reach.everything)


def purge_project(connection: Connection, project: str) -> int:
    """Its folders, names and switches stay, so that the marker is found when its archives are read again."""
    tables = [kind.table for kind in KINDS.values()]
    own = (select(table.c.id).where(table.c.project_id == project) for table in tables)
    refs = with_derived(connection, [Ref(project, id_) for query in own for id_ in connection.scalars(query)])
    remove(connection, refs)
    exclude(connection, project, [WHOLE_PROJECT])
    return len(refs)


def remove(connection: Connection, refs: Iterable[Ref]) -> None:
    """Delete these things, and every row that points at one through a `ref` column."""
    for project, ids in by_project(refs).items():
        exclude(connection, project, ids)
        for batch in batches(ids):
            drop_titles(connection, project, batch)
            for table in (kind.table for kind in KINDS.values()):
                connection.execute(table.delete().where(table.c.project_id == project, table.c.id.in_(batch)))
            for table in metadata.tables.values():
                if {"project_id", "ref"} <= set(table.c.keys()) and table not in (passages, exclusions):
                    connection.execute(table.delete().where(table.c.project_id == project, table.c.ref.in_(batch)))
            connection.execute(evidence.delete().where(evidence.c.project_id == project, evidence.c.citer.in_(batch)))
        erase(connection, project, ids)
        enqueue(connection, "scrub", project)


def drop_titles(connection: Connection, project: str, message_ids: list[str]) -> None:
    """A title is made from what was said, often word for word."""
    said_in = select(messages.c.session).where(messages.c.project_id == project, messages.c.id.in_(message_ids))
    connection.execute(
        sessions.update().where(sessions.c.project_id == project, sessions.c.id.in_(said_in)).values(title="")
    )
