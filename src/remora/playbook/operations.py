from dataclasses import replace
from datetime import datetime
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection

from remora import clock, limits
from remora.errors import Conflict, Invalid, Refused
from remora.facts.wording import may_contradict
from remora.operation import Call, InProject, Name, Reply, Tool, operation
from remora.playbook.lifecycle import activate, end, propose, same_rules, vote
from remora.playbook.rule import Rule, in_force, select_rules, standing_rules
from remora.playbook.views import RuleView, find_rule, rule_views
from remora.projects.access import readable_projects, require_on
from remora.projects.finding import visible_projects, writable_project
from remora.projects.scopes import is_user_wide, seen_from, team_of, user_wide
from remora.projects.things import credit
from remora.screening.blocks import one_line
from remora.screening.screen import screen_statement
from remora.search.dates import find_validity, zone_of
from remora.search.moments import now_for, read_millis
from remora.store.ids import derived_id, new_id
from remora.topics.topic import Topics, by_topic, file_under, inherit_topics

_WAITING = "It waits until the user accepts it with `remora rule accept {}`."


class RulesReply(Reply):
    outcome: str = Field("", description="What was done.")
    rules: list[RuleView]
    contradicts: list[RuleView] = Field([], description="Rules in force that may say the opposite.")

    def render(self) -> str:
        lines = [self.outcome, by_topic((rule.topics, rule.line()) for rule in self.rules)]
        if self.contradicts:
            lines += ["It may contradict:", *(rule.line() for rule in self.contradicts)]
        return "\n".join(filter(None, lines)) or "No rules."


class RuleRequest(InProject):
    id: Name = Field(description="The rule's id.")


class AddRuleRequest(InProject):
    text: str = Field(
        max_length=limits.FACT_CHARS, description=f"One instruction, up to {limits.RULE_CHARS} characters."
    )
    valid_to: Name | None = Field(
        None, description="When it expires, such as 'in two weeks', if the text does not say."
    )
    topics: list[Name] = Field([], max_length=limits.LABELS, description="A topic to file it under. Can be repeated.")
    replaces: Name | None = Field(None, description="The id of the rule that this rewords.")
    scope: Literal["project", "user"] | None = Field(None, description="Default project; user is all projects.")


@operation(command="rule add", arguments=("text",), people="write")
def add_rule(call: Call, request: AddRuleRequest) -> RulesReply:
    """Put a rule in front of the model on every turn, or reword one."""
    return _write(call, request, proposal=False)


def _write(call: Call, request: AddRuleRequest, *, proposal: bool) -> RulesReply:
    project = writable_project(call.app, request)
    projects, now = seen_from(project), clock.now()
    require_on(call, "capture", project, request.session)
    with call.app.db.write() as connection:
        old = find_rule(connection, projects, request.replaces) if request.replaces else None
        rule = _draft(call, request, project, old)
        topic_ids = Topics(connection, projects).ids(request.topics)
        same = [each for each in same_rules(connection, rule) if each.id != rule.replaces]
        if proposal and any(each.hidden or each.state == "rejected" for each in same):
            raise Refused("The user has turned this rule down before.", code="rejected")
        twins = [each for each in same if not each.hidden and each.status(now) in ("active", "upcoming", "proposed")]
        if twin := next((each for each in twins if proposal or each.state == "active"), None):
            if not proposal and (old or topic_ids or rule.valid_to not in (None, twin.valid_to)):
                raise Conflict(f"{twin.id} says this already. Change it with `rule extend` or `topic file`.")
            outcome = f"Proposed already. {_WAITING.format(twin.id)}" if twin.state == "proposed" else "Already a rule:"
            return _reply(connection, projects, request, outcome, twin)
        if proposal:
            propose(connection, rule, call.actor)
        else:
            rule = activate(connection, rule, call.actor, "add rule")
            for answered in twins:
                end(connection, answered, "replaced", call.actor)
        credit(connection, rule.ref, call.person)
        if old and not topic_ids:
            inherit_topics(connection, rule.ref, [old.id])
        file_under(connection, rule.ref, topic_ids)
        outcome = f"Proposed. {_WAITING.format(rule.id)}" if proposal else "Added:"
        return _reply(connection, projects, request, outcome, rule)


