from dataclasses import replace
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection

from remora import clock, limits
from remora.errors import Conflict, Invalid, Refused
from remora.facts.wording import fingerprint
from remora.operation import Call, InProject, Name, Reply, Tool, operation
from remora.projects.access import readable_projects, require_on
from remora.projects.finding import writable_project
from remora.projects.scopes import is_user_wide, seen_from, team_of, user_wide
from remora.projects.things import credit
from remora.screening.blocks import one_line
from remora.screening.screen import screen_remark, screen_statement
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis
from remora.store.ids import new_id
from remora.tasks.task import CLOSED, IS_OPEN, PATROL, Status, Task, add_note, save_task, select_tasks
from remora.tasks.views import TaskView, find_task, task_views
from remora.topics.topic import Topics, by_topic, file_under

_AGENT_TASKS = 30


class TasksReply(Reply):
    quotes_memory = True

    outcome: str = Field("", description="What was done.")
    tasks: list[TaskView]
    total: int

    def render(self) -> str:
        more = f"{len(self.tasks)} of {self.total}." if self.total > len(self.tasks) else ""
        listed = by_topic((task.topics, task.line()) for task in self.tasks)
        return "\n".join(filter(None, (self.outcome, listed, more))) or "No tasks."


class TaskChange(InProject):
    note: str | None = Field(None, max_length=limits.FACT_CHARS, description="Progress, or what comes next.")
    status: Status | None = Field(None, description="How far it is.")
    due: Name | None = Field(None, description="Its deadline: a date, words like 'Friday', or `never`.")
    start: Name | None = Field(
        None, description="Keep it out of the brief until then: a date, or words like 'next Monday'."
    )
    priority: int | None = Field(None, ge=-100, le=100, description="Higher comes first; 0 if left out.")
    topics: list[Name] | None = Field(
        None, max_length=limits.LABELS, description="A topic to file it under. Can be repeated."
    )


class AddTaskRequest(TaskChange):
    text: str = Field(max_length=limits.FACT_CHARS, description="What is to be done.")
    scope: Literal["project", "user"] = Field("project", description="user is all projects.")


@operation(command="task add", arguments=("text",), people="write")
def add_task(call: Call, request: AddTaskRequest) -> TasksReply:
    """Create a task, which every new conversation sees until it is closed."""
    project, now = writable_project(call.app, request), clock.now()
    require_on(call, "capture", project, request.session)
    owner, text = user_wide(project) if request.scope == "user" else team_of(project), _screened(call, request.text)
    with call.app.db.write() as connection:
        wording = fingerprint(text)
        twin = next(
            (each for each in select_tasks(connection, [owner], IS_OPEN) if fingerprint(each.text) == wording), None
        )
        task = twin or Task(
            project_id=owner, id=new_id("k"), text=text, author=_author(call, request), created_at=now, updated_at=now
        )
        topics = Topics(connection, seen_from(project))
        credit(connection, task.ref, None if twin else call.person)
        file_under(connection, task.ref, topics.ids(request.topics or ()))
        task = _apply(call, connection, task, request, "update task" if twin else "add task")
        return _one(topics, request, "Open already:" if twin else "Created:", task)


class UpdateTaskRequest(TaskChange):
    id: Name = Field(description="The task's id.")
    text: str | None = Field(None, max_length=limits.FACT_CHARS, description="A new wording.")


@operation(command="task update", arguments=("id",), people="write")
def update_task(call: Call, request: UpdateTaskRequest) -> TasksReply:
    """Add a note to a task, or change, cancel or reopen it."""
    if not request.model_dump(exclude={"id", *InProject.model_fields}, exclude_none=True):
        raise Invalid("Name something to change.")
    projects = readable_projects(call, request)
    require_on(call, "capture", projects[0], request.session)
    with call.app.db.write() as connection:
        task, topics = find_task(connection, projects, request.id), Topics(connection, projects)
        text = task.text if request.text is None else _screened(call, request.text)
        if call.by_agent and call.app.settings.screen_authority:
            _check_authority(task, text, request)
        if request.status in CLOSED and request.status == task.status:
            raise Conflict(f"{task.id} is {task.status} already.")
        if request.topics is not None:
            topics.refile(task.ref, request.topics)
        action = "complete task" if request.status == "completed" else "update task"
        task = _apply(call, connection, replace(task, text=text), request, action)
        return _one(topics, request, "Completed:" if request.status == "completed" else "Updated:", task)


class CompleteTaskRequest(InProject):
    id: Name = Field(description="The task's id.")
    note: str | None = Field(None, max_length=limits.FACT_CHARS, description="How it ended.")


@operation(command="task complete", arguments=("id",), people="write")
def complete_task(call: Call, request: CompleteTaskRequest) -> TasksReply:
    """Mark a task as done."""
    return update_task(call, UpdateTaskRequest(**request.model_dump(), status="completed"))


class DueTasksRequest(InProject):
    topics: list[Name] = Field(
        [], max_length=limits.LABELS, description="Only those under this topic. Can be repeated."
    )
    limit: int = Field(100, ge=1, le=limits.HITS, description="The most to list.")


