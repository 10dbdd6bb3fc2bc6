"""Rules as callers see them."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any, Literal

from sqlalchemy import Connection, Row

from remora import clock
from remora.operation import Call, Model, Reply
from remora.playbook.lifecycle import tallies, wordings_of
from remora.playbook.rule import DISTILLED, Rule, Status
from remora.playbook.tables import rules
from remora.projects.anchor_notes import anchor_notes
from remora.projects.finding import visible_projects
from remora.projects.scopes import is_user_wide
from remora.projects.things import Kind, ReadRequest, evidence_of, locate_as, register
from remora.search.dates import zone_of
from remora.search.moments import day
from remora.topics.topic import Topics


class RuleView(Model):
    id: str
    text: str
    status: Status
    scope: Literal["project", "user"]
    topics: list[str]
    author: str
    created_at: datetime
    valid_from: datetime | None
    valid_to: datetime | None
    replaces: str | None
    helpful: int
    harmful: int
    code_note: str | None
    evidence: list[str]

    def line(self) -> str:
        notes = [self.id]
        if self.status != "active":
            notes.append(f"proposed by {self.author}" if self.status == "proposed" else self.status)
        if self.status == "proposed" and self.replaces:
            notes.append(f"in place of {self.replaces}")
        if self.status == "proposed" and self.evidence:
            notes.append(f"from {' '.join(self.evidence)}")
        if self.scope == "user":
            notes.append("all projects")
        if self.status == "upcoming" and self.valid_from:
            notes.append(f"from {self.valid_from.date()}")
        if self.valid_to:
            notes.append(f"until {day(clock.to_millis(self.valid_to) - 1, self.valid_to.tzinfo or zone_of(None))}")
        if self.helpful or self.harmful:
            notes.append(f"{self.helpful} helpful, {self.harmful} harmful")
        if self.code_note:
            notes.append(self.code_note)
        return f"- [{', '.join(notes)}] {self.text}"


def rule_views(connection: Connection, topics: Topics, chosen: Sequence[Rule], zone: tzinfo) -> list[RuleView]:
    names, votes, now = topics.names_of(rule.id for rule in chosen), tallies(connection, chosen), clock.now()
    code = anchor_notes(connection, list({rule.project_id for rule in chosen}), [rule.id for rule in chosen])
    return [
        RuleView(
            id=rule.id,
            text=rule.text,
            status=rule.status(now),
            scope="user" if is_user_wide(rule.project_id) else "project",
            topics=names[rule.id],
            author=rule.author,
            created_at=clock.to_datetime(rule.created_at, zone),
            valid_from=None if rule.valid_from is None else clock.to_datetime(rule.valid_from, zone),
            valid_to=None if rule.valid_to is None else clock.to_datetime(rule.valid_to, zone),
            replaces=rule.replaces,
            helpful=votes[rule.id][True],
            harmful=votes[rule.id][False],
            code_note=code[rule.id].text if rule.id in code else None,
            evidence=sorted(ref.id for ref in evidence_of(connection, rule.ref)) if rule.author == DISTILLED else [],
        )
        for rule in chosen
    ]


class RuleDetail(Reply):
    rule: RuleView
    history: list[RuleView]

    def render(self) -> str:
        lines = [self.rule.line(), f"A rule written by {self.rule.author} on {self.rule.created_at.date()}."]
        if self.rule.evidence:
            lines.append(f"Evidence: {', '.join(self.rule.evidence)}")
        if self.rule.topics:
            lines.append(f"Topics: {', '.join(self.rule.topics)}")
        if len(self.history) > 1:
            lines += ["Wordings:", *(each.line() for each in self.history)]
        return "\n".join(lines)


def _show(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> RuleDetail:
    topics = Topics(connection, [row.project_id, *visible_projects(call.app, request)])
    shown = wordings_of(connection, Rule(**row._asdict()))
    history = rule_views(connection, topics, shown, zone_of(request.zone))
    return RuleDetail(rule=next(each for each in history if each.id == row.id), history=history)


RULE = Kind(
    "rule",
    rules,
    _show,
    words=lambda _, row: str(row.text),
    from_user=lambda _, row: row.state != "proposed",
    versions=lambda connection, row: [each.id for each in wordings_of(connection, Rule(**row._asdict()))],
    adopted=rules.c.valid_from.is_not(None),
)
register(RULE)


def find_rule(connection: Connection, projects: Sequence[str], id_: str) -> Rule:
    return Rule(**locate_as(RULE, connection, projects, id_)._asdict())
