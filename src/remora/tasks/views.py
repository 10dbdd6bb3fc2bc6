"""Tasks as callers see them."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, Row

from remora import clock
from remora.operation import Call, Model, Reply
from remora.projects.finding import visible_projects
from remora.projects.scopes import is_user_wide
from remora.projects.things import Kind, ReadRequest, locate, locate_as, register
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.tasks.reviews import reviews_of
from remora.tasks.tables import task_reviews, tasks
from remora.tasks.task import PATROL, Status, Task, notes_of
from remora.topics.topic import Topics

_NOTES_A_PAGE = 10


def deadline(due_at: datetime) -> str:
    """A deadline at midnight is the end of the day before."""
    if due_at.hour or due_at.minute:
        return f"{due_at:%Y-%m-%d %H:%M}"
    return str(clock.to_datetime(clock.to_millis(due_at) - 1, due_at.tzinfo or zone_of(None)).date())


class TaskView(Model):
    id: str
    text: str
    status: Status
    late: bool
    scope: Literal["project", "user"]
    topics: list[str]
    author: str
    priority: int
    start_at: datetime | None
    due_at: datetime | None
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None

    def line(self) -> str:
        notes = [f"{self.id} {self.status.replace('_', ' ')}"]
        if self.scope == "user":
            notes.append("all projects")
        if self.priority:
            notes.append(f"priority {self.priority}")
        if self.start_at and self.status == "pending":
            notes.append(f"from {self.start_at.date()}")
        if self.due_at and not self.closed_at:
            notes.append(f"{'OVERDUE, was due' if self.late else 'due'} {deadline(self.due_at)}")
        elif self.late:
            notes.append(f"STALLED since {self.updated_at.date()}")
        return f"- [{', '.join(notes)}] {self.text}"


def task_views(topics: Topics, chosen: Sequence[Task], zone: tzinfo) -> list[TaskView]:
    names, now = topics.names_of(task.id for task in chosen), clock.now()
    views = []
    for task in chosen:
        values = {name: value for name, value in vars(task).items() if name in TaskView.model_fields}
        times = {name: clock.to_datetime(at, zone) for name, at in values.items() if name.endswith("_at") and at}
        scope = "user" if is_user_wide(task.project_id) else "project"
        views.append(TaskView(**values | times, late=task.is_late(now), scope=scope, topics=names[task.id]))
    return views


class TaskNote(Model):
    time: datetime
    author: str
    text: str


class TaskDetail(Reply):
    task: TaskView
    notes: list[TaskNote]
    reviews: list[TaskNote] = Field(description="What a model found in memory when it became late.")
    next_offset: int | None

    def render(self) -> str:
        task = self.task
        lines = [task.line(), f"A task created by {task.author} on {task.created_at.date()}."]
        if task.topics:
            lines.append(f"Topics: {', '.join(task.topics)}")
        if self.notes:
            lines += ["Notes:", *(f"- [{note.time:%Y-%m-%d %H:%M} {note.author}] {note.text}" for note in self.notes)]
        if self.next_offset:
            lines.append(f"Earlier notes: offset {self.next_offset}.")
        lines += [f"Review by a model on {each.time.date()}: {one_line(each.text)}" for each in self.reviews]
        return "\n".join(lines)


def _show(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> TaskDetail:
    task, zone = Task(**row._asdict()), zone_of(request.zone)
    topics = Topics(connection, [row.project_id, *visible_projects(call.app, request)])
    newest_first, stop = notes_of(connection, task)[::-1], request.offset + _NOTES_A_PAGE
    return TaskDetail(
        task=task_views(topics, [task], zone)[0],
        notes=[
            TaskNote(time=clock.to_datetime(note.time, zone), author=note.author, text=note.text)
            for note in reversed(newest_first[request.offset : stop])
        ],
        reviews=[_review(each, zone) for each in reviews_of(connection, task)[-1:]],
        next_offset=stop if stop < len(newest_first) else None,
    )


def _review(row: Row[Any], zone: tzinfo) -> TaskNote:
    return TaskNote(time=clock.to_datetime(row.time, zone), author=PATROL, text=row.text)


def _show_review(call: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> TaskDetail:
    return _show(call, connection, locate(connection, [row.project_id], row.ref)[1], request)


register(Kind("review", task_reviews, _show_review, restates=True))
TASK = Kind("task", tasks, _show, words=lambda _, row: str(row.text), from_user=lambda _, row: row.author == "user")
register(TASK)


def find_task(connection: Connection, projects: Sequence[str], id_: str) -> Task:
    return Task(**locate_as(TASK, connection, projects, id_)._asdict())
