"""Forgetting, which hides, and undoing it."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, false, select

from remora import clock
from remora.archive.attachment_tables import attachments
from remora.archive.capture import Captured
from remora.archive.messages import read_messages
from remora.archive.tables import messages, sessions
from remora.projects.scopes import user_wide
from remora.projects.tables import forgettings
from remora.projects.things import KINDS, Ref, restating
from remora.safekeeping.mentions import by_project
from remora.safekeeping.reach import with_derived
from remora.safekeeping.statements import gives_away
from remora.safekeeping.tables import hidden_titles
from remora.search.passages import change
from remora.store.database import batches, insert_missing

_CAUSES = select(forgettings.c.cause).where(
    forgettings.c.project_id == bindparam("project"), forgettings.c.ref.in_(bindparam("refs", expanding=True))
)


def hide(connection: Connection, cause: str, refs: Iterable[Ref]) -> None:
    refs = set(refs)
    for project, ids in by_project(refs | restating(connection, refs)).items():
        marker = {"project_id": project, "cause": cause, "time": clock.now()}
        insert_missing(connection, forgettings, [marker | {"ref": id_} for id_ in ids])
        set_hidden(connection, project, ids, True)


def unhide(connection: Connection, projects: list[str], cause: str) -> int:
    """Bring back what this forgetting hid, unless another one hides it too."""
    caused = (forgettings.c.cause == cause, forgettings.c.project_id.in_(projects))
    refs = [Ref(*row) for row in connection.execute(select(forgettings.c.project_id, forgettings.c.ref).where(*caused))]
    if refs:
        connection.execute(forgettings.delete().where(*caused))
    restored = 0
    for project, ids in by_project(refs).items():
        free = set(ids) - set(connection.scalars(select(forgettings.c.ref).where(forgettings.c.project_id == project)))
        set_hidden(connection, project, free, False)
        restored += len(free)
    return restored


def set_hidden(connection: Connection, project: str, ids: Iterable[str], hidden: bool) -> None:
    for batch in batches(ids):
        for table in (kind.table for kind in KINDS.values()):
            update = table.update().where(table.c.project_id == project, table.c.id.in_(batch)).values(hidden=hidden)
            rows = connection.execute(update.returning(table.c.id, table.c.get("archived", false()))).all()
            for archived in (False, True):
                state = "hidden" if hidden else "archived" if archived else "live"
                change(connection, project, [id_ for id_, was in rows if was == archived], state=state)
        said_in = select(messages.c.session).where(messages.c.project_id == project, messages.c.id.in_(batch))
        for session in set(connection.scalars(said_in)):
            settle_title(connection, project, session)


def settle_title(connection: Connection, project: str, session: str) -> None:
    """Put the title away while it may repeat a forgotten message, and back afterwards."""
    own, put_away = {"project_id": project, "id": session}, {"project_id": project, "ref": session}
    away = connection.execute(select(hidden_titles).filter_by(**put_away)).first()
    title = away.title if away else connection.scalar(select(sessions.c.title).filter_by(**own))
    forgotten = read_messages(connection, project, messages.c.session == session, messages.c.hidden, hidden=True)
    # A title that is yet to come cannot be judged.
    if title != "" and any(title is None or gives_away(title, each.text) for each in forgotten):
        insert_missing(connection, hidden_titles, [put_away | {"title": title}])
        connection.execute(sessions.update().filter_by(**own).values(title=""))
    elif away:
        connection.execute(hidden_titles.delete().filter_by(**put_away))
        connection.execute(sessions.update().filter_by(**own).values(title=title))


def keep_hidden(connection: Connection, captured: Captured) -> None:
    """After a restore, an archive can bring in again what was forgotten since the snapshot."""
    project, session = captured.project, captured.transcript.session
    new = [each.id for each in captured.messages]
    if captured.transcript.attachments:
        new += connection.scalars(select(attachments.c.id).filter_by(project_id=project, session=session, hidden=False))
    for cause in set(connection.scalars(_CAUSES, {"project": project, "refs": [session, *new]})) if new else ():
        caused = (forgettings.c.cause == cause, forgettings.c.project_id.in_([project, user_wide(project)]))
        refs = {Ref(row.project_id, row.ref) for row in connection.execute(select(forgettings).where(*caused))}
        if cause == session:
            refs |= with_derived(connection, [Ref(project, id_) for id_ in new], adopted=False)
        hide(connection, cause, refs)
