"""Whether the language model does its work, and what it costs."""

from collections.abc import Iterator

from remora.health.findings import Examination, Finding, counted, fine, problem, warning
from remora.llm.operations import model_status
from remora.llm.provider import warning as lasting_error
from remora.operation import Call, Request
from remora.reasoning.extraction.backlog import progress
from remora.reasoning.extraction.tables import extractions


def language_model(exam: Examination) -> Iterator[Finding]:
    status = model_status(Call(exam.app), Request())
    if lasting_error(exam.app):
        yield problem(status.render(), "`remora model test` tries it again.")
    else:
        yield warning(status.render()) if status.last_error else fine(status.render())
    if status.provider == "off":
        return
    with exam.app.db.read() as connection:
        state = progress(connection, exam.may_see(extractions))
    last = f"Last extraction: {exam.when(state.last)}." if state.last else "Nothing has been extracted yet."
    yield fine(f"{last} {counted(state.waiting, 'message')} waiting.")
    if state.failed:
        advice = "In a project's folder, `remora extract status` lists them and `remora extract now` tries again."
        yield warning(f"Extraction failed on {counted(state.failed, 'message')}.", advice)
