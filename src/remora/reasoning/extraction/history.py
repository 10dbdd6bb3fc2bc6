"""Earlier conversations, which are sent only when a person asks."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, exists, select

from remora.app import App
from remora.archive.messages import Message, read_messages
from remora.archive.tables import messages, sessions
from remora.llm import estimate_tokens
from remora.projects.switches import Switches
from remora.reasoning.extraction import backlog
from remora.reasoning.extraction.mission import mission_of
from remora.reasoning.extraction.prompts import EXTRACT
from remora.reasoning.extraction.tables import extractions
from remora.reasoning.extraction.window import Window, in_batches

_UNSENT = ~exists().where(extractions.c.project_id == messages.c.project_id, extractions.c.ref == messages.c.id)


@dataclass
class Estimate:
    sessions: int = 0
    messages: int = 0
    calls: int = 0
    tokens: int = 0


def estimate(app: App, project: str, since: int | None) -> Estimate:
    total = Estimate()
    with app.db.read() as connection:
        mission = mission_of(connection, project)
        for said in _unsent(app, connection, project, since):
            windows = (Window(project, "", None, mission, batch) for batch in in_batches(said, mission))
            texts = [EXTRACT.fixed_part + window.text() for window in windows if not window.is_small_talk]
            total.sessions += 1
            total.messages += len(said)
            total.calls += len(texts)
            total.tokens += sum(map(estimate_tokens, texts))
    return total


def request(app: App, project: str, since: int | None) -> None:
    with app.db.read() as reading:
        for said in _unsent(app, reading, project, since):
            with app.db.write() as connection:
                backlog.add(connection, project, said, history=True)


def _unsent(app: App, connection: Connection, project: str, since: int | None) -> Iterator[list[Message]]:
    """Each conversation's messages, the newest conversation first."""
    if mission_of(connection, project).detail == "off":
        return
    query = select(sessions.c.id, sessions.c.parent).where(sessions.c.project_id == project, ~sessions.c.hidden)
    recent = [] if since is None else [messages.c.time >= since]
    for session, parent in connection.execute(query.order_by(sessions.c.updated_at.desc())).all():
        maybe_subagent = parent is not None and app.settings.capture_subagents
        if not maybe_subagent and Switches(connection, app.settings, project, session, parent).on("capture"):
            own = (messages.c.session == session, ~messages.c.archived, _UNSENT, *recent)
            if said := read_messages(connection, project, *own):
                yield said
