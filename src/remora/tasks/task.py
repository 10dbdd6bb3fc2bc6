"""A task, when it needs attention, and how it is written."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, select

from remora import clock
from remora.projects.things import Ref
from remora.search.passages import Findable, erase, publish
from remora.store.audit import record
from remora.store.database import put
from remora.store.ids import new_id
from remora.tasks.tables import task_notes, tasks

Status = Literal["pending", "in_progress", "completed", "cancelled"]
CLOSED = ("completed", "cancelled")
PATROL = "patrol"
STALLED_DAYS = 3

IS_OPEN = tasks.c.closed_at.is_(None)
MOST_PRESSING_FIRST = (
    tasks.c.priority.desc(),
    tasks.c.due_at.asc().nulls_last(),
    tasks.c.updated_at.desc(),
    tasks.c.id,
)

_SEARCHED_NOTES = 5


@dataclass(frozen=True, kw_only=True)
class Task:
    """A row of the tasks table."""

    project_id: str
    id: str
    text: str
    status: Status = "pending"
    author: str
    priority: int = 0
    start_at: int | None = None
    due_at: int | None = None
    created_at: int
    updated_at: int
    closed_at: int | None = None
    hidden: bool = False

    @property
    def ref(self) -> Ref:
        return Ref(self.project_id, self.id)

    @property
    def late_from(self) -> int | None:
        """Its deadline. Without one, work under way is late once nobody has touched it for some days."""
        if self.closed_at is not None:
            return None
        if self.due_at is None and self.status == "in_progress":
            return max(self.updated_at, self.start_at or 0) + STALLED_DAYS * clock.DAY
        return self.due_at

    def is_late(self, now: int) -> bool:
        return self.late_from is not None and self.late_from <= now

    def is_due(self, now: int) -> bool:
        """Late, or within a day of its deadline."""
        return self.is_late(now if self.due_at is None else now + clock.DAY)


def select_tasks(connection: Connection, projects: Sequence[str], *where: ColumnElement[bool]) -> list[Task]:
    query = select(tasks).where(tasks.c.project_id.in_(projects), ~tasks.c.hidden, *where)
    return [Task(**row._asdict()) for row in connection.execute(query.order_by(*MOST_PRESSING_FIRST))]


def notes_of(connection: Connection, task: Task) -> Sequence[Row[Any]]:
    """Oldest first."""
    own = (task_notes.c.project_id == task.project_id, task_notes.c.ref == task.id)
    return connection.execute(select(task_notes).where(*own).order_by(task_notes.c.time)).all()


def add_note(connection: Connection, task: Task, author: str, text: str) -> None:
    note = {"id": new_id("n"), "time": clock.now(), "author": author, "text": text}
    connection.execute(task_notes.insert(), {"project_id": task.project_id, "ref": task.id, **note})


def save_task(connection: Connection, task: Task, actor: str, action: str) -> None:
    """Search finds it by its words and its latest notes, as current for as long as it is open."""
    put(connection, tasks, **asdict(task))
    notes = [note.text for note in notes_of(connection, task) if note.author != PATROL][-_SEARCHED_NOTES:]
    start, end = task.created_at, task.closed_at
    text = " | ".join([task.text, *notes])
    findable = Findable(
        "task", task.id, text, task.updated_at, valid_from=start, valid_to=end, known_from=start, known_to=end
    )
    erase(connection, task.project_id, [task.id])
    publish(connection, task.project_id, [findable])
    record(connection, task.project_id, actor, action, task.id)
