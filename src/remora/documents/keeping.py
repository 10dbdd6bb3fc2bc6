"""The only writer of documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, Table, select

from remora import clock, limits
from remora.documents.cuts import cut_again
from remora.documents.tables import documents
from remora.errors import Refused
from remora.projects.exclusions import PURGED, excluded, forgotten, purged_until
from remora.screening.blocks import one_line
from remora.screening.screen import clean
from remora.search.passages import Findable, change, erase, publish, text_of
from remora.settings import Settings
from remora.store.audit import record_each
from remora.store.database import batches, insert_missing
from remora.store.ids import derived_id

Origin = Literal["user", "agent", "repository", "survey"]
Outcome = Literal["added", "replaced", "unchanged"]

_ACTORS = {"user": "owner", "agent": "agent"}
_COLUMNS = ("title", "title_key", "titled", "path", "digest", "note", "origin", "repository")


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A document that has passed screening."""

    title: str
    titled: bool
    text: str
    origin: Origin
    time: int
    """When it was last changed."""
    path: str | None = None
    tags: Sequence[str] = ()
    repository: str | None = None
    note: str | None = None

    @property
    def digest(self) -> str:
        return derived_id("d", "text", self.text)

    @property
    def title_key(self) -> str:
        return derived_id("t", self.title.casefold())


class Kept(NamedTuple):
    id: str
    outcome: Outcome


def clean_title(title: str, settings: Settings) -> str:
    return one_line(clean(title, settings))[: limits.NAME_CHARS]


def document_id(draft: Draft, purged: int) -> str:
    """Purging a project marks every id in it, and its later documents need others."""
    if draft.path:
        return id_at(draft.path, purged)
    return derived_id("d", "survey" if draft.origin == "survey" else "title", draft.title_key, str(purged))


def id_at(path: str, purged: int) -> str:
    return derived_id("d", "path", path, str(purged))


def earlier_versions(connection: Connection, project: str, draft: Draft) -> tuple[str, list[Row[Any]]]:
    """The id that the draft gets, and what it replaces."""
    id_ = document_id(draft, purged_until(connection, project))
    own = select(documents).where(documents.c.project_id == project)
    rows = list(connection.execute(own.where(documents.c.id == id_)))
    if draft.titled and draft.origin in _ACTORS:
        alike = own.where(documents.c.title_key == draft.title_key, documents.c.origin.in_(_ACTORS))
        namesakes = connection.execute(alike).all()
        # Many files have the same first heading.
        rows += [row for row in namesakes if row.id != id_ and (row.titled or len(namesakes) == 1)]
    return (rows[0].id if rows and not draft.path else id_), rows


def keep(connection: Connection, project: str, draft: Draft, actor: str | None = None) -> Kept:
    """Raises Refused, before it has written anything, for what must not come in."""
    id_, earlier = earlier_versions(connection, project, draft)
    names = [id_, draft.digest, *(row.id for row in earlier)]
    if excluded(connection, project, names) or draft.time <= purged_until(connection, project):
        raise Refused("It was purged, and stays out. Other text can be stored under another name.", code="purged")
    if forgotten(connection, project, names):
        raise Refused("It was forgotten. `remora forgotten` lists what can be brought back.", code="forgotten")
    before = earlier[0] if earlier else None
    values = {name: getattr(draft, name) for name in ("title", "title_key", "titled", "path", "digest", "note")}
    values |= {"tags": list(draft.tags) or (before.tags if before else []), "origin": draft.origin}
    if before and before.titled and not draft.titled:
        values |= {"title": before.title, "title_key": before.title_key, "titled": True}
    # The survey keeps a file current, but does not take it from whoever stored it.
    if before and draft.origin == "repository":
        values["origin"] = before.origin
    same_text = before is not None and (before.id, before.digest) == (id_, draft.digest)
    if before and same_text and not earlier[1:] and all(values[e] == getattr(before, e) for e in ("title_key", "tags")):
        if draft.repository not in (None, before.repository) or (draft.origin == "user" != before.origin):
            taken = {"repository": draft.repository or before.repository, "origin": values["origin"]}
            connection.execute(documents.update().filter_by(project_id=project, id=id_).values(taken))
            change(connection, project, [id_], role=values["origin"])
        return Kept(id_, "unchanged")
    if draft.origin == "agent":
        _check_authority(draft, earlier)
    taken_over = {name: values[name] for name in ("title", "titled", "tags", "origin")}
    whole = replace(draft, **taken_over)
    stored = _with_cuts(connection, before, whole) if before and (draft.path or draft.origin == "survey") else whole
    drop(connection, project, documents, [row.id for row in earlier])
    add_documents(connection, project, {id_: stored}, actor or _ACTORS.get(draft.origin, "service"))
    if stored != whole:
        # The next reading is compared with the file as it was.
        as_read = {"digest": draft.digest, "title_key": values["title_key"]}
        connection.execute(documents.update().filter_by(project_id=project, id=id_).values(as_read))
    return Kept(id_, "replaced" if earlier else "added")


def _with_cuts(connection: Connection, before: Row[Any], draft: Draft) -> Draft:
    text = text_of(connection, before)
    if PURGED not in text:
        return draft
    # A file may well have that word itself.
    if before.digest in (replace(draft, text=each).digest for each in (text, text.partition("\n\n")[2])):
        return draft
    return replace(draft, title=cut_again(before.title, draft.title), text=cut_again(text, draft.text))


def add_documents(connection: Connection, project: str, drafts: Mapping[str, Draft], actor: str) -> None:
    """By their ids. The caller has made sure, as `keep` does, that none is there or was kept out."""
    rows, findable, now = [], [], clock.now()
    for id_, draft in drafts.items():
        time, own = min(draft.time, now), {name: getattr(draft, name) for name in _COLUMNS}
        rows.append(own | {"project_id": project, "id": id_, "tags": list(draft.tags), "time": time, "hidden": False})
        heading = "" if draft.title in draft.text[: limits.NAME_CHARS] else f"{draft.title}\n\n"
        findable.append(
            Findable("document", id_, heading + draft.text, time, role=draft.origin, valid_from=time, known_from=time)
        )
    insert_missing(connection, documents, rows)
    publish(connection, project, findable)
    record_each(connection, project, actor, "store document", drafts)


def _check_authority(draft: Draft, earlier: list[Row[Any]]) -> None:
    for row in earlier:
        # Reading the same file again overrides nobody.
        if row.origin == "user" and (draft.path is None or row.path != draft.path):
            message = f"Refused by the authority check: the user stored {row.id} under this title. Choose another."
            raise Refused(message, code="authority")


def drop(connection: Connection, project: str, table: Table, ids: Sequence[str]) -> None:
    """Remove what its source no longer has. Unlike after a purge, it may come back."""
    for batch in batches(ids):
        connection.execute(table.delete().where(table.c.project_id == project, table.c.id.in_(batch)))
    erase(connection, project, ids)
