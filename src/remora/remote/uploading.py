"""Brings up what this home remembered before the login, by the same ways in as anything new."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from remora import clock
from remora.archive.messages import read_messages
from remora.archive.tables import messages, sessions
from remora.archive.transcript import Said, Transcript
from remora.documents.tables import documents
from remora.errors import RemoraError
from remora.facts.fact import SHARED, Authority, select_facts
from remora.facts.tables import facts
from remora.pages.lines import markdown, read_lines
from remora.pages.page import SETTINGS, select_pages
from remora.pages.tables import pages
from remora.playbook.rule import in_force
from remora.projects.scopes import USER_WIDE
from remora.remote.account import Account
from remora.remote.away import Away
from remora.remote.conversations import send_transcript
from remora.remote.links import Upload
from remora.remote.relaying import screened
from remora.remote.repository import document_in
from remora.tasks.task import IS_OPEN, select_tasks
from remora.topics.topic import Topics

# The server derives these again from the conversations, and keeps them as private as those.
_DERIVED = ("said", "extracted", "dreamt")


class Write(NamedTuple):
    kind: str
    id: str
    operation: str
    fields: dict[str, Any]
    by_agent: bool = False
    replaces: str = ""
    """The id here of the version before it."""


def held(connection: Connection, project: str) -> Counter[str]:
    talks = connection.execute(select(sessions.c.id).filter_by(project_id=project, hidden=False)).all()
    return +Counter(conversation=len(talks)) + Counter(write.kind for write in _writes(connection, project))


def upload(account: Account, project: str) -> list[str]:
    """Says what the server did not take. Nothing is sent twice, which would undo what was done to it there since."""
    app, problems, sent = account.app, [], account.links.uploads(project)
    with app.db.read() as connection:
        talks = connection.execute(select(sessions).filter_by(project_id=project, hidden=False)).all()
        writes = [write for write in _writes(connection, project) if write.id not in sent]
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
        for number, write in enumerate(writes):
            app.activity["upload"] = f"Uploading what was stored: {number:,} of {len(writes):,}"
            try:
                sent[write.id] = _send(account, project, write, sent.get(write.replaces))
            except Away:
                raise
            except RemoraError as error:
                problems.append(f"{write.kind} {write.id.partition(' ')[0]}: {error}")
    finally:
        account.links.note_uploads(project, sent)
        app.activity.pop("upload", None)
    return problems


def _send(account: Account, project: str, write: Write, before: Upload | None) -> Upload:
    body, user_wide = screened(account.app, write.fields), project == USER_WIDE
    body |= {"project": USER_WIDE} if user_wide else {}

    def ask(**more: str) -> Upload:
        reply = account.ask(write.operation, body | more, None if user_wide else project, by_agent=write.by_agent)
        [stored, *_] = reply.get("rules") or reply.get("tasks") or [reply]
        return Upload(stored.get("id") or "", bool(reply.get("new")))

    # If the server had the earlier version already, it is somebody else's to replace.
    if before and before.new:
        try:
            return ask(supersedes=before.id)
        except RemoraError as error:
            if error.code != "not_found":
                raise
    try:
        return ask()
    except RemoraError as error:
        if error.code != "conflict" or write.kind not in ("topic", "page"):
            raise
        return Upload("", new=False)


def _writes(connection: Connection, project: str) -> Iterator[Write]:
    scope, known = "user" if project == USER_WIDE else "project", Topics(connection, [project])
    for topic in sorted(known.by_id.values(), key=lambda each: each.parent is not None):
        parent = known.by_id.get(topic.parent or "")
        fields = {"name": topic.name, "description": topic.description, "aliases": topic.aliases, "scope": scope}
        yield Write("topic", topic.id, "add_topic", fields | {"parent": parent and parent.name})
    statements = list(_statements(connection, project))
    filed = known.names_of(write.id for write in statements)
    for write in statements:
        yield write._replace(fields=write.fields | {"scope": scope, "topics": filed[write.id]})
    stored = select(documents).filter_by(project_id=project, hidden=False)
    for row in connection.execute(stored.where(documents.c.origin.in_(("user", "agent")))).all():
        file = {"file": document_in(connection, row)}
        yield Write("document", f"{row.id} {row.digest}", "keep_file", file, row.origin == "agent")
    yield from _pages(connection, project)


def _statements(connection: Connection, project: str) -> Iterator[Write]:
    # One that was corrected never held.
    once_held = facts.c.valid_to.is_(None) | facts.c.valid_from.is_distinct_from(facts.c.valid_to)
    stored = select_facts(connection, project, facts.c.source.not_in(_DERIVED), ~facts.c.session_only, once_held)
    before = {each.superseded_by: each.id for each in stored}
    for fact in stored:
        fields: dict[str, Any] = {"text": fact.text, "subject": fact.subject, "tags": fact.tags, "about": fact.about}
        fields |= {"valid_from": _iso(fact.valid_from), "valid_to": _iso(fact.valid_to)}
        fields |= {} if fact.observer == SHARED else {"own_view": True, "agent": fact.observer}
        # An agent's word must not become the user's by being uploaded.
        by_agent = fact.authority < Authority.USER and project != USER_WIDE
        weight = {} if by_agent else {"importance": fact.importance, "pinned": fact.pinned}
        if not fact.archived:
            yield Write("fact", fact.id, "store", fields | weight, by_agent, before.get(fact.id, ""))
    for rule in in_force(connection, [project], clock.now()):
        yield Write("rule", rule.id, "add_rule", {"text": rule.text, "valid_to": _iso(rule.valid_to)})
    for task in select_tasks(connection, [project], IS_OPEN):
        times = {"due": _iso(task.due_at), "start": _iso(task.start_at)}
        what = {"text": task.text, "status": task.status, "priority": task.priority}
        yield Write("task", task.id, "add_task", what | times)


def _pages(connection: Connection, project: str) -> Iterator[Write]:
    """Their questions, and what a person wrote on them. The server writes the rest anew from what the team may read."""
    for page in select_pages(connection, [project], pages.c.kind == "knowledge", pages.c.enabled, ~pages.c.hidden):
        if not page.key:
            fields = {name: getattr(page, name) for name in ("name", "question", *SETTINGS)}
            schema = page.response_schema and json.dumps(page.response_schema)
            yield Write("page", page.id, "add_page", fields | {"response_schema": schema})
        if written := [line for line in read_lines(connection, page) if line.shown and line.origin == "person"]:
            edit = {"page": page.key or page.name, "add": markdown(written)}
            yield Write("page edit", f"{page.id} by hand", "edit_page", edit)


def _iso(millis: int | None) -> str | None:
    return None if millis is None else clock.to_datetime(millis).isoformat()
