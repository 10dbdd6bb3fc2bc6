"""The rules, digest, open tasks and pages that stand in front of a conversation.

A host sends the whole brief again whenever a byte of it changes. So its facts, tasks and pages are chosen once, when
the conversation begins, and after that they only leave. Rules are always those in force. Only summaries join
later: the last session's if it comes a little late, and the conversation's own after a compaction.
"""

from dataclasses import asdict, dataclass, replace
from datetime import tzinfo
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select

from remora import clock
from remora.playbook.rule import Rule, in_force
from remora.projects.anchor_notes import AnchorNote, anchor_notes
from remora.recall.digest import choose_facts, fit_digest, still_true
from remora.recall.paged import Chosen, Reader, from_pages
from remora.recall.tables import briefings
from remora.screening.blocks import PAST_REFERENCE, block
from remora.search.moments import day
from remora.settings import Settings
from remora.store.database import upsert
from remora.tasks.tables import tasks
from remora.tasks.task import IS_OPEN, MOST_PRESSING_FIRST, Task
from remora.tasks.views import deadline
from remora.topics.topic import Topics, by_topic

_RULES_LABEL = "The user's standing rules. Follow them, unless the user says otherwise in this conversation."
_MOST_TASKS = 8
_TASK_CHARS = 120

_ONE = select(*(column for column in briefings.c if not column.primary_key)).where(
    briefings.c.project_id == bindparam("project"), briefings.c.session == bindparam("session")
)
_SAVE = upsert(briefings)
_SAVE = _SAVE.on_conflict_do_update(
    list(briefings.primary_key),
    set_={name: _SAVE.excluded[name] for name in ("rules", "pages")},
)
_OPEN = select(tasks).where(tasks.c.project_id.in_(bindparam("projects", expanding=True)), IS_OPEN, ~tasks.c.hidden)
_STILL_OPEN = _OPEN.where(tasks.c.id.in_(bindparam("ids", expanding=True)))
_MOST_PRESSING = (
    _OPEN.where(or_(tasks.c.start_at.is_(None), tasks.c.start_at <= bindparam("now")))
    .order_by(*MOST_PRESSING_FIRST)
    .limit(_MOST_TASKS + 1)
)


@dataclass(frozen=True)
class Briefing:
    """A row of the briefings table."""

    began_at: int
    facts: list[str]
    tasks: list[str]
    more_tasks: bool
    pages: dict[str, Any]
    rules: list[str]


@dataclass(frozen=True)
class Brief:
    rules: str
    digest: str
    tasks: str
    from_pages: str
    """The user's card, the summaries and the page list."""
    ids: list[str]
    """What it shows."""
    briefing: Briefing
    """What to build the conversation's next one from."""

    def blocks(self) -> list[str]:
        known = "\n".join(filter(None, (self.digest, self.tasks and f"Open tasks:\n{self.tasks}", self.from_pages)))
        parts = (("rules", _RULES_LABEL, self.rules), ("memory", PAST_REFERENCE, known))
        return [block(*part) for part in parts if part[-1]]


def briefing_of(connection: Connection, project: str, session: str | None) -> Briefing | None:
    row = connection.execute(_ONE, {"project": project, "session": session}).first() if session else None
    return Briefing(*row) if row else None


def save_briefing(connection: Connection, project: str, session: str, briefing: Briefing) -> None:
    connection.execute(_SAVE, {"project_id": project, "session": session, **asdict(briefing)})


def build_brief(connection: Connection, settings: Settings, reader: Reader, earlier: Briefing | None = None) -> Brief:
    projects, zone = reader.projects, reader.zone
    now, scope = clock.now(), {"projects": list(projects)}
    rules = in_force(connection, projects, now)
    said, began_at = {rule.text for rule in rules}, earlier.began_at if earlier else now
    paged = from_pages(connection, reader, Chosen(**earlier.pages) if earlier else None, began_at, now, said)
    if earlier:
        candidates = still_true(connection, projects, earlier.facts, earlier.began_at, now)
        rows = connection.execute(_STILL_OPEN, scope | {"ids": earlier.tasks}).all() if earlier.tasks else []
        open_tasks = sorted((Task(**row._asdict()) for row in rows), key=lambda task: earlier.tasks.index(task.id))
    else:
        said |= {fact.text for fact in paged.card}
        candidates = choose_facts(connection, projects, reader.viewer, now, settings.half_life_days)
        candidates = [fact for fact in candidates if fact.text not in said]
        pressing = [Task(**row._asdict()) for row in connection.execute(_MOST_PRESSING, scope | {"now": now})]
        open_tasks = pressing[:_MOST_TASKS]
    code = anchor_notes(connection, projects, [rule.id for rule in rules] + [fact.id for fact in candidates])
    facts, digest = fit_digest(candidates, zone, code)
    rule_ids, fact_ids, task_ids = [each.id for each in rules], [each.id for each in facts], [e.id for e in open_tasks]
    briefing = earlier or Briefing(now, fact_ids, task_ids, len(pressing) > _MOST_TASKS, {}, [])

    names = Topics(connection, projects).names_of(rule_ids + task_ids) if rule_ids or task_ids else {}
    rule_lines = [by_topic((names[rule.id], _rule_line(rule, zone, code.get(rule.id))) for rule in rules)]
    # By id alone: the conversation has the words above, and they may have been forgotten since.
    rule_lines += [f"Rule {id_} no longer applies." for id_ in briefing.rules if id_ not in rule_ids]
    task_lines = [by_topic((names[task.id], _task_line(task, briefing.began_at, zone)) for task in open_tasks)]
    task_lines += ["remora_task lists more."] * briefing.more_tasks
    return Brief(
        rules="\n".join(filter(None, rule_lines)),
        digest=digest,
        tasks="\n".join(filter(None, task_lines)),
        from_pages=paged.text,
        ids=rule_ids + fact_ids + task_ids + paged.ids,
        briefing=replace(briefing, pages=asdict(paged.chosen), rules=list(dict.fromkeys(briefing.rules + rule_ids))),
    )


def _rule_line(rule: Rule, zone: tzinfo, note: AnchorNote | None) -> str:
    until = "" if rule.valid_to is None else f" until {day(rule.valid_to - 1, zone)}"
    return f"- [{rule.id}{until}{f', {note.text}' if note else ''}] {rule.text}"


def _task_line(task: Task, began_at: int, zone: tzinfo) -> str:
    due = ""
    if task.due_at is not None:
        due = f" {'was due' if task.due_at <= began_at else 'due'} {deadline(clock.to_datetime(task.due_at, zone))}"
    text = task.text if len(task.text) <= _TASK_CHARS else f"{task.text[: _TASK_CHARS - 1]}…"
    return f"- [{task.id}{due}] {text}"
