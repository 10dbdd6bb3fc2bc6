from sqlalchemy import select

from remora.app import App
from remora.documents.intake import JOB, carry_out
from remora.documents.tables import intakes
from remora.jobs.queue import job


@job(JOB, here=True)
def store_document(app: App, intake: str) -> None:
    with app.db.read() as connection:
        waiting = connection.execute(select(intakes).filter_by(id=intake, state="waiting")).all()
    for row in waiting:
        carry_out(app, row)
