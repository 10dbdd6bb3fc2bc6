"""Topics together with the facts, rules and tasks that they hold."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row

from remora import clock, limits
from remora.errors import Invalid
from remora.facts.fact import Fact, duplicates_of
from remora.facts.views import FactView
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.playbook.rule import Rule, standing_rules
from remora.playbook.views import RuleView, rule_views
from remora.projects.finding import visible_projects
from remora.projects.scopes import seen_from
from remora.projects.things import Kind, ReadRequest, Ref, locate, register
from remora.recall.statements import Clash, Held, Standing, folded
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.store.audit import record
from remora.tasks.task import IS_OPEN, Task, select_tasks
from remora.tasks.views import TaskView, task_views
from remora.topics.operations import TopicView
from remora.topics.suggesting import Suggester
from remora.topics.tables import topics as topic_table
from remora.topics.topic import Topics, file_under, unfile

_PAGE = 20
_CLASHES_SHOWN = 5


class TopicDetail(Reply):
    topic: TopicView
    subtopics: list[str]
    rules: list[RuleView]
    tasks: list[TaskView]
    facts: list[FactView]
    conflicts: list[Clash]
    tensions: list[Clash]
    next_offset: int | None

    def render(self) -> str:
        lines = [self.topic.render(), *([f"Subtopics: {', '.join(self.subtopics)}"] if self.subtopics else [])]
        clashes = [*self.conflicts, *self.tensions]
        for title, items in (
            ("Rules", self.rules),
            ("Open tasks", self.tasks),
            ("Facts", self.facts),
            (f"Conflicts and tensions ({len(clashes)})", clashes[:_CLASHES_SHOWN]),
        ):
            lines += [f"{title}:", *(each.line() for each in items)] if items else []
        return "\n".join(lines + ([f"More: offset {self.next_offset}."] if self.next_offset else []))


def _show(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> TopicDetail:
    projects = visible_projects(call.app, request)
    projects = projects if row.project_id in projects else seen_from(row.project_id)
    topics, zone = Topics(connection, projects), zone_of(request.zone)
    topic, standing = topics.by_id[row.id], Standing(connection, projects, request.session, zone)
    members, page = topics.members(topic), slice(request.offset, request.offset + _PAGE)
    filed = [fact for fact in standing.facts() if fact.id in members]
    facts = folded(filed)
    rules = [rule for rule in standing_rules(connection, projects, clock.now()) if rule.id in members]
    tasks = [task for task in select_tasks(connection, projects, IS_OPEN) if task.id in members]

    def concerning(clashes: list[Clash]) -> list[Clash]:
        return [clash for clash in clashes if any(side.id in members for side in clash.sides)]

    return TopicDetail(
        topic=TopicView.of(topic, topics),
        subtopics=[each.name for each in topics.by_id.values() if each.parent == topic.id],
        rules=rule_views(connection, topics, rules[page], zone),
        tasks=task_views(topics, tasks[page], zone),
        facts=standing.fact_views(facts[page]),
        conflicts=[] if request.offset else concerning(standing.conflicts(topics, {fact.subject for fact in filed})),
        tensions=[] if request.offset else concerning(standing.tensions(topics, filed, [members])),
        next_offset=page.stop if page.stop < max(len(facts), len(tasks)) else None,
    )


register(Kind("topic", topic_table, _show))


class TopicCount(Model):
    topic: TopicView
    facts: int
    rules: int
    tasks: int


class TopicsReply(Reply):
    topics: list[TopicCount]
    unfiled: int = Field(description="Current facts, rules and open tasks under no topic.")

    def render(self) -> str:
        lines = [
            f"{each.topic.render()}\n    facts {each.facts}, rules {each.rules}, open tasks {each.tasks}"
            for each in self.topics
        ]
        hint = [f"Under no topic: {self.unfiled}. `remora topic suggest` has ideas."] if self.unfiled else []
        return "\n".join(lines + hint) if lines else "No topics. Name one with `remora topic add`."


class TopicsRequest(InProject):
    counts: bool = Field(True, description="Count what each holds. Without it every count is 0.")


@operation(command="topic list", people="read")
def list_topics(call: Call, request: TopicsRequest) -> TopicsReply:
    """List the topics and how much each holds. `remora read NAME` opens one."""
    projects, counts = visible_projects(call.app, request), []
    with call.app.db.read() as connection:
        topics = Topics(connection, projects)
        facts, rules, tasks = held = _held(connection, projects, request) if request.counts else ([], [], [])
        statements = {fact.id: (fact.project_id, fact.fingerprint) for fact in facts}
        filed: set[str] = set()
        for topic in topics.by_id.values():
            filed |= (members := topics.members(topic) if request.counts else set())
            counts.append(
                TopicCount(
                    topic=TopicView.of(topic, topics),
                    facts=len({statements[id_] for id_ in members & statements.keys()}),
                    rules=sum(rule.id in members for rule in rules),
                    tasks=sum(task.id in members for task in tasks),
                )
            )
        return TopicsReply(topics=counts, unfiled=len(_unfiled(filed, *held)))


class FileRequest(InProject):
    topic: Name = Field(description="Its name, alias or id.")
    ids: list[Name] = Field(min_length=1, max_length=limits.HITS, description="Facts, rules or tasks.")


class FileReply(Reply):
    topic: str
    changed: int


@operation(command="topic file", arguments=("topic", "ids"), people="write")
def file_in_topic(call: Call, request: FileRequest) -> FileReply:
    """File facts, rules or tasks under a topic. Each can be under several."""
    return _refile(call, request, filed=True)


@operation(command="topic unfile", arguments=("topic", "ids"), people="write")
def unfile_from_topic(call: Call, request: FileRequest) -> FileReply:
    """Take facts, rules or tasks out of a topic. They are kept."""
    return _refile(call, request, filed=False)


def _refile(call: Call, request: FileRequest, *, filed: bool) -> FileReply:
    projects, changed = visible_projects(call.app, request), 0
    with call.app.db.write() as connection:
        topic = Topics(connection, projects).find(request.topic)
        for id_ in request.ids:
            kind, row = locate(connection, projects, id_)
            if kind.name not in ("fact", "rule", "task"):
                raise Invalid(f"{row.id} is a {kind.name}. A topic holds facts, rules and tasks.")
            same = duplicates_of(connection, Fact.of(row)) if kind.name == "fact" else [row]
            write = file_under if filed else unfile
            if sum(write(connection, Ref(row.project_id, each.id), [topic.id]) for each in same):
                record(connection, row.project_id, call.actor, "file" if filed else "unfile", row.id)
                changed += 1
    return FileReply(topic=topic.name, changed=changed)


class SuggestRequest(InProject):
    limit: int = Field(50, ge=1, le=limits.HITS, description="The most to list.")


class Suggestion(Model):
    id: str
    text: str
    topics: dict[str, str] = Field(description="Best first, each with what matched: name, alias or description.")


class SuggestReply(Reply):
    suggestions: list[Suggestion]

    def render(self) -> str:
        lines = [
            f"- [{each.id}] {each.text}\n    {', '.join(f'{name} (by {why})' for name, why in each.topics.items())}"
            for each in self.suggestions
        ]
        return (
            "\n".join([*lines, "Nothing was filed. Use `remora topic file TOPIC ID`."]) if lines else "No suggestions."
        )


@operation(command="topic suggest", people="read")
def suggest_topics(call: Call, request: SuggestRequest) -> SuggestReply:
    """Suggest topics for what is under none. It files nothing."""
    projects, suggestions = visible_projects(call.app, request), list[Suggestion]()
    with call.app.db.read() as connection:
        topics = Topics(connection, projects)
        filed = {id_ for topic in topics.by_id.values() for id_ in topics.members(topic)}
        unfiled = _unfiled(filed, *_held(connection, projects, request)) if topics.by_id else []
    suggester = Suggester(topics.by_id.values())
    for thing in unfiled:
        if len(suggestions) < request.limit and (found := suggester.suggest(thing.text)):
            reasons = {topic.name: why for topic, why in found}
            suggestions.append(Suggestion(id=thing.id, text=one_line(thing.text), topics=reasons))
    return SuggestReply(suggestions=suggestions)


def _held(
    connection: Connection, projects: Sequence[str], request: InProject
) -> tuple[list[Held], list[Rule], list[Task]]:
    facts = Standing(connection, projects, request.session, zone_of(request.zone)).facts()
    return facts, standing_rules(connection, projects, clock.now()), select_tasks(connection, projects, IS_OPEN)


def _unfiled(filed: set[str], facts: list[Held], rules: list[Rule], tasks: list[Task]) -> list[Held | Rule | Task]:
    things: list[Held | Rule | Task] = [*rules, *tasks]
    placed = {fact.fingerprint for fact in facts if fact.id in filed}
    return [each for each in things if each.id not in filed] + [f for f in folded(facts) if f.fingerprint not in placed]
