"""The patrol notes late tasks. It calls no model itself."""

from sqlalchemy import select

from remora import clock
from remora.app import App
from remora.jobs.queue import enqueue, job
from remora.llm import chosen
from remora.store.audit import record
from remora.tasks.tables import tasks
from remora.tasks.task import IS_OPEN, PATROL, STALLED_DAYS, add_note, notes_of, select_tasks

REVIEW = "review task"


@job("patrol", at_start=True)
def patrol(app: App, _: str) -> float:
    now = clock.now()
    with app.db.write() as connection:
        projects = connection.scalars(select(tasks.c.project_id).distinct()).all()
        for task in select_tasks(connection, projects, IS_OPEN):
            if task.late_from is None or task.late_from > now:
                continue
            # Once each time that it becomes late.
            if not any(note.author == PATROL and note.time >= task.late_from for note in notes_of(connection, task)):
                add_note(connection, task, PATROL, "Overdue." if task.due_at else f"No update for {STALLED_DAYS} days.")
                record(connection, task.project_id, "service", "note late task", task.id)
                if app.settings.review_overdue_tasks and chosen(app):
                    enqueue(connection, REVIEW, f"{task.project_id} {task.id}")
    return app.settings.patrol_hours * clock.HOUR / clock.SECOND
