"""Whether the service does its work."""

import time
from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, select

from remora.health.failures import Failures
from remora.health.findings import Examination, Finding, counted, fine, problem, warning
from remora.health.probe import write_and_recall
from remora.jobs import queue
from remora.projects.access import is_on
from remora.projects.switches import Feature
from remora.search.embedding import Embeddings
from remora.store.tables import audit

_FEATURES: tuple[Feature, ...] = ("capture", "recall")


def last_capture(connection: Connection, *where: ColumnElement[bool]) -> int | None:
    captures = select(audit.c.time).where(audit.c.action == "capture", *where)
    last: int | None = connection.scalar(captures.order_by(audit.c.id.desc()).limit(1))
    return last


def round_trip(exam: Examination) -> Iterator[Finding]:
    began = time.monotonic()
    if write_and_recall(exam.app):
        yield fine(f"Wrote a test message and recalled it, in {(time.monotonic() - began) * 1000:.0f} ms.")
    else:
        yield problem("A test message was written but not recalled.", "Run `remora doctor --fix`.")


def capturing(exam: Examination) -> Iterator[Finding]:
    with exam.app.db.read() as connection:
        anywhere = None if exam.by_agent else last_capture(connection)
        here = last_capture(connection, audit.c.project == exam.project) if exam.project else None
    own = f"Last in this project: {exam.when(here)}." if here else "Nothing yet in this project."
    yield fine(f"Last: {exam.when(anywhere)}. {own}" if anywhere else own)
    yield from switched_off(exam)


def switched_off(exam: Examination) -> Iterator[Finding]:
    for feature in _FEATURES:
        if not is_on(exam.app, feature, exam.project, exam.session):
            settings = f"the settings `{feature}` and `opt_in_only`"
            yield warning(
                f"Memory {feature} is off here.", f"If that is not meant, see `remora switch` and {settings}."
            )


def backlog(exam: Examination) -> Iterator[Finding]:
    pending = queue.pending(exam.app)
    waiting = exam.app.part(Embeddings).backlog()
    text = f"{counted(pending, 'job')} pending; {counted(waiting, 'passage')} to embed."
    yield fine(" ".join([text, *exam.app.activity.values()]))


def errors(exam: Examination) -> Iterator[Finding]:
    with exam.app.db.read() as connection:
        jobs = queue.failures(connection)
    requests = exam.app.part(Failures).standing()
    # A cause may name another project's files, or quote remembered text.
    discreet = exam.by_agent or exam.locked
    log = f"The log is {exam.app.home.log}."
    for kind, cause in jobs.items():
        text = f"The job `{kind}` failed" + ("." if discreet else f": {cause}")
        yield problem(text, f"{log} `remora doctor --fix` runs it again.")
    for name, failure in requests.items():
        text = f"The request `{name}` failed {counted(failure.count, 'time')}, last at {exam.when(failure.time)}"
        text += "." if discreet else f": {failure.cause}"
        yield problem(text, f"{log} This clears when it next succeeds, or with `remora doctor --fix`.")
    if not jobs and not requests:
        yield fine("None.")


def embedding(exam: Examination) -> Iterator[Finding]:
    embeddings, name = exam.app.part(Embeddings), exam.app.settings.embedding_model
    state, detail = embeddings.state, embeddings.detail
    if model := embeddings.model:
        yield fine(f"{name} is ready, with {model.dimensions} dimensions.")
    elif state == "failed":
        yield problem(f"{name} cannot be used, so only keywords match.", detail)
    elif name.strip().lower() == "off":
        yield fine(detail)
    else:
        yield warning(f"{name} is {state}, so only keywords match for now.", detail)