def _draft(call: Call, request: AddRuleRequest, project: str, old: Rule | None) -> Rule:
    """A new wording keeps the old one's scope and, unless it states another, its expiry."""
    text, now = one_line(screen_statement(request.text, call.app.settings)), now_for(request)
    if len(text) > limits.RULE_CHARS:
        raise Invalid(
            f"A rule has at most {limits.RULE_CHARS} characters, and this has {len(text)}. Store details as facts."
        )
    owner = user_wide(project) if request.scope == "user" else team_of(project)
    owner = old.project_id if old and not request.scope else owner
    if old and old.project_id != owner:
        raise Invalid(f"{old.id} has another scope. Retire it and add the new rule by itself.")
    if old and old.state == "replaced":
        raise Conflict(f"{old.id} was already reworded. `remora read {old.id}` shows its newest wording.")
    if call.by_agent and is_user_wide(owner):
        raise Refused("Only the user changes a rule that holds in all projects.", code="authority")
    start, stated_end = (clock.to_millis(moment) if moment else None for moment in find_validity(text, now))
    inherited = old.valid_to if old and old.status(clock.now()) in ("active", "upcoming", "proposed") else None
    return Rule(
        project_id=owner,
        id=new_id("r"),
        text=text,
        state="proposed",
        author=one_line(request.agent or "assistant") if call.by_agent else "user",
        created_at=clock.to_millis(now),
        valid_from=start,
        valid_to=_expiry(request.valid_to, now) if request.valid_to else stated_end or inherited,
        replaces=old.id if old else None,
    )


def _expiry(text: str, now: datetime) -> int | None:
    return None if text.casefold() in ("never", "永久") else read_millis("valid_to", text, now, end=True)


class ListRulesRequest(InProject):
    all: bool = Field(False, description="Also proposals, and rules that no longer apply.")


@operation(command="rule list", people="read")
def list_rules(call: Call, request: ListRulesRequest) -> RulesReply:
    """List the rules of this project and the user-wide ones, by topic."""
    projects, now = readable_projects(call, request), clock.now()
    with call.app.db.read() as connection:
        standing = in_force if call.by_agent else standing_rules
        chosen = select_rules(connection, projects) if request.all else standing(connection, projects, now)
        return RulesReply(rules=rule_views(connection, Topics(connection, projects), chosen, zone_of(request.zone)))


class AcceptRuleRequest(RuleRequest):
    valid_to: Name | None = Field(None, description="When it expires: a date, words like 'in two weeks', or `never`.")


@operation(command="rule accept", arguments=("id",), people="write")
def accept_rule(call: Call, request: AcceptRuleRequest) -> RulesReply:
    """Put a proposal in force, or bring back a rule that was retired or reworded."""
    projects, now = visible_projects(call.app, request), now_for(request)
    with call.app.db.write() as connection:
        rule = find_rule(connection, projects, request.id)
        if rule.status(clock.now()) in ("active", "upcoming"):
            raise Conflict(f"{rule.id} is accepted already.")
        for twin in same_rules(connection, rule):
            in_line = twin.id == rule.replaces or twin.replaces == rule.id
            if not (in_line or twin.hidden) and twin.status(clock.now()) == "active":
                raise Conflict(f"{twin.id} says this already.")
        # Retiring overwrote its expiry, while a proposal's still counts.
        kept = rule.valid_to if rule.state in ("proposed", "rejected", "active") else None
        rule = replace(rule, valid_to=_expiry(request.valid_to, now) if request.valid_to else kept)
        return _reply(connection, projects, request, "Accepted:", activate(connection, rule, call.actor, "accept rule"))


class ExtendRuleRequest(RuleRequest):
    valid_to: Name = Field(description="When it expires: a date, words like 'in two weeks', or `never`.")


@operation(command="rule extend", arguments=("id", "valid_to"), people="write")
def extend_rule(call: Call, request: ExtendRuleRequest) -> RulesReply:
    """Give a rule a new expiry, also one that has expired."""
    projects, valid_to = visible_projects(call.app, request), _expiry(request.valid_to, now_for(request))
    with call.app.db.write() as connection:
        rule = find_rule(connection, projects, request.id)
        if rule.state != "active":
            raise Conflict(f"{rule.id} is {rule.state}. Put it in force with `remora rule accept`.")
        rule = activate(connection, replace(rule, valid_to=valid_to), call.actor, "extend rule")
        return _reply(connection, projects, request, "Extended:", rule)


