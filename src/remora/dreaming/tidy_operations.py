from collections import Counter
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, func, select

from remora import clock
from remora.dreaming.duplicates import Judged, Pair, find_pairs, judge
from remora.dreaming.junk import bring_back, find_junk, put_away
from remora.dreaming.tables import tidied_messages
from remora.dreaming.waiting import TOOL_SECONDS, in_background
from remora.facts.fact import Fact, select_facts, true_at
from remora.facts.perspective import viewer
from remora.facts.tables import facts
from remora.facts.tidying import retire, undo
from remora.facts.tidying_operations import FactChangesReply, FactChangesRequest, list_fact_changes
from remora.facts.views import FactView
from remora.llm import BadReply, NoModel, chosen
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.access import readable_projects
from remora.projects.finding import visible_projects
from remora.projects.scopes import USER_WIDE
from remora.screening.blocks import one_line
from remora.screening.trivia import is_trivial
from remora.search.dates import zone_of
from remora.store.audit import record

# Other writers wait while these are made.
_FACT_CHANGES, _MESSAGES = 200, 2000
_LINES_SHOWN = 20


class TidyRequest(InProject):
    apply: bool = Field(False, description="Make the changes. Without this they are only listed.")


class TidiedFact(Model):
    change: str | None = Field(description="The id to undo it by, once it is made.")
    why: Literal["merged", "retired"]
    fact: FactView
    into: FactView | None


class TidyReply(Reply):
    quotes_memory = True

    applied: bool
    facts: list[TidiedFact]
    messages: dict[str, str] = Field(description="Small talk, by id.")
    messages_change: str | None = Field(None, description="The id to bring those back by.")
    notes: list[str]

    def render(self) -> str:
        lines = []
        for each in self.facts:
            what = "Merge" if each.into else "Retire as small talk"
            lines += [f"{what}{f' ({each.change})' if each.change else ''}:", each.fact.line()]
            lines += ["  into", each.into.line()] if each.into else []
        if self.messages:
            counts = Counter(map(one_line, self.messages.values()))
            change = f" ({self.messages_change})" if self.messages_change else ""
            lines.append(f"Take small talk out of search{change}; it stays in its transcript:")
            lines += [f"- {text[:80]} ({count})" for text, count in counts.most_common(_LINES_SHOWN)]
            lines += [f"- and {len(counts) - _LINES_SHOWN} other wordings"] if len(counts) > _LINES_SHOWN else []
        dry = "A dry run: nothing was changed. `remora tidy --apply` makes these changes."
        ending = "Nothing to tidy." if not lines else "Done. `remora tidy undo ID` undoes one." if self.applied else dry
        return "\n".join([*lines, *self.notes, ending])


class _DryRun(Exception):
    """Rolls the transaction back, so that a dry run shows exactly what applying would do."""


@operation(command="tidy", people="read")
def tidy(call: Call, request: TidyRequest) -> TidyReply:
    """List duplicate facts and small talk, or with --apply merge and retire them. Each change can be undone."""
    app, project, observer = call.app, readable_projects(call, request)[0], viewer(call, request)
    reply = TidyReply(applied=request.apply, facts=[], messages={}, notes=[])
    if project == USER_WIDE and request.project != USER_WIDE:
        return reply
    with app.db.read() as connection:
        current = select_facts(connection, project, true_at(clock.now()), facts.c.kind != "observation")
    standing = [fact for fact in current if fact.seen_by(observer) and fact.audience in (None, request.session)]
    trivial = [fact for fact in standing if is_trivial(fact.text)]
    certain, possible = find_pairs([fact for fact in standing if not is_trivial(fact.text)])
    changes = [*certain, *_confirmed(call, possible, reply), *((fact, None) for fact in trivial)]
    with app.db.read() as connection:
        junk = find_junk(connection, project)
    with suppress(_DryRun), app.db.write() as connection:
        _change_facts(connection, changes, reply, zone_of(request.zone))
        reply.messages = dict(list(junk.items())[:_MESSAGES])
        if len(reply.facts) == _FACT_CHANGES or len(junk) > _MESSAGES:
            reply.notes.append("There may be more: tidy again after these.")
        if not request.apply:
            raise _DryRun
        reply.messages_change = put_away(connection, project, list(reply.messages)) if junk else None
        record(connection, project, call.actor, "apply tidying", count=len(reply.facts) + len(reply.messages))
    return reply


def _confirmed(call: Call, possible: list[Pair], reply: TidyReply) -> list[Pair]:
    if possible and chosen(call.app):
        try:
            in_background(partial(judge, call.app, possible)).result(TOOL_SECONDS)
        except (NoModel, BadReply, TimeoutError) as error:
            reply.notes.append(f"The model did not compare every rewording. {error}".strip())
    return [pair for pair in possible if call.app.part(Judged).confirms(pair)]


def _change_facts(
    connection: Connection, changes: list[tuple[Fact, Fact | None]], reply: TidyReply, zone: tzinfo
) -> None:
    for old, new in changes:
        why: Literal["merged", "retired"] = "merged" if new else "retired"
        if len(reply.facts) < _FACT_CHANGES and (change := retire(connection, old, new, why)):
            views = {"fact": FactView.of(old, zone), "into": new and FactView.of(new, zone)}
            reply.facts.append(TidiedFact(change=change if reply.applied else None, why=why, **views))


class MessageChange(Model):
    id: str
    time: datetime
    count: int = Field(description="How many messages it took out of search.")
    undone: bool


class TidyingsReply(FactChangesReply):
    messages: list[MessageChange]

    def render(self) -> str:
        lines = [
            f"{each.id} {each.time.date()} small talk taken out of search ({each.count}){', undone' * each.undone}"
            for each in self.messages
        ]
        if not lines:
            return super().render()
        return "\n".join([*([super().render()] if self.changes else []), *lines, "`remora tidy undo ID` undoes any."])


@operation(command="tidy list", people="read")
def list_tidyings(call: Call, request: FactChangesRequest) -> TidyingsReply:
    """List the changes that Remora made to facts and messages, newest first."""
    change, zone = tidied_messages.c["id", "time", "undone_at"], zone_of(request.zone)
    query = select(*change, func.count().label("size")).where(
        tidied_messages.c.project_id.in_(visible_projects(call.app, request))
    )
    query = query.group_by(*change).order_by(change.time.desc()).offset(request.offset).limit(request.limit)
    with call.app.db.read() as connection:
        put_aside = [
            MessageChange(id=row.id, time=clock.to_datetime(row.time, zone), count=row.size, undone=bool(row.undone_at))
            for row in connection.execute(query)
        ]
    return TidyingsReply(changes=list_fact_changes(call, request).changes, messages=put_aside)


class UndoTidyingRequest(InProject):
    id: Name = Field(description="The change's id, from `remora tidy list`.")


class UndoTidyingReply(Reply):
    restored: int = Field(description="Facts or messages that are as they were.")

    def render(self) -> str:
        return f"Undone: {self.restored} put back. This change is not made again."


@operation(command="tidy undo", arguments=("id",), people="write")
def undo_tidying(call: Call, request: UndoTidyingRequest) -> UndoTidyingReply:
    """Undo a change to facts or messages. It is not made again."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        restored = bring_back(connection, projects[0], request.id, call.actor)
        return UndoTidyingReply(restored=restored or len(undo(connection, projects, request.id, call.actor)))