class ListTasksRequest(DueTasksRequest):
    status: Status | None = Field(None, description="Only these; the open ones if left out.")
    all: bool = Field(False, description="Closed ones too.")


@operation(command="task list", people="read")
def list_tasks(call: Call, request: ListTasksRequest) -> TasksReply:
    """List the open tasks by topic, the most pressing first."""
    projects = readable_projects(call, request)
    with call.app.db.read() as connection:
        found = select_tasks(connection, projects, *([] if request.all or request.status else [IS_OPEN]))
        found = sorted(found, key=lambda task: (task.closed_at is not None, -(task.closed_at or 0)))
        chosen = [task for task in found if request.status in (None, task.status)]
        return _listed(call, Topics(connection, projects), request, chosen)


@operation(command="task due", people="read")
def due_tasks(call: Call, request: DueTasksRequest) -> TasksReply:
    """List the tasks that are overdue, stalled, or due within a day."""
    projects, now = readable_projects(call, request), clock.now()
    with call.app.db.read() as connection:
        chosen = [task for task in select_tasks(connection, projects, IS_OPEN) if task.is_due(now)]
        return _listed(call, Topics(connection, projects), request, chosen)


class TaskToolRequest(InProject):
    action: Literal["create", "update", "complete", "list", "due"]
    id: Name | None = None
    text: str | None = Field(None, max_length=limits.FACT_CHARS, description="What is to be done.")
    note: str | None = Field(None, max_length=limits.FACT_CHARS, description="Progress, for whoever goes on.")
    status: Status | None = None
    due: Name | None = Field(None, description="ISO, or words like 'Friday'.")
    topics: list[Name] = Field([], max_length=limits.LABELS)


@operation(
    tool=Tool(
        "remora_task",
        "Track work that outlives this conversation. Later ones see the open tasks.",
        ("action", "id", "text", "note", "status", "due", "topics"),
    ),
    people="read",
)
def task(call: Call, request: TaskToolRequest) -> TasksReply:
    """What an agent can do with tasks."""
    where = request.model_dump(include=set(InProject.model_fields))
    if request.action == "list":
        return list_tasks(call, ListTasksRequest(**where, topics=request.topics, status=request.status))
    if request.action == "due":
        return due_tasks(call, DueTasksRequest(**where, topics=request.topics))
    change = where | request.model_dump(include={"note", "status", "due"}) | {"topics": request.topics or None}
    call.require("write", "Changing a task")
    if request.action == "create":
        if request.text is None:
            raise Invalid("create needs text.")
        return add_task(call, AddTaskRequest(**change, text=request.text))
    if request.id is None:
        raise Invalid(f"{request.action} needs the task's id.")
    if request.action == "complete":
        change["status"] = "completed"
    return update_task(call, UpdateTaskRequest(**change, id=request.id, text=request.text))


def _screened(call: Call, text: str) -> str:
    text = one_line(screen_statement(text, call.app.settings))
    if len(text) > limits.TASK_CHARS:
        raise Invalid(
            f"A task has at most {limits.TASK_CHARS} characters, and this has {len(text)}. Put details in a note."
        )
    return text


def _author(call: Call, request: InProject) -> str:
    name = one_line(request.agent or "")
    return "user" if not call.by_agent else "assistant" if name in ("", "user", PATROL) else name


def _check_authority(task: Task, text: str, request: TaskChange) -> None:
    if task.author == "user" and text != task.text:
        reason = f"the user wrote {task.id}. Leave out text, and add a note"
    elif is_user_wide(task.project_id) and request.note:
        reason = f"a note on {task.id} would be seen in all projects. Leave it out"
    else:
        return
    raise Refused(f"Refused by the authority check: {reason}.", code="authority")


def _apply(call: Call, connection: Connection, task: Task, change: TaskChange, action: str) -> Task:
    now, asked_at = clock.now(), now_for(change)
    values: dict[str, Any] = change.model_dump(include={"status", "priority"}, exclude_none=True)
    if change.due is not None:
        never = change.due.casefold() in ("never", "无")
        values["due_at"] = None if never else read_millis("due", change.due, asked_at, end=True)
    if change.start is not None:
        values["start_at"] = read_millis("start", change.start, asked_at)
    task = replace(task, **values, updated_at=now)
    task = replace(task, closed_at=(task.closed_at or now) if task.status in CLOSED else None)
    if change.note and change.note.strip():
        author = _author(call, change) + (f"@{call.person}" if call.person else "")
        add_note(connection, task, author, screen_remark(change.note, call.app.settings))
    save_task(connection, task, call.actor, action)
    return task


def _one(topics: Topics, request: InProject, outcome: str, task: Task) -> TasksReply:
    return TasksReply(outcome=outcome, tasks=task_views(topics, [task], zone_of(request.zone)), total=1)


def _listed(call: Call, topics: Topics, request: DueTasksRequest, chosen: list[Task]) -> TasksReply:
    if request.topics:
        members = {id_ for name in request.topics for id_ in topics.members(topics.find(name))}
        chosen = [task for task in chosen if task.id in members]
    limit = _AGENT_TASKS if call.by_agent else request.limit
    return TasksReply(tasks=task_views(topics, chosen[:limit], zone_of(request.zone)), total=len(chosen))
