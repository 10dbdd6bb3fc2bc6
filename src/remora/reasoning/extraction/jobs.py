"""One run is one batch: read, ask, and write what was found together with the mark that it is done."""

from collections.abc import Sequence
from itertools import takewhile

from sqlalchemy import Connection, select

from remora import clock
from remora.app import App
from remora.archive.capture import LISTENERS
from remora.archive.messages import Message, message_rows, read_messages
from remora.archive.sessions import session_row
from remora.archive.tables import messages
from remora.jobs.queue import NotNow, job
from remora.llm import BadReply, available, chosen_since, complete
from remora.projects.access import is_on
from remora.reasoning.extraction import backlog
from remora.reasoning.extraction.backlog import OPEN, Due
from remora.reasoning.extraction.drafting import Drafter
from remora.reasoning.extraction.grounding import ground
from remora.reasoning.extraction.keeping import keep
from remora.reasoning.extraction.mission import mission_of
from remora.reasoning.extraction.prompts import EXTRACT
from remora.reasoning.extraction.reconciling import compare
from remora.reasoning.extraction.tables import extractions
from remora.reasoning.extraction.window import WORTH_A_CALL, Window, in_batches, tokens_of

LISTENERS.append(backlog.note_turns)

_MOST_MESSAGES = 400
_MOST_FACTS = 40


@job(backlog.JOB, ready=available)
def extract(app: App, _: str) -> float | None:
    with app.db.read() as connection:
        due = backlog.next_due(connection)
    if due is None:
        return None
    if due.time > clock.now():
        return (due.time - clock.now()) / clock.SECOND
    if window := _next_window(app, due):
        try:
            _extract(app, window)
        except NotNow:
            raise
        except Exception as error:
            _set_aside(app, window, error)
            if not isinstance(error, BadReply):
                raise
    return 0


def _next_window(app: App, due: Due) -> Window | None:
    """What has been forgotten or switched off since it was said is withdrawn instead."""
    project, capturing = due.project, is_on(app, "capture", due.project, due.session)
    waiting = select(extractions.c.ref).where(
        OPEN, extractions.c.project_id == project, extractions.c.session == due.session
    )
    with app.db.read() as connection:
        mission, session = mission_of(connection, project), session_row(connection, project, due.session)
        own = (messages.c.session == due.session, messages.c.id.in_(waiting), ~messages.c.archived)
        agreed = (messages.c.time >= (chosen_since(app) or 0)) | messages.c.id.in_(waiting.where(extractions.c.history))
        said = read_messages(connection, project, *own, agreed, limit=_MOST_MESSAGES)
        if said and session and not session.hidden and capturing and mission.detail != "off":
            alone = set(connection.scalars(waiting.where(extractions.c.state == "alone")))
            first = said[0]
            same_lot = (lambda each: each.turn == first.turn) if first.id in alone else (lambda _: True)
            batch = next(in_batches(takewhile(same_lot, said), mission))
            return Window(project, session.agent, session.branch, mission, batch, _before(connection, project, first))
        unsent = connection.scalars(waiting).all()
    with app.db.write() as connection:
        backlog.withdraw(connection, project, unsent)
    return None


def _before(connection: Connection, project: str, first: Message) -> Message | None:
    """Only what has been sent before, so that no earlier history slips out as context."""
    sent = select(extractions.c.ref).where(
        extractions.c.state == "done", extractions.c.project_id == project, extractions.c.session == first.session
    )
    previous = (messages.c.session == first.session, messages.c.position == first.position - 1)
    found = read_messages(connection, project, *previous, messages.c.id.in_(sent), ~messages.c.archived)
    return found[0] if found and first.role == "user" != found[0].role else None


def _extract(app: App, window: Window) -> None:
    project, ids, asking = window.project, [each.id for each in window.new], not window.is_small_talk
    claims = complete(app, EXTRACT, window.text()).facts[:_MOST_FACTS] if asking else []
    grounded = ground(claims, window)
    with app.db.read() as connection:
        drafter = Drafter(connection, app.settings, window)
        supported = (each for each in grounded if _still_there(connection, window, each.evidence))
        drafts = list(filter(None, map(drafter.draft, supported)))
    standings = compare(app, drafts)
    with app.db.write() as connection:
        for draft, standing in zip(drafts, standings, strict=True):
            if _still_there(connection, window, draft.grounded.evidence):
                keep(connection, app.settings, window, draft, standing)
        backlog.mark(connection, project, ids, state="done", error=None)
        if asking and sum(map(tokens_of, window.new)) < WORTH_A_CALL:
            backlog.mark(connection, project, ids[:1], early=True)


def _still_there(connection: Connection, window: Window, evidence: Sequence[Message]) -> bool:
    """A person may have forgotten or purged it while the model was at work."""
    rows = message_rows(connection, window.project, [each.id for each in evidence])
    return all(each.id in rows and not rows[each.id].hidden for each in evidence)


def _set_aside(app: App, window: Window, error: Exception) -> None:
    """A batch is tried again turn by turn. A single turn stays listed, and later ones go on."""
    state = "alone" if len({each.turn for each in window.new}) > 1 else "failed"
    cause = str(error) if isinstance(error, BadReply) else type(error).__name__
    with app.db.write() as connection:
        backlog.mark(
            connection, window.project, [each.id for each in window.new], state=state, error=cause, urgent=True
        )
