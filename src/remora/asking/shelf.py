"""The part of memory that one question may draw on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, Table, select

from remora import clock
from remora.app import App
from remora.archive.messages import message_rows
from remora.archive.sessions import session_row
from remora.archive.tables import messages
from remora.documents.tables import documents
from remora.facts.fact import SHARED, USER, Authority
from remora.facts.perspective import unseen_by
from remora.facts.tables import facts
from remora.facts.versions import history_of
from remora.pages.finding import PEER_PAGES
from remora.pages.lines import STANDS, read_lines
from remora.pages.page import select_pages
from remora.pages.tables import page_lines, pages
from remora.projects.scopes import person_of
from remora.projects.tables import evidence
from remora.projects.things import Ref, citers_of, evidence_of
from remora.recall.hits import Found, resolve
from remora.recall.search_operations import mark_standing
from remora.screening.screen import label
from remora.search.passages import texts_of
from remora.search.query import Match, Query, Within
from remora.search.searcher import Searcher
from remora.search.tables import passages
from remora.search.tags import TagMatch, tags_match
from remora.store.database import batches
from remora.topics.topic import Topics

# Folding duplicates should not leave the list short.
_SPARE = 5
_NEIGHBOURS = 2


class Shelf:
    def __init__(
        self, app: App, projects: Sequence[str], now: datetime, peer: str | None, session: str | None = None
    ) -> None:
        """`peer` is an assistant, `shared`, `user` for the user's own words, or None for everything."""
        self.app, self.projects, self.now, self.peer = app, list(projects), now, peer
        with app.db.read() as connection:
            unseen = unseen_by(connection, projects, SHARED if peer == USER else peer)
            self._within = Within(audience=session, not_refs=unseen)
            if peer == USER:
                self._within = replace(self._within, refs=self._users_own(connection))

    def keep_to_topics(self, topics: Sequence[str]) -> None:
        """To what is under any of them, and the messages that its facts came from."""
        if topics:
            with self.app.db.read() as connection:
                known = Topics(connection, self.projects)
                filed = {id_ for name in topics for id_ in known.members(known.find(name))}
                self._keep(filed | self._evidence_of(connection, filed))

    def keep_to_tags(self, tags: Sequence[str], match: TagMatch = "all") -> None:
        """To the facts and documents that match, and the messages that those facts came from."""
        if not tags and match != "exactly":
            return
        wanted, matching, others = {label(tag, self.app.settings) for tag in tags}, set[str](), set[str]()
        with self.app.db.read() as connection:
            for table in (facts, documents):
                labelled = select(table.c.id, table.c.tags).where(table.c.project_id.in_(self.projects))
                for id_, own in connection.execute(labelled):
                    (matching if tags_match(set(own), wanted, match) else others).add(id_)
            if tags_match(set(), wanted, match):
                others |= {citer for each in self.projects for _, citer in citers_of(connection, each, others)}
                self._within = replace(self._within, not_refs=(others - matching) | set(self._within.not_refs))
            else:
                self._keep(matching | self._evidence_of(connection, matching))

    def only(self, table: Table, *where: ColumnElement[bool]) -> None:
        self._keep(self._ids(table, *where))

    def without(self, table: Table, *where: ColumnElement[bool]) -> None:
        self._within = replace(self._within, not_refs=self._ids(table, *where) | set(self._within.not_refs))

    def _ids(self, table: Table, *where: ColumnElement[bool]) -> set[str]:
        with self.app.db.read() as connection:
            return set(connection.scalars(select(table.c.id).where(table.c.project_id.in_(self.projects), *where)))

    def _keep(self, refs: set[str]) -> None:
        self._within = replace(self._within, refs=refs if self._within.refs is None else refs & set(self._within.refs))

    def _evidence_of(self, connection: Connection, ids: set[str]) -> set[str]:
        cited = select(evidence.c.ref).join(facts, facts.c.id == evidence.c.citer)
        cited = cited.where(facts.c.project_id.in_(self.projects), ~facts.c.hidden)
        return {ref for batch in batches(ids) for ref in connection.scalars(cited.where(facts.c.id.in_(batch)))}

    def leave_out_turn(self, session: str) -> None:
        """The user's question is no evidence for its own answer."""
        with self.app.db.read() as connection:
            row = session_row(connection, self.projects[0], session)
            for turn in message_rows(connection, self.projects[0], [row.turn] if row and row.turn else []).values():
                self.leave_out(session, since=turn.time)

    def leave_out(self, session: str, since: int) -> None:
        self._within = replace(self._within, not_source_since=(session, since))

    def current(self, text: str, limit: int, kinds: Set[str] | None = None, source: str | None = None) -> list[Found]:
        """As `search` ranks them."""
        return self._search(text, limit, valid_at=clock.now(), kinds=kinds, source=source)

    def of_any_time(self, text: str, limit: int) -> list[Found]:
        return self._search(text, limit, archived=True)

    def in_layers(self, text: str, limit: int) -> list[Found]:
        """Pages, observations, facts, then passages. The first two have places of their own, being few."""
        now = clock.now()
        with self.app.db.read() as connection:
            own = (facts.c.project_id.in_(self.projects), facts.c.kind == "observation")
            observations = set(connection.scalars(select(facts.c.id).where(*own)))
        if self._within.refs is not None:
            observations &= set(self._within.refs)
        found = []
        for each in self._search(text, limit // 2, valid_at=now, kinds={"page"}):
            found += self._lines_of(pages.c.id == each.hit.id, most=limit // 2) or [each]
        del found[limit:]
        found += self._search(text, limit // 3, valid_at=now, refs=observations) if observations else []
        return sorted(found + self.current(text, limit), key=_layer)

    def profile_of(self, peer: str, limit: int) -> list[Found]:
        """What a peer's card and profile rest on."""
        return self._lines_of(pages.c.kind.in_(PEER_PAGES), pages.c.key == peer, most=limit)

    def around(self, found: Found) -> list[Found]:
        """The whole of it, what it rests on, a fact's other versions and a message's neighbours."""
        hit = found.hit
        refs = [Ref(hit.project, hit.id)]
        with self.app.db.read() as connection:
            if found.fact:
                refs += [each.ref for each in history_of(connection, found.fact)]
            refs += evidence_of(connection, refs[0])
            if hit.outdated_with:
                refs += [Ref(project, hit.outdated_with) for project in self.projects]
            refs += _neighbours(connection, refs[0])
        return self.read(refs)

    def read(self, refs: Iterable[Ref]) -> list[Found]:
        """As they stand now, in full, less what is forgotten or off this shelf."""
        within, wanted, matches = self._within, defaultdict(list), {}
        admitted = [
            ref
            for ref in dict.fromkeys(refs)
            if ref.project in self.projects and ref.id not in within.not_refs
            if within.refs is None or ref.id in within.refs
        ]
        for ref in admitted:
            wanted[ref.project].append(ref.id)
        with self.app.db.read() as connection:
            for project, ids in wanted.items():
                texts = texts_of(connection, project, ids)
                first = select(passages).filter_by(project_id=project, part=0)
                for batch in batches(ids):
                    for row in connection.execute(first.where(passages.c.ref.in_(batch))):
                        if row.state != "hidden" and row.audience in (None, within.audience):
                            about = (row.kind, row.ref, row.source_id, row.role, row.speaker, row.time)
                            matches[Ref(project, row.ref)] = Match(project, *about, texts[row.ref], 0.0)
            return self._resolve(connection, [matches[ref] for ref in admitted if ref in matches])

    def lost_any(self, refs: Iterable[Ref]) -> bool:
        """Whether one of them has been forgotten or purged."""
        wanted = set(refs)
        kept = select(passages.c.project_id, passages.c.ref).where(
            passages.c.project_id.in_(self.projects),
            passages.c.ref.in_([ref.id for ref in wanted]),
            passages.c.state.in_(("live", "archived")),
        )
        with self.app.db.read() as connection:
            return bool(wanted - {Ref(*row) for row in connection.execute(kept)})

    def _lines_of(self, *where: ColumnElement[bool], most: int) -> list[Found]:
        """A line that cannot be searched for, such as a digest's, gives way to what it cites."""
        viewer = SHARED if self.peer == USER else self.peer
        with self.app.db.read() as connection:
            refs = [
                Ref(page.project_id, id_)
                for page in select_pages(connection, self.projects, *where)
                if page.active and page.seen_by(viewer)
                for line in read_lines(connection, page)
                if line.shown
                for id_ in ([line.id] if page.kind == "knowledge" and line.origin != "digest" else line.cites)
            ]
        return self.read(refs[:most])

    def _search(self, text: str, limit: int, **narrowing: object) -> list[Found]:
        within = replace(self._within, **narrowing)  # type: ignore[arg-type]
        matches = self.app.part(Searcher).search(self.projects, Query(text, self.now, limit + _SPARE, within=within))
        with self.app.db.read() as connection:
            return self._resolve(connection, matches)[:limit]

    def _resolve(self, connection: Connection, matches: Sequence[Match]) -> list[Found]:
        found = resolve(connection, matches, clock.now(), self.now.tzinfo or UTC, person_of(self.projects[0]))
        mark_standing(connection, self.projects, [each.hit for each in found], self.now.tzinfo or UTC)
        # A page hears only a moment later that the evidence of a line has ended.
        fallen: set[str] = set()
        if shown := [each.hit.id for each in found if each.hit.kind == "page"]:
            lines = select(page_lines.c.id).where(page_lines.c.project_id.in_(self.projects), ~STANDS)
            fallen = set(connection.scalars(lines.where(page_lines.c.id.in_(shown)), {"now": clock.now()}))
        for each in found:
            each.hit.signals = None
            each.hit.status = "outdated" if each.hit.id in fallen else each.hit.status
        return found

    def _users_own(self, connection: Connection) -> set[str]:
        said = select(messages.c.id).where(messages.c.project_id.in_(self.projects), messages.c.role == "user")
        stated = select(facts.c.id).where(facts.c.project_id.in_(self.projects), facts.c.authority >= Authority.USER)
        return set(connection.scalars(said.union_all(stated)))


def _layer(found: Found) -> int:
    if found.fact:
        return 1 if found.fact.kind == "observation" else 2
    return 0 if found.hit.kind == "page" else 3


def _neighbours(connection: Connection, ref: Ref) -> list[Ref]:
    if not (row := message_rows(connection, ref.project, [ref.id]).get(ref.id)):
        return []
    near = messages.c.position.between(row.position - _NEIGHBOURS, row.position + _NEIGHBOURS)
    query = select(messages.c.id).filter_by(project_id=ref.project, session=row.session).where(near)
    return [Ref(ref.project, id_) for id_ in connection.scalars(query.order_by(messages.c.position))]