@operation(command="rule retire", arguments=("id",), people="write")
def retire_rule(call: Call, request: RuleRequest) -> RulesReply:
    """Take a rule out of force and off the review list. It is kept, and can be accepted again."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        rule = find_rule(connection, projects, request.id)
        if rule.state not in ("active", "misleading"):
            raise Conflict(f"{rule.id} is {rule.state}, not in force.")
        return _reply(connection, projects, request, "Retired:", end(connection, rule, "retired", call.actor))


@operation(command="rule reject", arguments=("id",), people="write")
def reject_rule(call: Call, request: RuleRequest) -> RulesReply:
    """Turn a proposal down. Agents cannot propose it again."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        rule = find_rule(connection, projects, request.id)
        if rule.state != "proposed":
            raise Conflict(f"{rule.id} is {rule.state}, not a proposal. `remora rule retire` ends a rule.")
        return _reply(connection, projects, request, "Rejected:", end(connection, rule, "rejected", call.actor))


class FeedbackRequest(RuleRequest):
    verdict: Literal["helpful", "harmful"] = Field(description="Whether it helped or misled.")


@operation(command="rule feedback", arguments=("id", "verdict"), people="write")
def rule_feedback(call: Call, request: FeedbackRequest) -> RulesReply:
    """Say that a rule helped or misled. One that keeps misleading retires."""
    projects = readable_projects(call, request)
    require_on(call, "capture", projects[0], request.session)
    voter = (request.session or "") if call.by_agent else new_id("v")
    if call.person:
        voter = derived_id("v", call.person, voter)
    with call.app.db.write() as connection:
        rule = find_rule(connection, projects, request.id)
        if (status := rule.status(clock.now())) != "active":
            raise Conflict(f"{rule.id} is {status}, not in force.")
        rule = vote(connection, rule, voter, request.verdict == "helpful", call.actor)
        outcome = "Noted:" if rule.state == "active" else "It has misled too often and no longer applies:"
        return _reply(connection, projects, request, outcome, rule, compare=False)


class RuleToolRequest(InProject):
    action: Literal["propose", "helpful", "harmful", "list"]
    id: Name | None = Field(None, description="The rule to rate or reword.")
    text: str | None = Field(None, max_length=limits.FACT_CHARS, description="One short instruction.")
    valid_to: Name | None = None
    topics: list[Name] = Field([], max_length=limits.LABELS)


@operation(
    tool=Tool(
        "remora_rule",
        "Standing rules. Report one that helped or misled. A proposal applies once the user accepts it.",
        ("action", "id", "text", "valid_to", "topics"),
    ),
    people="read",
)
def rule(call: Call, request: RuleToolRequest) -> RulesReply:
    """What an agent can do with the playbook."""
    where = request.model_dump(include=set(InProject.model_fields))
    if request.action == "list":
        return list_rules(call, ListRulesRequest(**where))
    call.require("write", "Proposing or rating a rule")
    if request.action == "propose":
        if request.text is None:
            raise Invalid("propose needs text.")
        proposal = AddRuleRequest(
            **where, text=request.text, valid_to=request.valid_to, topics=request.topics, replaces=request.id
        )
        return _write(call, proposal, proposal=True)
    if request.id is None:
        raise Invalid(f"{request.action} needs the rule's id.")
    return rule_feedback(call, FeedbackRequest(**where, id=request.id, verdict=request.action))


def _reply(
    connection: Connection, projects: list[str], request: InProject, outcome: str, rule: Rule, *, compare: bool = True
) -> RulesReply:
    compared = compare and rule.state in ("active", "proposed")
    others = standing_rules(connection, projects, clock.now()) if compared else []
    opposed = [
        each for each in others if each.id not in (rule.id, rule.replaces) and may_contradict(each.text, rule.text)
    ]
    views = rule_views(connection, Topics(connection, projects), [rule, *opposed], zone_of(request.zone))
    return RulesReply(outcome=outcome, rules=views[:1], contradicts=views[1:])
