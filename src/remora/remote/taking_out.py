"""`export json` for a person: the server gives each scope's records, and their machine writes the file."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from remora import clock
from remora.errors import Unavailable
from remora.operation import Reply
from remora.projects.scopes import USER_WIDE
from remora.projects.tables import places
from remora.remote.relaying import Relay, granted, known_here
from remora.safekeeping.export_file import write_contents
from remora.safekeeping.export_operations import Written, writing
from remora.safekeeping.markers import rows_of
from remora.store.migrate import known_revisions

Piece = tuple[str, list[dict[str, Any]]]


def export_json(relay: Relay) -> Reply:
    account, name = relay.account, relay.request.project
    relay.catch_up()
    if name is None:
        chosen = [*account.ask("granted_projects", {})["projects"], {"id": USER_WIDE}]
    elif name == USER_WIDE:
        chosen = [{"id": USER_WIDE}]
    else:
        chosen = [granted(account, account.links.there(relay.project) if relay.project else name)]
    with writing(relay.call, relay.request) as file:
        count = write_contents((piece for each in chosen for piece in _contents(relay, each)), file)
    return Written(path=relay.request.path, records=count)


def _contents(relay: Relay, theirs: dict[str, Any]) -> Iterator[Piece]:
    """The person's scope and the team's become one project, which is the folder's if this home has one."""
    project = there = theirs["id"]
    if there != USER_WIDE:
        project = known_here(relay.account, there) or there
        yield "projects", [{"id": project, "name": theirs["name"], "created_at": clock.now()}]
        with relay.app.db.read() as connection:
            folders = rows_of(connection, select(places).filter_by(project_id=project))
        yield places.name, folders
    reply = relay.account.ask("export_records", {"project": there})
    if reply["format"] != known_revisions()[-1]:
        raise Unavailable("The server keeps memory in another format. Run the same version of Remora there and here.")
    for table, rows in reply["tables"].items():
        column = "project" if table == "audit" else "project_id"
        yield table, [row | {column: project} for row in rows]
