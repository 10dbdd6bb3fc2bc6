"""Purging, which removes text for good and leaves a marker against its return."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection, Table, select, true

from remora.archive.messages import add_messages, read_messages
from remora.archive.tables import messages, sessions
from remora.facts.storing import fingerprint_of
from remora.facts.tables import facts
from remora.jobs.queue import enqueue
from remora.projects.exclusions import WHOLE_PROJECT, exclude
from remora.projects.tables import evidence, forgettings
from remora.projects.things import KINDS, Ref, restating
from remora.safekeeping.hiding import hide, unhide
from remora.safekeeping.layout import content_tables, free_text, map_text, within
from remora.safekeeping.mentions import Mention, by_project
from remora.safekeeping.reach import Reach, with_derived
from remora.safekeeping.statements import Statement, gives_away, without, worth_keeping
from remora.safekeeping.tables import hidden_titles
from remora.safekeeping.texts import read_texts, write_texts
from remora.search.passages import erase, texts_of
from remora.store.audit import record
from remora.store.database import batches
from remora.store.ids import derived_id

# The first of these that a table has says since when a row is there.
_BIRTH = ("recorded_at", "created_at", "time", "updated_at")


@dataclass
class Purged:
    removed: int
    """Things that are gone, or that had words cut out."""
    sharing: list[str]
    """Things that stay, and have a rare name or number of the purged text."""


def purge(connection: Connection, cause: str, reach: Reach) -> Purged:
    mentions, scopes = reach.mentions(connection, thorough=True), reach.scopes(connection)
    cut = {ref: mention for ref, mention in mentions.items() if mention.spans}
    gone = reach.things | {ref for ref, mention in cut.items() if not worth_keeping(mention.rest)}
    unhide(connection, list({*scopes, *by_project(reach.things)}), cause)
    restated = restating(connection, cut)
    delete(connection, restated)
    for ref in cut.keys() - gone - restated:
        if cut[ref].kind == "message":
            _keep_rest(connection, ref, cut[ref])
            gone.add(ref)
        else:
            _replace_text(connection, ref, _cleared(reach.statements, cut[ref].text))
    remove(connection, gone)
    edited = {ref for project in scopes for ref in _cut_from_rows(connection, project, reach.statements)}
    for ref in edited | (cut.keys() - gone):
        record(connection, ref.project, "service", "cut purged words", ref.id)
        enqueue(connection, "scrub", ref.project)
    sharing = [*reach.outliving, *sorted(ref.id for ref in mentions.keys() - cut.keys())]
    return Purged(len(gone | edited | cut.keys()), list(dict.fromkeys(sharing)))


def _keep_rest(connection: Connection, ref: Ref, mention: Mention) -> None:
    """Under a new id, since the marker on the old one must go on meaning "gone"."""
    project, new = ref.project, derived_id("m", ref.id)
    (message,) = read_messages(connection, project, messages.c.id == ref.id, hidden=True)
    add_messages(connection, project, [replace(message, id=new, text=mention.rest)])
    for table in content_tables():
        for name in {"ref", "turn"} & set(table.c.keys()):
            connection.execute(
                table.update().where(within(table, project), table.c[name] == ref.id).values({name: new})
            )
    for cause in connection.scalars(select(forgettings.c.cause).filter_by(project_id=project, ref=ref.id)).all():
        hide(connection, cause, [Ref(project, new)])


def _replace_text(connection: Connection, ref: Ref, text: str) -> None:
    rewritten = [each | {"text": text, "vectors": []} for each in read_texts(connection, ref.project, [ref.id])]
    erase(connection, ref.project, [ref.id])
    write_texts(connection, rewritten)
    # What a model drew from the whole text cannot be told apart by its words.
    for table in (each for each in content_tables() if each.info.get("drawn")):
        connection.execute(table.delete().where(within(table, ref.project), table.c.ref == ref.id))


def _cleared(statements: list[Statement], text: str) -> str:
    for each in statements:
        spans = each.verbatim(text) if each.said_by_user_too else []
        text = without(text, [*spans, *each.giveaways(text, names_only=not spans)])
    return text


def _cut_from_rows(connection: Connection, project: str, statements: list[Statement]) -> Iterator[Ref]:
    """Titles, subjects, notes, names and whatever other free text a package keeps. Yields the rows it changed."""

    def repeats(label: str) -> bool:
        return any(each.verbatim(label) or each.giveaways(label) for each in statements)

    for table in content_tables() if statements else ():
        columns, key = free_text(table), list(table.primary_key)
        for row in connection.execute(select(table).where(within(table, project))).mappings().all() if columns else ():
            ref = Ref(project, row.get("ref") or row.get("id") or "")
            values = {name: map_text(row[name], partial(_cleared, statements)) for name in columns}
            if row.get("title") and table in (sessions, hidden_titles) and repeats(row["title"]):
                values["title"] = ""
            if table is facts:
                values["subject"] = None if repeats(row["subject"] or "") else row["subject"]
                values["tags"] = [tag for tag in row["tags"] if not repeats(tag)]
                if values["text"] != row["text"]:
                    # The old one would confirm a guess at what was cut.
                    values["fingerprint"] = fingerprint_of(values["text"])
            if values := {name: value for name, value in values.items() if value != row[name]}:
                connection.execute(table.update().where(*(each == row[each.name] for each in key)).values(values))
                yield ref


def purge_project(connection: Connection, project: str) -> int:
    """Its folders, names and switches stay, so that the marker is found when its archives are read again."""
    refs = clear_project(connection, project)
    for scope, ids in by_project(refs).items():
        exclude(connection, scope, ids)
    exclude(connection, project, [WHOLE_PROJECT])
    enqueue(connection, "scrub", project + WHOLE_PROJECT)
    return len(refs)


def clear_project(connection: Connection, project: str, before: int | None = None) -> set[Ref]:
    """Delete what was in the project before that time, or all of it."""

    def old(table: Table) -> Any:
        birth = next((table.c[name] for name in _BIRTH if name in table.c), None)
        return within(table, project) & (true() if birth is None or before is None else birth < before)

    own = (select(kind.table.c.id).where(old(kind.table)) for kind in KINDS.values())
    refs = with_derived(connection, [Ref(project, id_) for query in own for id_ in connection.scalars(query).all()])
    delete(connection, refs)
    for table in content_tables():
        # A row about a thing has gone with it, or stays with it.
        if (before is None or "ref" not in table.c) and connection.execute(table.delete().where(old(table))).rowcount:
            enqueue(connection, "scrub", project)
    return refs


def remove(connection: Connection, refs: Iterable[Ref]) -> None:
    """Delete these things, and mark them so that they do not come back."""
    refs = set(refs)
    for project, ids in by_project(refs).items():
        exclude(connection, project, ids)
    delete(connection, refs)


def delete(connection: Connection, refs: Iterable[Ref]) -> None:
    """Delete these things, and every row that points at one through a `ref` column."""
    refs = set(refs)
    for project, ids in by_project(refs | restating(connection, refs)).items():
        _drop_titles(connection, project, ids)
        for batch in batches(ids):
            for table in (kind.table for kind in KINDS.values()):
                if connection.execute(table.delete().where(within(table, project), table.c.id.in_(batch))).rowcount:
                    enqueue(connection, "scrub", project)
            for table in (*content_tables(), forgettings):
                if "ref" in table.c:
                    connection.execute(table.delete().where(within(table, project), table.c.ref.in_(batch)))
            connection.execute(evidence.delete().where(within(evidence, project), evidence.c.citer.in_(batch)))
        erase(connection, project, ids)


def _drop_titles(connection: Connection, project: str, ids: list[str]) -> None:
    """For good, and also one that has not come yet: a title is made from what was said."""
    said_in = select(messages.c.session, messages.c.id).where(within(messages, project))
    going, ending = defaultdict(list), set(ids)
    for batch in batches(ids):
        for session, id_ in connection.execute(said_in.where(messages.c.id.in_(batch))):
            going[session].append(id_)
    for session in going.keys() - ending:
        texts = texts_of(connection, project, going[session]).values()
        for table, key in ((sessions, sessions.c.id), (hidden_titles, hidden_titles.c.ref)):
            own = (within(table, project), key == session)
            title = connection.scalar(select(table.c.title).where(*own))
            if title is None or any(gives_away(title, text) for text in texts):
                connection.execute(table.update().where(*own).values(title=""))
