"""Writing rules. A rule's words never change: a new wording takes over, and the old one is kept."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace

from sqlalchemy import Connection, select

from remora import clock, limits
from remora.errors import Conflict, Invalid
from remora.facts.wording import fingerprint
from remora.playbook.rule import Rule, State, fitting, select_rules, standing_rules
from remora.playbook.tables import rule_votes, rules
from remora.projects.access import scopes_in_use
from remora.projects.scopes import is_user_wide, seen_from, team_of
from remora.projects.tables import projects as project_table
from remora.search.passages import Findable, change, erase, publish
from remora.store.audit import record
from remora.store.database import batches, put

_HARMFUL_TO_RETIRE = 3


def same_rules(connection: Connection, rule: Rule) -> list[Rule]:
    """Others in its reach that say the same, forgotten ones too."""
    wording = fingerprint(rule.text)
    others = select_rules(connection, seen_from(rule.project_id), rules.c.id != rule.id, hidden=True)
    return [other for other in others if fingerprint(other.text) == wording]


def propose(connection: Connection, rule: Rule, actor: str) -> None:
    if len(select_rules(connection, [rule.project_id], rules.c.state == "proposed")) >= limits.PROPOSED_RULES:
        raise Conflict(
            f"{limits.PROPOSED_RULES} proposals are waiting already. The user sees them with `remora review`."
        )
    _save(connection, rule, actor, "propose rule")


def activate(connection: Connection, rule: Rule, actor: str, action: str) -> Rule:
    """Put it in force, in place of the rule that it replaces."""
    now = clock.now()
    if rule.valid_to is not None and rule.valid_to <= max(now, rule.valid_from or now):
        raise Invalid("The rule would be over before it applies. Give a later --valid-to, or `never`.")
    if rule.state != "active":
        _take_over(connection, rule, actor)
    _require_room(connection, rule, now)
    if rule.state != "active":
        # The votes that retired it must not do so again at once.
        connection.execute(
            rule_votes.delete().where(rule_votes.c.project_id == rule.project_id, rule_votes.c.ref == rule.id)
        )
        rule = replace(rule, state="active", valid_from=max(rule.valid_from or now, now))
    _save(connection, rule, actor, action)
    start = rule.valid_from or now
    findable = Findable(
        "rule", rule.id, rule.text, start, valid_from=start, valid_to=rule.valid_to, known_from=min(start, now)
    )
    erase(connection, rule.project_id, [rule.id])
    publish(connection, rule.project_id, [findable])
    return rule


def end(connection: Connection, rule: Rule, state: State, actor: str) -> Rule:
    now = clock.now()
    if rule.state == "active":
        rule = replace(rule, valid_to=min(rule.valid_to or now, now))
        change(connection, rule.project_id, [rule.id], valid_to=rule.valid_to, known_to=now)
    rule = replace(rule, state=state)
    _save(connection, rule, actor, {"rejected": "reject rule", "replaced": "replace rule"}.get(state, "retire rule"))
    return rule


def vote(connection: Connection, rule: Rule, voter: str, helpful: bool, actor: str) -> Rule:
    """A voter's later vote takes the place of its earlier one."""
    put(connection, rule_votes, project_id=rule.project_id, ref=rule.id, voter=voter, helpful=helpful)
    record(connection, rule.project_id, actor, "rule helped" if helpful else "rule misled", rule.id)
    tally = tallies(connection, [rule])[rule.id]
    misleads = not helpful and tally[False] >= _HARMFUL_TO_RETIRE and tally[False] > tally[True]
    return end(connection, rule, "misleading", "service") if misleads else rule


def tallies(connection: Connection, chosen: Sequence[Rule]) -> dict[str, Counter[bool]]:
    """For each rule's id, how often it was helpful (True) and harmful (False)."""
    counts: dict[str, Counter[bool]] = defaultdict(Counter)
    for batch in batches(chosen):
        query = select(rule_votes.c.ref, rule_votes.c.helpful).where(
            rule_votes.c.project_id.in_({rule.project_id for rule in batch}),
            rule_votes.c.ref.in_([rule.id for rule in batch]),
        )
        for ref, helpful in connection.execute(query):
            counts[ref][helpful] += 1
    return counts


def wordings_of(connection: Connection, rule: Rule) -> list[Rule]:
    """Every wording in its line that is not forgotten, oldest first."""
    every = select_rules(connection, [rule.project_id], hidden=True)
    line, size = {rule.id, rule.replaces or rule.id}, 0
    while size < len(line):
        size = len(line)
        line |= {id_ for each in every if line & {each.id, each.replaces} for id_ in (each.id, each.replaces) if id_}
    return [each for each in every if each.id in line and not each.hidden]


def _take_over(connection: Connection, rule: Rule, actor: str) -> None:
    """One wording applies at a time. Until a later one begins, the earlier goes on."""
    start = rule.valid_from or 0
    for old in wordings_of(connection, rule):
        settled = old.state in ("active", "misleading") or (old.id == rule.replaces and old.state == "proposed")
        if old.id == rule.id or not settled:
            continue
        if start > clock.now() and old.status(clock.now()) == "active":
            until = min(old.valid_to or start, start)
            _save(connection, replace(old, valid_to=until), actor, "replace rule")
            change(connection, old.project_id, [old.id], valid_to=until)
        else:
            end(connection, old, "replaced", actor)


def _save(connection: Connection, rule: Rule, actor: str, action: str) -> None:
    put(connection, rules, **asdict(rule))
    record(connection, rule.project_id, actor, action, rule.id)


def _require_room(connection: Connection, rule: Rule, now: int) -> None:
    """No rule of the user's is pushed out unasked, in any project that this one reaches."""
    reached = [rule.project_id]
    if is_user_wide(rule.project_id):
        with_rules = set(connection.scalars(select(rules.c.project_id).distinct()))
        reached += [each for each in scopes_in_use(connection, rule.project_id) if with_rules & {each, team_of(each)}]
    for project in reached:
        others = [each for each in standing_rules(connection, seen_from(project), now) if each.id != rule.id]
        if len(fitting([*others, rule])) <= len(others):
            votes = tallies(connection, others)
            weakest = min(others, key=lambda each: votes[each.id][True] - 2 * votes[each.id][False])
            name = connection.scalar(select(project_table.c.name).where(project_table.c.id == team_of(project)))
            raise Conflict(
                f"The playbook of {name or 'all projects'} is full: it holds {len(others)} of {limits.RULES} rules and "
                f"{sum(len(each.text) for each in others)} of {limits.PLAYBOOK_CHARS} characters. Shorten this rule or "
                f"retire another; the least helpful is {weakest.id}, {weakest.text!r}.",
                code="playbook_full",
            )
