"""What this machine still has of something on the server: the memory from before the login, and rejected writes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.projects.finding import all_projects, scopes_under
from remora.projects.scopes import USER_WIDE
from remora.projects.things import KINDS, Ref
from remora.remote.links import Links
from remora.remote.outbox import REJECTED, Entry, Outbox
from remora.safekeeping.layout import map_text
from remora.safekeeping.purging import purge
from remora.safekeeping.reach import Reach, reach_of
from remora.safekeeping.scrubbing import scrub
from remora.safekeeping.snapshotting import handling_snapshots
from remora.safekeeping.statements import Statement, without, worth_keeping
from remora.search.tables import passages
from remora.store.audit import record


def purge_remnants(app: App, links: Links, outbox: Outbox, id_: str, wording: Mapping[str, Any]) -> None:
    """By its words, since what the server derived or was sent has other ids here."""
    statements = [Statement(text, clock.now(), said_by_user_too=True) for text in wording["texts"]]
    if not statements:
        return
    outbox.revise(lambda entry: _cut(entry, statements), REJECTED)
    with app.db.read() as connection:
        here = [each for each in all_projects(connection) if wording["project"] in (each, links.there(each))]
    for project in here:
        _purge_here(app, project, id_, statements)


def _cut(entry: Entry, statements: list[Statement]) -> Entry | None:
    def cleared(text: str) -> str:
        return without(text, [span for each in statements for span in each.verbatim(text)])

    body = map_text(entry.body, cleared)
    if body == entry.body:
        return entry
    if "text" in body and not worth_keeping(body["text"]):
        return None
    # A title is made from what was said, and a refusal may quote it.
    untitled = {"title": None} if "messages" in body else {}
    return replace(entry, body=body | untitled, problem=cleared(entry.problem or ""))


def _purge_here(app: App, project: str, cause: str, statements: list[Statement]) -> None:
    same = select(passages.c.project_id, passages.c.kind, passages.c.ref).where(
        passages.c.kind.in_(("fact", "rule", "task")), passages.c.text.in_([each.text for each in statements])
    )
    with handling_snapshots:
        with app.db.write() as connection:
            scopes = scopes_under(connection, project) if project == USER_WIDE else [project]
            things: set[Ref] = set()
            for scope, name, ref in connection.execute(same.where(passages.c.project_id.in_(scopes))).all():
                kind = KINDS[name]
                row = connection.execute(select(kind.table).filter_by(project_id=scope, id=ref)).one()
                things |= reach_of(connection, kind, row, purging=True).things
            reach = Reach(project, things, statements)
            if removed := purge(connection, cause, reach).removed:
                record(connection, project, "owner", "purge", cause, removed)
        if removed:
            scrub(app, cause, reach)
