from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Select, select

from remora import clock, limits
from remora.operation import Call, Model, Name, Reply, Request, operation
from remora.projects.finding import named
from remora.projects.scopes import team_of
from remora.safekeeping.export_file import audit_of
from remora.safekeeping.export_operations import ToFile, Written, writing
from remora.search.dates import zone_of
from remora.store.tables import audit


class Entry(Model):
    id: str
    time: datetime
    project: str
    actor: str
    action: str
    ref: str | None
    count: int


class AuditRequest(Request):
    project: Name | None = Field(None, description="Only this project: its name, alias, id or folder.")
    limit: int = Field(50, ge=1, le=limits.HITS, description="The most to list.")


class AuditReply(Reply):
    entries: list[Entry]

    def render(self) -> str:
        lines = (
            f"{each.time:%Y-%m-%d %H:%M:%S}  {each.project}  {each.actor}  {each.action}  {each.ref or ''}".rstrip()
            + (f"  ({each.count})" if each.count != 1 else "")
            for each in self.entries
        )
        return "\n".join(lines) or "Nothing has changed yet."


def _chosen(call: Call, project: str | None) -> Select[Any]:
    if project is None:
        return select(audit)
    scope = named(call.app, project)
    return select(audit).where(audit_of(scope) | audit_of(team_of(scope)))


def _entries(connection: Connection, query: Select[Any]) -> Iterator[Entry]:
    zone = zone_of(None)
    for row in connection.execute(query).mappings():
        yield Entry.model_validate({**row, "time": clock.to_datetime(row["time"], zone)})


@operation(command="audit list", people="read")
def list_audit(call: Call, request: AuditRequest) -> AuditReply:
    """List the latest changes, newest first: who did what to which id."""
    query = _chosen(call, request.project).order_by(audit.c.id.desc()).limit(request.limit)
    with call.app.db.read() as connection:
        return AuditReply(entries=list(_entries(connection, query)))


@operation(command="audit export", arguments=("path",))
def export_audit(call: Call, request: ToFile) -> Written:
    """Write the record of every change as JSON Lines, oldest first."""
    query, count = _chosen(call, request.project).order_by(audit.c.id), 0
    with writing(call, request) as file, call.app.db.read() as connection:
        for entry in _entries(connection, query):
            file.write(entry.model_dump_json() + "\n")
            count += 1
    return Written(path=request.path, records=count)
