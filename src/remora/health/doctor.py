"""Runs every check, and lays the findings out."""

import logging
from collections.abc import Callable, Iterator

from pydantic import Field

from remora import __version__
from remora.errors import RemoraError
from remora.health import content_checks, host_checks, model_checks, server_checks, work_checks
from remora.health.failures import cause_of
from remora.health.findings import Examination, Finding, counted, fine, problem, warning
from remora.llm import available, chosen
from remora.operation import Call, FromHost, Reply
from remora.projects.finding import existing_project
from remora.search.dates import zone_of
from remora.search.embedding import Embeddings
from remora.store.troubles import trouble_behind

log = logging.getLogger(__name__)

_CHECKS: dict[str, Callable[[Examination], Iterator[Finding]]] = {
    "hosts": host_checks.hosts,
    "write and recall": work_checks.round_trip,
    "capture": work_checks.capturing,
    "backlog": work_checks.backlog,
    "errors": work_checks.errors,
    "embedding model": work_checks.embedding,
    "language model": model_checks.language_model,
    "memory": content_checks.contents,
    "index": content_checks.index,
    "disk": content_checks.disk,
    "database": content_checks.database,
    "busiest sessions": content_checks.busiest,
    "attachments": content_checks.attachments,
    "archives": host_checks.host_archives,
    "notes": content_checks.notes,
}
# The others are about the memory on this machine, which is out of use then.
_WHILE_LOGGED_IN = {
    "hosts": host_checks.hosts,
    "server": server_checks.server,
    "capture": work_checks.switched_off,
    **{name: _CHECKS[name] for name in ("errors", "disk", "archives", "notes")},
}
_MARKS = {"ok": "", "warning": "WARNING: ", "problem": "PROBLEM: "}


class Report(Reply):
    quotes_memory = True

    ok: bool = Field(description="No check found a problem. There may be warnings.")
    version: str
    fixed: list[str]
    checks: dict[str, list[Finding]]

    def render(self) -> str:
        lines = [f"Remora {self.version}", *self.fixed]
        for name, findings in self.checks.items():
            lines += [f"{name.capitalize()}:"] if findings else []
            for each in findings:
                lines.append(f"  {_MARKS[each.state]}{each.text}")
                lines += [f"    → {each.advice}"] if each.advice else []
        states = [each.state for findings in self.checks.values() for each in findings]
        tally = ", ".join(counted(states.count(state), state) for state in ("problem", "warning"))
        return "\n".join([*lines, f"{'Memory works' if self.ok else 'Something does not work'}: {tally}."])


def examine(call: Call, request: FromHost, fixed: list[str]) -> Report:
    project = existing_project(call.app, request.workspace) if request.workspace else None
    exam = Examination(
        call.app,
        zone_of(request.zone),
        call.by_agent,
        call.locked,
        request.workspace,
        project,
        request.session,
        request.agent,
    )
    checks = {
        name: _run(name, check, exam) for name, check in (_WHILE_LOGGED_IN if call.app.login else _CHECKS).items()
    }
    ok = all(each.state != "problem" for findings in checks.values() for each in findings)
    return Report(ok=ok, version=__version__, fixed=fixed, checks=checks)


def examine_for_person(call: Call) -> Report:
    """The other checks are about the server's machine and everyone's memory."""
    state, advice = call.app.part(Embeddings).state, "The server's owner can run `remora doctor` there."
    findings = [fine(f"It answers, and knows you as {call.person}.")]
    if state == "failed":
        findings.append(warning("Its embedding model has failed, so it searches by keyword alone.", advice))
    if chosen(call.app) and not available(call.app):
        findings.append(warning("Its language model cannot be used now.", advice))
    return Report(ok=True, version=__version__, fixed=[], checks={"server": findings})


def _run(name: str, check: Callable[[Examination], Iterator[Finding]], exam: Examination) -> list[Finding]:
    """A check that breaks is itself a finding, and the others still run."""
    try:
        return list(check(exam))
    except RemoraError as error:
        return [problem(str(error))]
    except Exception as error:
        log.exception("The check of %s failed", name)
        if trouble := trouble_behind(error, exam.app.home):
            return [problem(str(trouble))]
        advice = f"See {exam.app.home.log}. `remora doctor --fix` mends an index; a damaged database needs a backup."
        return [problem(f"This check failed: {cause_of(error)}.", advice)]
