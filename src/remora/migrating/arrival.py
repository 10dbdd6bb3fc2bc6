"""One batch of records on its way into a project: what must stay out, and the count of what happened."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, Table, select

from remora import clock
from remora.archive.tables import sessions
from remora.documents.keeping import id_at
from remora.documents.tables import documents
from remora.errors import Refused, RemoraError
from remora.facts.tables import facts
from remora.migrating.records import Evidence, Outcome, Source, Thing
from remora.projects.exclusions import purged_until
from remora.projects.finding import scopes_under
from remora.projects.scopes import user_wide
from remora.projects.switches import Switches
from remora.projects.tables import exclusions, forgettings
from remora.projects.things import Ref
from remora.screening.screen import clean
from remora.settings import Settings
from remora.store.database import batches
from remora.store.ids import derived_id

ACTOR = "import"
KEPT_OUT = "it was forgotten or purged here, or said while capture was off"


class Arrival:
    def __init__(
        self, connection: Connection, settings: Settings, project: str, source: Source, outcome: Outcome
    ) -> None:
        self.connection, self.settings, self.project, self.source = connection, settings, project, source
        self.outcome = outcome
        self.now = clock.now()
        self.purged_until = purged_until(connection, project)
        self._switches = Switches(connection, settings, project)
        self.present: set[str] = set()
        """Of the ids that were looked up or written, those that are here."""
        self.barred: set[str] = set()
        self._barred_anywhere: set[str] = set()

    def id_of(self, kind: str, key: str) -> str:
        if kind == "conversation":
            return key
        if kind == "document":
            return id_at(self.path_of(key), self.purged_until)
        return derived_id({"task": "k", "page": "g"}.get(kind, kind[0]), self.source, key)

    def path_of(self, key: str) -> str:
        return f"{self.source}:{clean(key, self.settings)}"

    def time_of(self, thing: Thing) -> int:
        return min(thing.time or self.now, self.now)

    def look_up(self, table: Table, ids: Iterable[str]) -> None:
        ids = set(ids) - self.present
        self.barred |= self.marked(ids, [self.project])
        for batch in batches(ids):
            own = select(table.c.id, table.c.hidden).where(table.c.project_id == self.project, table.c.id.in_(batch))
            for id_, hidden in self.connection.execute(own):
                (self.barred if hidden else self.present).add(id_)

    def look_up_evidence(self, things: Iterable[Thing]) -> None:
        cited = {(each.kind, each.key, each.original) for thing in things for each in thing.evidence}
        originals = {original for *_, original in cited if original}
        self._barred_anywhere |= self.marked(originals)
        self.look_up(sessions, originals)
        for kind, table in (("conversation", sessions), ("document", documents), ("fact", facts)):
            self.look_up(table, (self.id_of(kind, key) for each, key, _ in cited if each == kind))

    def marked(self, ids: Iterable[str], projects: Sequence[str] | None = None) -> set[str]:
        """Those that were forgotten or purged, in any project unless some are named."""
        found: set[str] = set()
        for batch in batches(ids):
            projects = projects or scopes_under(self.connection, user_wide(self.project))
            for table in (exclusions, forgettings):
                query = select(table.c.ref).where(table.c.project_id.in_(projects), table.c.ref.in_(batch))
                found.update(self.connection.scalars(query))
        return found

    def is_new(self, kind: str, id_: str, thing: Thing) -> bool:
        """Raises Refused for what must stay out. Call `look_up` for it and its evidence first."""
        if id_ in self.present and id_ not in self.barred:
            return False
        purged = self.purged_until and (thing.time or 0) <= self.purged_until
        if id_ in self.barred or purged or not self._switches.captured_at(self.time_of(thing)):
            self.barred.add(id_)
            raise Refused(KEPT_OUT)
        if any(self._is_barred(each) for each in thing.evidence):
            self.barred.add(id_)
            raise Refused(f"the {kind} rests on what was forgotten or purged here")
        return True

    def _is_barred(self, cited: Evidence) -> bool:
        return self.id_of(cited.kind, cited.key) in self.barred or cited.original in self._barred_anywhere

    def evidence_of(self, thing: Thing) -> list[Ref]:
        ids = (id_ for each in thing.evidence for id_ in (self.id_of(each.kind, each.key), each.original))
        return [Ref(self.project, id_) for id_ in ids if id_ in self.present and id_]

    def added(self, kind: str, id_: str) -> None:
        self.present.add(id_)
        self.outcome.count(kind, "added")

    @contextmanager
    def taking(self, kind: str, thing: Thing) -> Iterator[None]:
        """A refusal inside leaves this one thing out. It must come before anything of it is written."""
        try:
            yield
        except RemoraError as error:
            self.outcome.note(kind, thing.key, _REASONS.get(error.code) or str(error))


_REASONS = {
    "empty": "it is empty, or all of it is private",
    "trivia": "the trivia check found nothing to remember in it",
    "injection": "the injection check found that it tries to override instructions",
}
