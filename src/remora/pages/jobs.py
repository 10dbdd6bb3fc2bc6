"""Keeps pages up to date."""

from sqlalchemy import Connection

from remora import clock
from remora.app import App
from remora.pages import views  # noqa: F401  (registers the kinds)
from remora.pages.tables import pages


def after_consolidation(app: App, project: str) -> None:
    """Sets off the pages that wait for it, in the project and user-wide. Call it outside a transaction."""
    with app.db.write() as connection:
        _set_off(connection, project)


def _set_off(connection: Connection, project: str) -> None:
    waiting = (pages.c.project_id == project, pages.c.kind.in_(["knowledge", "profile"]))
    connection.execute(pages.update().where(*waiting).values(consolidated_at=clock.now()))
