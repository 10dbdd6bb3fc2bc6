from sqlalchemy import select

from remora.app import App
from remora.archive.attachment_tables import attachments
from remora.attachments.intake import JOB, read_document
from remora.jobs.queue import job
from remora.projects.things import Ref

_NEWEST_WAITING = (
    select(attachments.c.project_id, attachments.c.id)
    .where(attachments.c.reading == "waiting")
    .order_by(attachments.c.time.desc())
    .limit(1)
)


@job(JOB, at_start=True)
def read_documents(app: App, _: str) -> float | None:
    with app.db.read() as connection:
        row = connection.execute(_NEWEST_WAITING).first()
    if row is None:
        return None
    read_document(app, Ref(*row))
    return 0
