"""Keeps a team's copies in line with what a person shares.

A copy has its own id and cites nothing, so it leads to nothing private. It lasts only as long as its original is
shared and neither forgotten nor purged. What the team does to a copy never reaches the original.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, or_, select

from remora import clock
from remora.archive.messages import add_messages, read_messages
from remora.archive.sessions import session_row
from remora.archive.tables import messages, sessions
from remora.documents.keeping import Draft, keep
from remora.documents.tables import documents
from remora.errors import Refused
from remora.facts.fact import SHARED, Fact, facts_by_id, select_facts
from remora.facts.tables import facts
from remora.facts.versions import add_fact, update_fact
from remora.pages.jobs import set_off
from remora.pages.lines import markdown, read_lines
from remora.pages.page import Page, select_pages
from remora.pages.tables import pages
from remora.people.tables import copies, mirrors, shares
from remora.projects.people_tables import authors, grants
from remora.projects.revisions import current_revision
from remora.projects.scopes import person_of, scope_of
from remora.projects.tables import revisions
from remora.projects.things import Ref
from remora.safekeeping.purging import remove
from remora.safekeeping.reach import with_derived
from remora.store.audit import record
from remora.store.database import batches, insert_missing, put
from remora.store.ids import derived_id, new_id

BEHIND = (
    select(mirrors.c.scope, mirrors.c.team)
    .join(revisions, revisions.c.project == mirrors.c.scope)
    .where(revisions.c.revision != mirrors.c.seen_revision)
)


def follow_person(connection: Connection, person: str) -> None:
    theirs = mirrors.c.scope.endswith(scope_of("", person), autoescape=True)
    for scope, team in connection.execute(BEHIND.where(theirs)).all():
        Mirror(connection, scope, team).update()


def stop_sharing(connection: Connection, team: str) -> None:
    """For a team's scope that is about to be dissolved."""
    for scope in connection.scalars(select(mirrors.c.scope).filter_by(team=team)).all():
        Mirror(connection, scope, team).withdraw_all()
    connection.execute(shares.delete().filter_by(team=team))


