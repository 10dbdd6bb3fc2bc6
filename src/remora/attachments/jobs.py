from sqlalchemy import select

from remora.app import App
from remora.archive.attachment_tables import attachments
from remora.attachments.intake import JOB, read_document
from remora.attachments.stored import stored_file
from remora.jobs.queue import job
from remora.projects.things import Ref

_WAITING = (
    select(attachments.c.project_id, attachments.c.id, attachments.c.path)
    .where(attachments.c.reading == "waiting")
    .order_by(attachments.c.time.desc())
)


@job(JOB, at_start=True, here=True)
def read_documents(app: App, _: str) -> float | None:
    with app.db.read() as connection:
        waiting = connection.execute(_WAITING if app.db.shared else _WAITING.limit(1)).all()
    # A file that is not here may be on another machine.
    row = next((row for row in waiting if not app.db.shared or stored_file(row.path)), None)
    if row is None:
        return None
    read_document(app, Ref(row.project_id, row.id))
    return 0
