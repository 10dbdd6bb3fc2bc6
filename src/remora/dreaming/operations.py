from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from remora.dreaming.consolidating import STAGES, Dream, consolidate, estimate
from remora.dreaming.progress import Stage, backlog_of
from remora.dreaming.tidy_operations import TidyReply, TidyRequest, tidy
from remora.dreaming.waiting import TOOL_SECONDS, in_background
from remora.facts.fact import facts_by_id
from remora.facts.perspective import viewer
from remora.facts.views import FactView, fact_views
from remora.llm import NoModel, chosen
from remora.operation import SELF_EVIDENT, Call, InProject, Model, Reply, Tool, operation
from remora.playbook.rule import select_rules
from remora.playbook.tables import rules
from remora.playbook.views import RuleView, rule_views
from remora.projects.access import is_on, readable_projects, require_on
from remora.projects.scopes import USER_WIDE, seen_from
from remora.projects.things import Ref, evidence_of
from remora.search.dates import zone_of
from remora.topics.topic import Topics


class DreamRequest(InProject):
    confirm: bool = Field(False, description="Without it, only a preview.")
    action: Annotated[Literal["consolidate", "distil", "tidy"], SELF_EVIDENT] = Field(
        "consolidate", description="distil only proposes rules; tidy is `remora tidy`."
    )
    seconds: float = Field(TOOL_SECONDS, gt=0, le=3600, description="How long to wait. It then goes on unattended.")


class Observation(Model):
    fact: FactView
    evidence: list[str]


class DreamReply(Reply):
    quotes_memory = True

    outcome: Literal["preview", "done", "running", "stopped"]
    ok: bool = Field(True, description="False if it stopped short.")
    note: str | None = Field(None, description="What went wrong, or what to do next.")
    waiting: int = Field(0, description="Facts that have yet to be read.")
    tokens: int = Field(0, description="Roughly what reading them would send.")
    read: int = Field(0, description="Facts that this run has read.")
    observations: list[Observation] = Field([], description="New, revised, or with more evidence.")
    rules: list[RuleView] = Field([], description="Candidates that wait for a person.")
    tidied: TidyReply | None = None

    def render(self) -> str:
        if self.tidied:
            return self.tidied.render()
        lines = [f"Facts read: {self.read}."] if self.read else []
        if self.observations:
            lines += ["Observations:", *(f"{e.fact.line()} [{', '.join(e.evidence)}]" for e in self.observations)]
        if self.rules:
            lines += ["Rule candidates, waiting in `remora review`:", *(rule.line() for rule in self.rules)]
        if self.read and not self.observations and not self.rules:
            lines.append("Nothing followed from them.")
        if self.waiting:
            lines.append(f"Facts waiting: {self.waiting}. Reading them sends about {self.tokens:,} tokens.")
        return "\n".join([*(lines or ["Nothing is new."]), *filter(None, [self.note])])


@operation(
    command="dream",
    tool=Tool("remora_dream", "Consolidate memory or distil rules, if asked.", ("confirm", "action"), ("seconds",)),
    people="read",
)
def dream(call: Call, request: DreamRequest) -> DreamReply:
    """Draw observations and rule candidates from the facts that are new. Without --confirm, show what it would send."""
    app, project = call.app, readable_projects(call, request)[0]
    require_on(call, "capture", project, request.session)
    done = Dream()
    reply = DreamReply(outcome="done" if request.confirm else "preview")
    if request.action == "tidy":
        where = request.model_dump(include=set(InProject.model_fields))
        reply.tidied = tidy(call, TidyRequest(**where, apply=request.confirm))
        return reply
    if project == USER_WIDE and request.project != USER_WIDE:
        return reply
    stages: tuple[Stage, ...] = STAGES if request.action == "consolidate" else ("distil",)
    if not chosen(app):
        reply.outcome = "stopped" if request.confirm else "preview"
        reply.note = "This needs a language model; `remora model use` picks one. Tidying works without."
    elif request.confirm:

        def allowed() -> bool:
            return not call.by_agent or is_on(app, "capture", project, request.session)

        try:
            in_background(partial(consolidate, app, project, done, stages, allowed=allowed)).result(request.seconds)
            reply.note = done.problem
        except TimeoutError:
            reply.outcome, reply.note = "running", "It goes on in the background."
        except NoModel as error:
            reply.outcome, reply.note = "stopped", str(error)
    _report(call, request, project, stages, done, reply)
    if reply.waiting and reply.outcome == "done":
        reply.outcome = "stopped"
        reply.note = reply.note or "Facts kept changing while the model read them."
    elif reply.waiting and not reply.note:
        reply.note = "Nothing was sent. Confirm to go ahead."
    reply.ok = reply.outcome != "stopped"
    return reply


def _report(
    call: Call, request: DreamRequest, project: str, stages: tuple[Stage, ...], done: Dream, reply: DreamReply
) -> None:
    zone, observer = zone_of(request.zone), viewer(call, request)
    with call.app.db.read() as connection:
        backlogs = {stage: backlog_of(connection, project, stage) for stage in stages}
        reply.waiting = len({fact.id for backlog in backlogs.values() for fact in backlog.due})
        reply.tokens = sum(estimate(backlog, stage) for stage, backlog in backlogs.items())
        reply.read = len(done.read)
        drawn = facts_by_id(connection, project, list(done.observations)).values()
        reply.observations = [
            Observation(fact=view, evidence=sorted(ref.id for ref in evidence_of(connection, Ref(project, view.id))))
            for view in fact_views(connection, [fact for fact in drawn if fact.seen_by(observer)], zone)
        ]
        proposed = select_rules(connection, [project], rules.c.id.in_(list(done.rules)))
        reply.rules = rule_views(connection, Topics(connection, seen_from(project)), proposed, zone)
