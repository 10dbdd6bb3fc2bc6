"""Small talk can be taken out of search. It stays in its conversation's transcript."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from remora import clock
from remora.archive.tables import messages
from remora.dreaming.tables import tidied_messages
from remora.errors import Conflict
from remora.projects.things import citers_of
from remora.screening.trivia import is_trivial
from remora.search.passages import change, texts_of
from remora.search.tables import passages
from remora.store.audit import record
from remora.store.database import batches
from remora.store.ids import new_id

_ENDING_CHARS = 200


def find_junk(connection: Connection, project: str) -> dict[str, str]:
    """Texts by id. A "yes" that answers a question is no junk, nor is what something rests on or a person put back."""
    said = select(*passages.c["ref", "part", "source_id", "role", "state", "text"]).filter_by(project_id=project)
    said = said.where(passages.c.kind == "message", passages.c.part >= 0).order_by(passages.c.time, passages.c.id)
    asking: dict[str, bool] = {}
    found = []
    for row in connection.execute(said):
        answers = asking.get(row.source_id, False)
        if row.part == 0 and row.state == "live" and not answers and is_trivial(row.text):
            found.append(row.ref)
        asking[row.source_id] = any(mark in row.text[-_ENDING_CHARS:] for mark in "?？吗")
    spared = {ref for ref, _ in citers_of(connection, project, found)}
    spared.update(connection.scalars(select(tidied_messages.c.ref).filter_by(project_id=project)))
    texts = texts_of(connection, project, found)
    return {id_: texts[id_] for id_ in found if id_ not in spared and is_trivial(texts[id_])}


def put_away(connection: Connection, project: str, ids: Sequence[str]) -> str:
    """Gives the change's id."""
    row = {"project_id": project, "id": new_id("c"), "time": clock.now()}
    connection.execute(tidied_messages.insert(), [row | {"ref": id_} for id_ in ids])
    _set_archived(connection, project, ids, "service", archived=True)
    record(connection, project, "service", "tidy", str(row["id"]), len(ids))
    return str(row["id"])


def bring_back(connection: Connection, project: str, change_id: str, actor: str) -> int:
    """Counts the messages; none if the change is not one of these."""
    own = {"project_id": project, "id": change_id}
    if not (rows := connection.execute(select(tidied_messages).filter_by(**own)).all()):
        return 0
    if rows[0].undone_at is not None:
        raise Conflict(f"{change_id} is already undone.")
    connection.execute(tidied_messages.update().filter_by(**own).values(undone_at=clock.now()))
    _set_archived(connection, project, [row.ref for row in rows], actor, archived=False)
    record(connection, project, actor, "undo", change_id, len(rows))
    return len(rows)


def _set_archived(connection: Connection, project: str, ids: Sequence[str], actor: str, *, archived: bool) -> None:
    for batch in batches(ids):
        update = messages.update().where(messages.c.project_id == project, messages.c.id.in_(batch))
        rows = connection.execute(update.values(archived=archived).returning(messages.c.id, messages.c.hidden)).all()
        change(
            connection, project, [row.id for row in rows if not row.hidden], state="archived" if archived else "live"
        )
        for row in rows:
            record(connection, project, actor, "archive" if archived else "undo", row.id)
