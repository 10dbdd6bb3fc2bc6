"""Brings up what this home remembered before the login, by the same ways in as anything new."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, select

from remora import clock
from remora.archive.messages import read_messages
from remora.archive.tables import messages, sessions
from remora.archive.transcript import Said, Transcript
from remora.documents.tables import documents
from remora.errors import RemoraError
from remora.facts.fact import Authority, select_facts
from remora.facts.tables import facts
from remora.playbook.rule import in_force
from remora.projects.scopes import USER_WIDE
from remora.remote.account import Account
from remora.remote.away import Away
from remora.remote.conversations import send_transcript
from remora.remote.relaying import screened
from remora.remote.repository import document_in
from remora.tasks.task import IS_OPEN, select_tasks

# The server derives these again from the conversations, and keeps them as private as those.
_DERIVED = ("said", "extracted", "dreamt")

Write = tuple[str, str, dict[str, Any], bool]
"""What it is, the operation, its fields, and whether an agent is behind it."""


def held(connection: Connection, project: str) -> Counter[str]:
    talks = connection.execute(select(sessions.c.id).filter_by(project_id=project, hidden=False)).all()
    return +Counter(conversation=len(talks)) + Counter(kind for kind, *_ in _writes(connection, project))


def upload(account: Account, project: str) -> list[str]:
    """Says what the server did not take. Doing it again adds nothing twice."""
    app, problems = account.app, []
    with app.db.read() as connection:
        talks = connection.execute(select(sessions).filter_by(project_id=project, hidden=False)).all()
        writes = list(_writes(connection, project))
    try:
        for number, row in enumerate(talks):
            app.activity["upload"] = f"Uploading conversations: {number:,} of {len(talks):,}"
            with app.db.read() as connection:
                stored = read_messages(connection, project, messages.c.session == row.id)
            said = [Said(each.key, each.role, each.text, each.time, each.speaker, each.zone) for each in stored]
            whole = Transcript(row.id, row.workspace, row.agent, row.title, row.parent, False, row.branch, None, said)
            if send_transcript(account, whole, project).paused:
                problems.append(f"conversation {row.id}: capture is off for it")
            if account.away:
                raise account.away
        for number, (kind, operation, fields, by_agent) in enumerate(writes):
            app.activity["upload"] = f"Uploading what was stored: {number:,} of {len(writes):,}"
            user_wide = {"project": USER_WIDE} if project == USER_WIDE else {}
            try:
                body = screened(app, fields) | user_wide
                account.ask(operation, body, None if user_wide else project, by_agent=by_agent)
            except Away:
                raise
            except RemoraError as error:
                problems.append(f"a {kind}: {error}")
    finally:
        app.activity.pop("upload", None)
    return problems


def _writes(connection: Connection, project: str) -> Iterator[Write]:
    now, scope = clock.now(), "user" if project == USER_WIDE else "project"
    for fact in select_facts(connection, project, facts.c.source.not_in(_DERIVED), ~facts.c.session_only):
        if fact.status(now) in ("current", "upcoming"):
            fields = {"text": fact.text, "subject": fact.subject, "tags": fact.tags, "scope": scope}
            fields |= {"valid_from": _iso(fact.valid_from), "valid_to": _iso(fact.valid_to)}
            # An agent's word must not become the user's by being uploaded.
            by_agent = fact.authority < Authority.USER and scope == "project"
            weight = {} if by_agent else {"importance": fact.importance, "pinned": fact.pinned}
            yield "fact", "store", fields | weight, by_agent
    for rule in in_force(connection, [project], now):
        yield "rule", "add_rule", {"text": rule.text, "valid_to": _iso(rule.valid_to), "scope": scope}, False
    for task in select_tasks(connection, [project], IS_OPEN):
        times = {"due": _iso(task.due_at), "start": _iso(task.start_at)}
        what = {"text": task.text, "status": task.status, "priority": task.priority, "scope": scope}
        yield "task", "add_task", what | times, False
    stored = select(documents).filter_by(project_id=project, hidden=False)
    for row in connection.execute(stored.where(documents.c.origin.in_(("user", "agent")))).all():
        yield "document", "keep_file", {"file": document_in(connection, row)}, row.origin == "agent"


def _iso(millis: int | None) -> str | None:
    return None if millis is None else clock.to_datetime(millis).isoformat()
