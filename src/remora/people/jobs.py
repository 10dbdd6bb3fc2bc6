from sqlalchemy import select

from remora.app import App
from remora.jobs.queue import job
from remora.people.mirroring import BEHIND, Mirror
from remora.people.tables import mirrors

JOB = "share"
_LOOK_SECONDS = 15


@job(JOB, at_start=True)
def follow_shares(app: App, _: str) -> float | None:
    """Taking back does not wait for this. A look at what has not changed reads one number for each sharer."""
    with app.db.read() as connection:
        if not connection.execute(select(mirrors).limit(1)).first():
            return None
        behind = connection.execute(BEHIND).all()
    for scope, team in behind:
        with app.db.write() as connection:
            Mirror(connection, scope, team).update(routine=True)
    return _LOOK_SECONDS
