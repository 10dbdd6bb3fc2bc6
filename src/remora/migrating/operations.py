"""The service's side of `remora import honcho|hindsight|exomind|cognition`."""

from typing import Literal

from pydantic import Field
from sqlalchemy import select

from remora import limits
from remora.errors import TooLarge
from remora.migrating.records import Outcome, Record, Source
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.banks import alias_bank, aliased_project, bank_project, open_bank
from remora.projects.finding import known_project, writable_project
from remora.projects.scopes import USER_WIDE
from remora.projects.tables import places, projects
from remora.safekeeping.snapshotting import snapshot_before_import

_NO_PROJECT_YET = "p-dry-run"


class DestinationRequest(InProject):
    bank: Name | None = Field(None, description="The bank or workspace, in the other system.")
    aliases: list[Name] = Field([], max_length=1000, description="Its other names there.")
    folder: Literal["chosen", "likely", "unrelated"] = Field(
        "chosen", description="What `workspace` or `project` is to the bank. A likely one yields to an earlier choice."
    )
    first: bool = Field(False, description="It begins an import, so take a snapshot.")
    dry_run: bool = False


class DestinationReply(Reply):
    id: str | None = Field(description="Null if a dry run would have to begin the project.")
    name: str | None
    has_folder: bool
    taken: list[str] = Field(description="Names of the bank that lead to another project.")


@operation()
def import_destination(call: Call, request: DestinationRequest) -> DestinationReply:
    """Settle which project another memory system's bank goes into, and make its names lead there."""
    app, bank = call.app, request.bank
    if request.first and not request.dry_run:
        snapshot_before_import(app)
    with app.db.read() as connection:
        earlier, namesake = (
            (aliased_project(connection, bank), bank_project(connection, bank)) if bank else (None, None)
        )
    if bank and (request.folder == "unrelated" or (request.folder == "likely" and earlier)):
        project = namesake if request.dry_run else open_bank(app, bank, call.actor)
    else:
        project = known_project(app, request) if request.dry_run else writable_project(app, request)
    if project is None:
        return DestinationReply(id=None, name=None, has_folder=request.folder != "unrelated", taken=[])
    names = [bank, *request.aliases] if bank and project != USER_WIDE and not request.dry_run else []
    with app.db.write() as connection:
        taken = [name for name in names if not alias_bank(connection, name, project, call.actor)]
        name = connection.scalar(select(projects.c.name).filter_by(id=project))
        folder = connection.scalar(select(places.c.key).filter_by(project_id=project).limit(1))
    return DestinationReply(id=project, name=name or project, has_folder=bool(folder) or not name, taken=taken)


class RecordsRequest(InProject):
    source: Source
    records: list[Record] = Field(max_length=limits.MESSAGES_PER_CALL)
    dry_run: bool = Field(False, description="Only say what would become of them.")


class RecordsReply(Reply):
    outcome: Outcome


@operation()
def import_records(call: Call, request: RecordsRequest) -> RecordsReply:
    """Store what was read from another memory system. What is here already, or was kept out, is passed over."""
    from remora.migrating.writing import write

    if any(each.kind == "conversation" and len(each.messages) > limits.MESSAGES_PER_CALL for each in request.records):
        raise TooLarge(f"Send a conversation in parts of at most {limits.MESSAGES_PER_CALL:,} messages.")
    app, dry_run = call.app, request.dry_run
    project = known_project(app, request) or _NO_PROJECT_YET if dry_run else writable_project(app, request)
    return RecordsReply(outcome=write(app, project, request.source, request.records, dry_run=dry_run))
