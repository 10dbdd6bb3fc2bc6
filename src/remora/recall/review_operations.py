"""One list of everything that waits for a person."""

from pydantic import Field

from remora import clock
from remora.errors import Invalid
from remora.graph.review_operations import due_now
from remora.graph.schedule import Item
from remora.operation import Call, InProject, Name, Reply, operation
from remora.playbook.rule import in_force, select_rules
from remora.playbook.views import RuleView, rule_views
from remora.projects.finding import visible_projects
from remora.projects.scopes import USER_WIDE, is_team, is_user_wide, team_of
from remora.projects.things import locate
from remora.recall.statements import Clash, Standing
from remora.recall.tables import reconciled
from remora.repository.stale import StaleView, dismiss_stale, look_again, stale_memories
from remora.search.dates import zone_of
from remora.store.audit import record
from remora.store.database import put
from remora.tasks.task import IS_OPEN, select_tasks
from remora.tasks.views import TaskView, task_views
from remora.topics.topic import Topics, by_topic


class ReviewReply(Reply):
    proposals: list[RuleView]
    expired: list[RuleView]
    misleading: list[RuleView]
    left_out: list[RuleView] = Field(description="Rules that do not fit, as after merging two projects.")
    conflicts: list[Clash]
    tensions: list[Clash]
    late: list[TaskView]
    stale: list[StaleView] = Field(description="Facts, rules and pages that name a file or symbol which is gone.")
    due: list[Item] = Field(description="Facts and entities that are due for a refresher.")

    def render(self) -> str:
        sections = (
            ("Proposed rules (`remora rule accept ID`, `remora rule reject ID`)", self.proposals),
            ("Expired rules (`remora rule extend ID WHEN`, `remora rule retire ID`)", self.expired),
            ("Rules that misled (`remora rule accept ID`, `remora rule retire ID`)", self.misleading),
            ("Rules that the playbook has no room for (`remora rule retire ID`)", self.left_out),
            ("Facts in conflict (`remora fact settle ID`)", self.conflicts),
            ("Suspected contradictions (end one side, or `remora review dismiss ID ID`)", self.tensions),
            ("Late tasks (`remora task complete ID`, `remora task update ID`)", self.late),
        )
        parts = [
            f"{title}\n{by_topic((each.topics, each.line()) for each in items)}" for title, items in sections if items
        ]
        if self.stale:
            title = "Possibly stale (replace or forget it, or `remora review dismiss ID`)"
            parts.append("\n".join([title, *(each.line() for each in self.stale)]))
        if self.due:
            lines = (f"- [{each.id}] {each.prompt}" for each in self.due)
            parts.append("\n".join(["Due for a refresher (`remora quiz`, `remora review due`)", *lines]))
        return "\n\n".join(parts) or "Nothing to review."


class ReviewRequest(InProject):
    refreshers: bool = Field(True, description="Also list what is due for a refresher.")


@operation(command="review", people="read")
def review(call: Call, request: ReviewRequest) -> ReviewReply:
    """List what waits for you: proposed and expired rules, contradictions, late tasks, stale memories, refreshers."""
    projects, now, zone = visible_projects(call.app, request), clock.now(), zone_of(request.zone)
    due = due_now(call, request) if request.refreshers else []
    if projects[0] != USER_WIDE and not request.project:
        look_again(call.app, projects[0], request.workspace)
    with call.app.db.read() as connection:
        topics, standing = Topics(connection, projects), Standing(connection, projects, request.session, zone)
        rules = rule_views(connection, topics, select_rules(connection, projects), zone)
        applied = {rule.id for rule in in_force(connection, projects, now)}
        late = [task for task in select_tasks(connection, projects, IS_OPEN) if task.is_late(now)]
        return ReviewReply(
            proposals=[rule for rule in rules if rule.status == "proposed"],
            expired=[rule for rule in rules if rule.status == "expired"],
            misleading=[rule for rule in rules if rule.status == "misleading"],
            left_out=[rule for rule in rules if rule.status == "active" and rule.id not in applied],
            conflicts=standing.conflicts(topics),
            tensions=standing.tensions(topics, standing.facts(), map(topics.members, topics.by_id.values())),
            late=task_views(topics, late, zone),
            stale=[
                each
                for scope in dict.fromkeys((projects[0], team_of(projects[0])))
                for each in stale_memories(connection, scope)
            ],
            due=due,
        )


class DismissRequest(InProject):
    id: Name = Field(description="A fact or rule.")
    other: Name | None = Field(None, description="The one that it seemed to contradict.")


class DismissReply(Reply):
    ids: list[str]

    def render(self) -> str:
        return f"{' and '.join(self.ids)} both stand." if self.ids[1:] else f"{self.ids[0]} stands."


@operation(command="review dismiss", arguments=("id", "other"), people="write")
def dismiss(call: Call, request: DismissRequest) -> DismissReply:
    """Say that a suspected contradiction is none, or that a possibly stale memory still holds."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        if request.other is None:
            _, row = locate(connection, projects, request.id)
            if not dismiss_stale(connection, row.project_id, row.id):
                raise Invalid(f"{row.id} is not flagged as possibly stale. For a contradiction, give both ids.")
            record(connection, row.project_id, call.actor, "dismiss", row.id)
            return DismissReply(ids=[row.id])
        found = [locate(connection, projects, id_) for id_ in (request.id, request.other)]
        # Kept with the project's own side, if there is one.
        one, other = sorted(
            (row for _, row in found), key=lambda row: (is_user_wide(row.project_id), is_team(row.project_id), row.id)
        )
        if one.id == other.id or any(kind.name not in ("fact", "rule") for kind, _ in found):
            raise Invalid("Give the ids of two facts or rules, as `remora review` shows them.")
        put(connection, reconciled, project_id=one.project_id, ref=one.id, other=other.id)
        record(connection, one.project_id, call.actor, "dismiss", one.id)
    return DismissReply(ids=[one.id, other.id])
