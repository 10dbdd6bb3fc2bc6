"""What memory says about a late task. It cites its evidence, and goes when any of that is forgotten."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.projects.things import Ref, cite
from remora.store.audit import record
from remora.store.ids import new_id
from remora.tasks.tables import task_reviews
from remora.tasks.task import Task


def reviews_of(connection: Connection, task: Task) -> Sequence[Row[Any]]:
    query = select(task_reviews).filter_by(project_id=task.project_id, ref=task.id, hidden=False)
    return connection.execute(query.order_by(task_reviews.c.time)).all()


def add_review(connection: Connection, task: Task, text: str, evidence: Iterable[Ref]) -> None:
    id_ = new_id("v")
    row = {"project_id": task.project_id, "id": id_, "ref": task.id, "time": clock.now(), "text": text, "hidden": False}
    connection.execute(task_reviews.insert(), row)
    cite(connection, id_, [task.ref, *evidence])
    record(connection, task.project_id, "service", "review late task", id_)
