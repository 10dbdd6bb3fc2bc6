"""Imported rules and tasks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from remora import limits
from remora.errors import Conflict, Refused
from remora.migrating import records
from remora.migrating.arrival import ACTOR, KEPT_OUT, Arrival
from remora.migrating.writing_facts import file_all, write_facts
from remora.playbook.lifecycle import activate, end, propose, same_rules
from remora.playbook.rule import Rule, select_rules
from remora.playbook.tables import rule_votes, rules
from remora.projects.things import cite
from remora.screening.blocks import one_line
from remora.screening.screen import screen_remark, screen_statement
from remora.store.database import insert_missing
from remora.store.ids import derived_id
from remora.tasks.tables import task_notes, tasks
from remora.tasks.task import Task, save_task, select_tasks

_MOST_VOTES = 1000
_LONG_RULE_IMPORTANCE = 0.9


def write_rules(arrival: Arrival, given: Sequence[records.Rule]) -> None:
    arrival.look_up(rules, (arrival.id_of("rule", each.key) for each in given))
    for each in given:
        with arrival.taking("rule", each):
            id_ = arrival.id_of("rule", each.key)
            if not arrival.is_new("rule", id_, each):
                _follow_rule(arrival, id_, each)
            elif len(each.text) > limits.RULE_CHARS:
                _keep_as_fact(arrival, each)
            else:
                _add_rule(arrival, id_, each)


def _follow_rule(arrival: Arrival, id_: str, each: records.Rule) -> None:
    """What the source has retired since the last run is retired here too."""
    active = select_rules(arrival.connection, [arrival.project], rules.c.id == id_, rules.c.state == "active")
    if active and each.state == "retired":
        end(arrival.connection, active[0], "retired", ACTOR)
    arrival.outcome.count("rule", "updated" if active and each.state == "retired" else "known")


def _keep_as_fact(arrival: Arrival, each: records.Rule) -> None:
    if each.state != "active":
        raise Refused(f"it has over {limits.RULE_CHARS} characters, and was not in force")
    shared = each.model_dump(include={"text", "time", "valid_from", "valid_to", "topics"})
    write_facts(arrival, [records.Fact(key=f"rule {each.key}", importance=_LONG_RULE_IMPORTANCE, **shared)])
    arrival.outcome.note("rule", each.key, f"it has over {limits.RULE_CHARS} characters, so it is taken as a fact", 0)


def _add_rule(arrival: Arrival, id_: str, each: records.Rule) -> None:
    connection = arrival.connection
    rule = Rule(
        project_id=arrival.project,
        id=id_,
        text=one_line(screen_statement(each.text, arrival.settings)),
        state=each.state,
        author=arrival.source,
        created_at=arrival.time_of(each),
        valid_from=each.valid_from or arrival.time_of(each),
        valid_to=each.valid_to,
    )
    if same := same_rules(connection, rule):
        if any(other.hidden for other in same):
            raise Refused(KEPT_OUT)
        if each.state != "active" or any(other.state in ("active", "proposed") for other in same):
            arrival.outcome.count("rule", "known")
            return
    earlier = _earlier_wordings(arrival, rule, each)
    _save_rule(arrival, replace(rule, replaces=earlier[-1].id if earlier else None), each)
    for wording in earlier:
        end(connection, wording, "replaced", ACTOR)
    votes = [
        {"project_id": arrival.project, "ref": id_, "voter": f"{arrival.source} {helpful} {number}", "helpful": helpful}
        for helpful, count in ((True, each.helpful), (False, each.harmful))
        for number in range(min(count, _MOST_VOTES))
    ]
    insert_missing(connection, rule_votes, votes)
    cite(connection, id_, arrival.evidence_of(each))
    file_all(arrival, [(id_, each.topics)])
    arrival.added("rule", id_)


def _earlier_wordings(arrival: Arrival, rule: Rule, each: records.Rule) -> list[Rule]:
    line: list[Rule] = []
    for words, until in each.wordings:
        with suppress(Refused):
            text, before = one_line(screen_statement(words, arrival.settings)), line[-1].id if line else None
            id_ = derived_id("r", rule.id, str(len(line)))
            line.append(replace(rule, id=id_, text=text, state="replaced", valid_to=until, replaces=before))
    return line


def _save_rule(arrival: Arrival, rule: Rule, each: records.Rule) -> None:
    connection, waits = arrival.connection, "it waits in `remora review`"
    over = rule.valid_to is not None and rule.valid_to <= max(arrival.now, rule.valid_from or 0)
    if over or rule.state in ("retired", "rejected"):
        end(connection, replace(rule, state="retired"), "rejected" if rule.state == "rejected" else "retired", ACTOR)
        return
    if rule.state == "active":
        with suppress(Conflict):
            activate(connection, rule, ACTOR, "add rule")
            return
        waits = f"the playbook is full, so {waits}"
    propose(connection, replace(rule, state="proposed"), ACTOR)
    arrival.outcome.note("rule", each.key, waits, 0)


def write_tasks(arrival: Arrival, given: Sequence[records.Task]) -> None:
    arrival.look_up(tasks, (arrival.id_of("task", each.key) for each in given))
    for each in given:
        with arrival.taking("task", each):
            id_ = arrival.id_of("task", each.key)
            if arrival.is_new("task", id_, each):
                text, time = one_line(screen_statement(each.text, arrival.settings)), arrival.time_of(each)
                new = Task(
                    project_id=arrival.project,
                    id=id_,
                    text=text,
                    author=arrival.source,
                    created_at=time,
                    updated_at=time,
                )
                _save_task(arrival, new, each, "add task")
                arrival.added("task", id_)
                continue
            (task,) = select_tasks(arrival.connection, [arrival.project], tasks.c.id == id_)
            # The side that worked on it last knows how it stands.
            if moved_on := task.updated_at < (each.updated_at or 0) <= arrival.now:
                _save_task(arrival, task, each, "update task")
            arrival.outcome.count("task", "updated" if moved_on else "known")


def _save_task(arrival: Arrival, task: Task, each: records.Task, action: str) -> None:
    updated = min(max(each.updated_at or 0, task.created_at), arrival.now)
    own, notes = {"project_id": arrival.project, "ref": task.id, "author": arrival.source}, []
    for number, words in enumerate(each.notes):
        with arrival.taking("note", each):
            # The source gives them no times, but they keep their order.
            time, text = updated - len(each.notes) + number + 1, screen_remark(words, arrival.settings)
            notes.append(own | {"id": derived_id("n", task.id, str(number)), "time": time, "text": text})
    insert_missing(arrival.connection, task_notes, notes)
    closed = updated if each.status == "completed" else None
    task = replace(
        task, status=each.status, start_at=each.start_at, due_at=each.due_at, updated_at=updated, closed_at=closed
    )
    save_task(arrival.connection, task, ACTOR, action)
    file_all(arrival, [(task.id, each.topics)])
