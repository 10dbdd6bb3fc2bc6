"""Naming topics, which only people do. What joins them with facts, rules and tasks is in the recall package."""

from dataclasses import asdict, replace
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import Connection

from remora import clock, limits
from remora.errors import Conflict, Invalid
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.finding import visible_projects, writable_project
from remora.projects.scopes import is_user_wide, seen_from, team_of, user_wide
from remora.projects.things import Ref, credit
from remora.screening.screen import screen_remark
from remora.store.audit import record
from remora.store.database import put
from remora.store.ids import new_id
from remora.topics.tables import topics
from remora.topics.topic import Topic, Topics

TopicName = Annotated[str, Field(min_length=1, max_length=limits.TOPIC_NAME_CHARS)]


class TopicView(Reply):
    id: str
    name: str
    description: str
    aliases: list[str]
    parent: str | None
    scope: Literal["project", "user"]

    @classmethod
    def of(cls, topic: Topic, known: Topics) -> "TopicView":
        parent = known.by_id.get(topic.parent or "")
        return cls(
            id=topic.id,
            name=topic.name,
            description=topic.description,
            aliases=topic.aliases,
            parent=parent.name if parent else None,
            scope="user" if is_user_wide(topic.project_id) else "project",
        )

    def render(self) -> str:
        label = self.id + ", all projects" * (self.scope == "user") + (f", in {self.parent}" if self.parent else "")
        aliases = f" (also {', '.join(self.aliases)})" if self.aliases else ""
        return f"- [{label}] {self.name}{aliases}{': ' * bool(self.description)}{self.description}"


class AddTopicRequest(InProject):
    name: TopicName = Field(description="What you call it.")
    description: str = Field("", max_length=limits.TOPIC_DESCRIPTION_CHARS, description="What belongs in it.")
    aliases: list[TopicName] = Field([], max_length=limits.LABELS, description="Another name for it. Can be repeated.")
    parent: Name | None = Field(None, description="The wider topic that it is part of.")
    scope: Literal["project", "user"] = Field("project", description="user is all projects.")


@operation(command="topic add", arguments=("name",), people="write")
def add_topic(call: Call, request: AddTopicRequest) -> TopicView:
    """Name a topic, to file facts, rules and tasks under."""
    project = writable_project(call.app, request)
    topic = Topic(
        project_id=user_wide(project) if request.scope == "user" else team_of(project),
        id=new_id("t"),
        name=request.name,
        description=request.description,
        aliases=request.aliases,
        parent=None,
        created_at=clock.now(),
    )
    with call.app.db.write() as connection:
        credit(connection, Ref(topic.project_id, topic.id), call.person)
        return _save(call, connection, Topics(connection, seen_from(project)), topic, request.parent)


class EditTopicRequest(InProject):
    topic: Name = Field(description="Its name, alias or id.")
    name: TopicName | None = Field(None, description="A new name.")
    description: str | None = Field(None, max_length=limits.TOPIC_DESCRIPTION_CHARS, description="A new description.")
    aliases: list[Annotated[str, Field(max_length=limits.TOPIC_NAME_CHARS)]] | None = Field(
        None, max_length=limits.LABELS, description='Replaces its aliases. Can be repeated; "" leaves none.'
    )
    parent: str | None = Field(
        None, max_length=limits.TOPIC_NAME_CHARS, description='The wider topic that it is part of; "" for none.'
    )


@operation(command="topic edit", arguments=("topic",), people="write")
def edit_topic(call: Call, request: EditTopicRequest) -> TopicView:
    """Rename or describe a topic. `remora forget ID` removes it and keeps what it holds."""
    values = request.model_dump(include={"name", "description", "aliases"}, exclude_none=True)
    if not values and request.parent is None:
        raise Invalid("Name something to change.")
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        known = Topics(connection, projects)
        return _save(call, connection, known, replace(known.find(request.topic), **values), request.parent)


def _save(call: Call, connection: Connection, known: Topics, topic: Topic, parent: str | None) -> TopicView:
    settings, before = call.app.settings, known.by_id.get(topic.id)
    topic = replace(
        topic,
        name=screen_remark(topic.name, settings),
        description=topic.description.strip() and screen_remark(topic.description, settings),
        aliases=list(dict.fromkeys(screen_remark(alias, settings) for alias in topic.aliases if alias.strip())),
    )
    for name in sorted(topic.spellings - (before.spellings if before else set())):
        if other := known.get(name):
            raise Conflict(f"{name!r} already names the topic {other.name} ({other.id}).")
    if parent is not None:
        topic = replace(topic, parent=_parent_for(known, topic, parent) if parent else None)
    put(connection, topics, **asdict(topic))
    record(connection, topic.project_id, call.actor, "edit topic" if before else "add topic", topic.id)
    return TopicView.of(topic, known)


def _parent_for(known: Topics, topic: Topic, name: str) -> str:
    parent = known.find(name)
    has_children = any(each.parent == topic.id for each in known.by_id.values())
    if parent.id == topic.id or parent.parent in known.by_id or has_children:
        raise Invalid("Topics have two levels: a subtopic holds no other topics.")
    return parent.id
