from datetime import datetime

from pydantic import Field
from sqlalchemy import select

from remora import clock, limits
from remora.facts.fact import facts_by_id
from remora.facts.operations import FactsReply, listed
from remora.facts.tables import fact_changes
from remora.facts.tidying import Why, undo
from remora.facts.views import FactView
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.finding import visible_projects
from remora.search.dates import zone_of


class FactChangesRequest(InProject):
    limit: int = Field(50, ge=1, le=limits.HITS, description="The most to list.")
    offset: int = Field(0, ge=0, le=2**31, description="How many to pass over.")


class FactChange(Model):
    id: str
    why: Why
    time: datetime
    undone: bool
    fact: FactView
    successor: FactView | None


class FactChangesReply(Reply):
    changes: list[FactChange]

    def render(self) -> str:
        lines = []
        for each in self.changes:
            lines += [f"{each.id} {each.time.date()} {each.why}{', undone' if each.undone else ''}:", each.fact.line()]
            if each.successor:
                lines += ["  into" if each.why == "merged" else "  by", each.successor.line()]
        return "\n".join([*lines, "Undo one with `remora fact undo ID`."]) if lines else "No automatic changes."


@operation(command="fact changes", people="read")
def list_fact_changes(call: Call, request: FactChangesRequest) -> FactChangesReply:
    """List the facts that Remora superseded, merged or retired by itself, newest first."""
    projects, zone, changes = visible_projects(call.app, request), zone_of(request.zone), []
    query = select(fact_changes).where(fact_changes.c.project_id.in_(projects))
    query = query.order_by(fact_changes.c.time.desc(), fact_changes.c.id).offset(request.offset).limit(request.limit)
    with call.app.db.read() as connection:
        for row in connection.execute(query).all():
            found = facts_by_id(connection, row.project_id, [row.ref, row.successor or ""])
            if fact := found.get(row.ref):
                successor = found.get(row.successor)
                changes.append(
                    FactChange(
                        id=row.id,
                        why=row.why,
                        time=clock.to_datetime(row.time, zone),
                        undone=row.undone_at is not None,
                        fact=FactView.of(fact, zone),
                        successor=successor and FactView.of(successor, zone),
                    )
                )
    return FactChangesReply(changes=changes)


class UndoFactChangeRequest(InProject):
    id: Name = Field(description="The change's id, from `remora fact changes`.")


@operation(command="fact undo", arguments=("id",), people="write")
def undo_fact_change(call: Call, request: UndoFactChangeRequest) -> FactsReply:
    """Undo an automatic change. It is not made again."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        return listed(undo(connection, projects, request.id, call.actor), request)
