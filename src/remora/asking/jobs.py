"""With `review_overdue_tasks`, the patrol asks memory about each task that has become late. It changes no task."""

from remora import clock
from remora.app import App
from remora.asking.answers import answer_of
from remora.asking.inquiry import Inquiry
from remora.asking.shelf import Shelf
from remora.facts.fact import SHARED
from remora.jobs.queue import job
from remora.llm import BadReply, available
from remora.projects.access import is_on
from remora.projects.scopes import seen_from
from remora.projects.things import Ref
from remora.search.dates import zone_of
from remora.tasks.jobs import REVIEW
from remora.tasks.reviews import add_review, reviews_of
from remora.tasks.tables import tasks
from remora.tasks.task import IS_OPEN, select_tasks

_QUESTION = "{task}\nThis task is overdue. Was it done, dropped or blocked, and what is the next step?"


@job(REVIEW, ready=available)
def review_task(app: App, key: str) -> None:
    project, _, id_ = key.rpartition(" ")
    chosen = (IS_OPEN, tasks.c.id == id_)
    with app.db.read() as connection:
        late = [task for task in select_tasks(connection, [project], *chosen) if task.is_late(clock.now())]
        # Once each time that it becomes late, even if the job is run again.
        late = [task for task in late if all(each.time < task.late_from for each in reviews_of(connection, task))]
    switched_on = is_on(app, "capture", project, None) and is_on(app, "recall", project, None)
    if not (late and switched_on and app.settings.review_overdue_tasks):
        return
    # Every assistant reads the task, so only what they all see may go into it.
    shelf = Shelf(app, seen_from(project), clock.to_datetime(clock.now(), zone_of(None)), SHARED)
    inquiry = Inquiry(shelf, _QUESTION.format(task=late[0].text), "quick")
    try:
        inquiry.pursue()
    except BadReply:
        return  # The usage report counts it. Another try would cost as much again.
    answer = answer_of(inquiry)
    sources = [Ref(hit.project, hit.id) for hit in answer.evidence if hit.id != id_]
    if answer.outcome != "answered" or not sources:
        return
    with app.db.write() as connection:
        if select_tasks(connection, [project], *chosen) == late and not shelf.lost_any(sources):
            add_review(connection, late[0], f"{answer.answer} [{', '.join(ref.id for ref in sources)}]", sources)