class Mirror:
    def __init__(self, connection: Connection, scope: str, team: str) -> None:
        self._connection, self._scope, self._team = connection, scope, team
        self._pair, self._person = {"scope": scope, "team": team}, str(person_of(scope))
        self._changed = False
        level = connection.scalar(select(grants.c.level).filter_by(person=self._person, team=team))
        self._may_add = level in ("write", "admin")
        chosen = select(shares.c.what).filter_by(**self._pair, standing=True, shared=True)
        self._choices = set(connection.scalars(chosen))

    def update(self, *, routine: bool = False) -> None:
        """Unless it is `routine`, a page's copy whose words have changed is purged before it is made anew."""
        self._facts()
        self._conversations()
        self._pages(routine)
        if self._changed:
            set_off(self._connection, self._team)
        put(self._connection, mirrors, **self._pair, seen_revision=current_revision(self._connection, self._scope))

    def withdraw_all(self) -> None:
        for kind in ("fact", "message", "session", "page"):
            self._keep_only(kind, {})
        self._connection.execute(mirrors.delete().filter_by(**self._pair))

    def _shared(self, id_: ColumnElement[str], choice: str, *covers: ColumnElement[bool]) -> ColumnElement[bool]:
        decided = select(shares.c.what).filter_by(**self._pair, standing=False)
        one_by_one = id_.in_(decided.where(shares.c.shared))
        if choice not in self._choices:
            return one_by_one
        by_choice: ColumnElement[bool] = id_.not_in(decided)
        for condition in covers:
            by_choice &= condition
        return or_(one_by_one, by_choice)

    def _keep_only(self, kind: str, wanted: Mapping[str, str]) -> dict[str, str]:
        """Withdraws each copy whose original is not wanted with the same digest. Gives the others' ids."""
        of_kind = self._pair | {"kind": kind}
        rows = self._connection.execute(select(copies).filter_by(**of_kind)).all()
        if going := [row for row in rows if wanted.get(row.original) != row.seen]:
            refs = [Ref(self._team, row.copy) for row in going]
            remove(self._connection, with_derived(self._connection, refs, adopted=False))
            for batch in batches(row.original for row in going):
                self._connection.execute(copies.delete().filter_by(**of_kind).where(copies.c.original.in_(batch)))
            record(self._connection, self._team, f"@{self._person}", f"take back {kind}", count=len(going))
            self._changed = True
        return {row.original: row.copy for row in rows if wanted.get(row.original) == row.seen}

    def _new(self, wanted: Mapping[str, str], kept: Mapping[str, str], prefix: str) -> dict[str, str]:
        return {id_: new_id(prefix) for id_ in wanted if id_ not in kept} if self._may_add else {}

    def _note(self, kind: str, made: Mapping[str, str], digests: Mapping[str, str]) -> None:
        rows = [{"kind": kind, "original": id_, "copy": copy, "seen": digests[id_]} for id_, copy in made.items()]
        insert_missing(self._connection, copies, [row | self._pair for row in rows])
        by = {"project_id": self._team, "person": self._person, "shared": True}
        insert_missing(self._connection, authors, [by | {"ref": copy} for copy in made.values()])
        self._changed |= bool(made)

    def _facts(self) -> None:
        """A standing choice leaves out the profile, an assistant's own view and what holds for one session."""
        general = (facts.c.about.is_(None), facts.c.observer == SHARED, ~facts.c.session_only)
        originals = select_facts(self._connection, self._scope, self._shared(facts.c.id, "facts", *general))
        wanted = {fact.id: derived_id("w", fact.text, fact.subject or "", *fact.tags) for fact in originals}
        kept = self._keep_only("fact", wanted)
        new = self._new(wanted, kept, "f")
        ids, present = kept | new, facts_by_id(self._connection, self._team, list(kept.values()))
        for fact in originals:
            if fact.id in new:
                add_fact(self._connection, self._copy_of(fact, ids), f"@{self._person}")
            elif (copy := present.get(kept.get(fact.id, ""))) and _ends_sooner(fact, copy):
                ending = ("valid_from", "valid_to", "superseded_at", "superseded_by")
                fresh = self._copy_of(fact, ids)
                update_fact(self._connection, copy, **{name: getattr(fresh, name) for name in ending})
        self._note("fact", new, wanted)

    def _copy_of(self, fact: Fact, ids: Mapping[str, str]) -> Fact:
        successor = ids.get(fact.superseded_by or "")
        return replace(
            fact,
            project_id=self._team,
            id=ids[fact.id],
            superseded_by=successor,
            superseded_at=fact.superseded_at if successor else None,
            kind="world",
            basis=None,
            observer=SHARED,
            about=None,
            session=None,
            session_only=False,
            settled_at=None,
        )

    def _conversations(self) -> None:
        chosen = (
            sessions.c.project_id == self._scope,
            ~sessions.c.hidden,
            self._shared(sessions.c.id, "conversations"),
        )
        originals = self._connection.execute(select(sessions).where(*chosen)).all()
        said = select(messages.c.id, messages.c.session).filter_by(project_id=self._scope, hidden=False)
        said = said.where(messages.c.session.in_(select(sessions.c.id).where(*chosen)))
        session_of = {row.id: row.session for row in self._connection.execute(said)}
        wanted_messages, wanted = dict.fromkeys(session_of, ""), {row.id: "" for row in originals}
        kept_messages, kept = self._keep_only("message", wanted_messages), self._keep_only("session", wanted)
        new, new_messages = self._new(wanted, kept, "s"), self._new(wanted_messages, kept_messages, "m")
        grown, ids = {session_of[id_] for id_ in new_messages}, kept_messages | new_messages
        for row in originals:
            if row.id in new:
                values = {"project_id": self._team, "id": new[row.id], "agent": row.agent, "title": row.title}
                self._connection.execute(sessions.insert().values(**values, received=0, hidden=False))
                record(self._connection, self._team, f"@{self._person}", "share session", new[row.id])
            copy = new.get(row.id) or kept.get(row.id)
            if row.id in kept and not row.title:
                # It was taken away, since it gives away something that was forgotten.
                its = sessions.update().filter_by(project_id=self._team, id=copy)
                self._connection.execute(its.where(sessions.c.title != "").values(title=""))
            if row.id in grown or row.id in new:
                self._extend(row, session_row(self._connection, self._team, copy), new_messages, ids)
        self._note("session", new, wanted)
        self._note("message", new_messages, wanted_messages)

    def _extend(self, row: Row[Any], copy: Row[Any] | None, new: Mapping[str, str], ids: Mapping[str, str]) -> None:
        """There is no copy if the team has purged it."""
        if copy is None:
            return
        coming = [
            replace(
                each,
                id=new[each.id],
                key=new[each.id],
                session=copy.id,
                turn=ids.get(each.turn or ""),
                speaker=each.speaker or (self._person if each.role == "user" else None),
            )
            for each in read_messages(self._connection, self._scope, messages.c.session == row.id)
            if each.id in new
        ]
        if coming:
            add_messages(self._connection, self._team, coming, hidden_by=copy.id if copy.hidden else None)
        times = {"started_at": row.started_at, "updated_at": row.updated_at, "received": row.received}
        self._connection.execute(sessions.update().filter_by(project_id=self._team, id=copy.id).values(times))

    def _pages(self, routine: bool) -> None:
        """Each becomes a document, since a page's lines stand on evidence that the team may not read."""
        chosen = (pages.c.enabled, ~pages.c.hidden, self._shared(pages.c.id, "summaries", pages.c.kind == "summary"))
        originals = {page.id: page for page in select_pages(self._connection, [self._scope], *chosen)}
        texts = {id_: text for id_, page in originals.items() if (text := self._words_of(page))}
        wanted = {id_: derived_id("w", text) for id_, text in texts.items()}
        if routine and self._may_add:
            self._rewrite(texts, wanted)
        made = {}
        for id_, mark in self._new(wanted, self._keep_only("page", wanted), "page").items():
            page = originals[id_]
            name = "Summary of a conversation" if page.kind == "summary" else page.name
            if copy := self._store(f"{name}, shared by {self._person} ({mark})", texts[id_]):
                made[id_] = copy
        self._note("page", made, wanted)

    def _rewrite(self, texts: Mapping[str, str], digests: Mapping[str, str]) -> None:
        of_pages = self._pair | {"kind": "page"}
        for row in self._connection.execute(select(copies).filter_by(**of_pages)).all():
            if digests.get(row.original, row.seen) != row.seen:
                its = select(documents.c.title).filter_by(project_id=self._team, id=row.copy)
                if title := self._connection.scalar(its):
                    self._changed |= bool(self._store(title, texts[row.original]))
                noted = copies.update().filter_by(**of_pages, original=row.original)
                self._connection.execute(noted.values(seen=digests[row.original]))

    def _store(self, title: str, text: str) -> str | None:
        """None if the team has forgotten or purged it."""
        try:
            draft = Draft(title=title, titled=True, text=text, origin="user", time=clock.now())
            return keep(self._connection, self._team, draft, f"@{self._person}").id
        except Refused:
            return None

    def _words_of(self, page: Page) -> str:
        lines = (line for line in read_lines(self._connection, page) if line.shown and line.origin != "data")
        bare = (replace(e, origin="person", text=e.text if e.origin == "person" else f"- {e.text}") for e in lines)
        return markdown(bare)


def _ends_sooner(original: Fact, copy: Fact) -> bool:
    return original.valid_to is not None and (copy.valid_to is None or original.valid_to < copy.valid_to)
