"""Writing a batch of records, each kind through the writer that it always has."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from remora.app import App
from remora.migrating import records
from remora.migrating.arrival import Arrival
from remora.migrating.records import Outcome, Record, Source
from remora.migrating.writing_facts import write_facts, write_topics
from remora.migrating.writing_guidance import write_rules, write_tasks
from remora.migrating.writing_texts import write_conversation, write_documents, write_pages
from remora.projects.access import is_on

Kind = TypeVar("Kind")


class _DryRun(Exception):
    """Takes the transaction back."""


def write(app: App, project: str, source: Source, batch: Sequence[Record], *, dry_run: bool) -> Outcome:
    def all_of(kind: type[Kind]) -> list[Kind]:
        return [each for each in batch if isinstance(each, kind)]

    outcome = Outcome()
    if not is_on(app, "capture", project, None):
        for each in batch:
            kind, count = ("message", len(each.messages)) if each.kind == "conversation" else (each.kind, 1)
            outcome.note(kind, each.key, "capture is off in this project; `remora switch --capture` turns it on", count)
        return outcome
    for conversation in all_of(records.Conversation):
        write_conversation(app, project, source, conversation, outcome, dry_run=dry_run)
    with suppress(_DryRun), app.db.write() as connection:
        arrival = Arrival(connection, app.settings, project, source, outcome)
        arrival.look_up_evidence(batch)
        write_topics(arrival, all_of(records.Topic))
        write_documents(arrival, all_of(records.Document))
        write_facts(arrival, all_of(records.Fact))
        write_rules(arrival, all_of(records.Rule))
        write_tasks(arrival, all_of(records.Task))
        write_pages(arrival, all_of(records.Page))
        if dry_run:
            raise _DryRun
    return outcome
