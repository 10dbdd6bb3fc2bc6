from pydantic import Field
from sqlalchemy import select

from remora import clock, limits
from remora.archive.capture import LISTENERS
from remora.errors import Forbidden, Invalid
from remora.facts.conflicts import open_conflicts, rivals_of
from remora.facts.explicit import keep_statements
from remora.facts.fact import FACT_TIME, Fact, FactKind, Status, duplicates_of, select_facts, status_at
from remora.facts.finding import find_fact
from remora.facts.selection import facts_where
from remora.facts.storing import check_replaceable
from remora.facts.tables import facts
from remora.facts.versions import supersede, update_fact
from remora.facts.views import FactView, fact_views
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.projects.access import readable_projects
from remora.projects.finding import visible_projects
from remora.screening.screen import clean_tags, label
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis
from remora.store.audit import record

LISTENERS.append(keep_statements)


class FactsRequest(InProject):
    status: Status = Field("current", description="Which facts to list.")
    limit: int = Field(50, ge=1, le=limits.HITS, description="The most to list.")
    offset: int = Field(0, ge=0, description="How many to pass over.")
    oldest_first: bool = Field(False, description="Turn the order round.")
    observers: list[Name] = Field(
        [], max_length=limits.LABELS, description="Only in these views: shared, or an assistant's."
    )
    about: str | None = Field(None, max_length=limits.NAME_CHARS, description="Only about this peer; empty for none.")
    said_in: Name | None = Field(None, description="Only from this conversation.")
    kinds: list[FactKind] = Field([], max_length=limits.LABELS, description="Only these kinds.")


class FactsReply(Reply):
    facts: list[FactView]
    total: int

    def render(self) -> str:
        more = [f"{len(self.facts)} of {self.total}."] if self.total > len(self.facts) else []
        return "\n".join([fact.line() for fact in self.facts] + more) or "No facts."


@operation(command="fact list", hosts=True, people="read")
def list_facts(call: Call, request: FactsRequest) -> FactsReply:
    """List this project's facts and the user-wide ones, newest first, with duplicates folded."""
    projects, now, zone = readable_projects(call, request), clock.now(), zone_of(request.zone)
    query = select(*facts.c["project_id", "fingerprint", "id"]).where(
        facts.c.project_id.in_(projects), status_at(now) == request.status
    )
    query = query.where(*facts_where(request.observers, request.about, request.said_in, request.kinds))
    if call.by_agent:
        if request.status == "forgotten":
            raise Forbidden("Only a person can list what was forgotten.")
        query = query.where(~facts.c.session_only | (facts.c.session == (request.session or "")))
    with call.app.db.read() as connection:
        newest: dict[tuple[str, str], str] = {}
        for project, fingerprint, id_ in connection.execute(
            query.order_by(FACT_TIME.desc(), facts.c.recorded_at.desc())
        ):
            newest.setdefault((project, fingerprint), id_)
        ids = list(newest.values())[:: -1 if request.oldest_first else 1][
            request.offset : request.offset + request.limit
        ]
        found = {
            fact.id: fact
            for project in projects
            for fact in select_facts(connection, project, facts.c.id.in_(ids), hidden=True)
        }
        return FactsReply(facts=fact_views(connection, [found[id_] for id_ in ids], zone), total=len(newest))


class EditRequest(InProject):
    id: Name = Field(description="The fact's id.")
    pinned: bool | None = Field(None, description="Keep it from fading.")
    archived: bool | None = Field(None, description="Take it out of recall, or bring it back.")
    importance: float | None = Field(None, ge=0, le=1, description="From 0 to 1.")
    subject: Name | None = Field(None, description="The one question it answers.")
    tags: list[Name] | None = Field(None, max_length=limits.LABELS, description="Replaces its tags.")
    valid_to: Name | None = Field(None, description="When it expires: a date, `now` or `never`.")


@operation(command="fact edit", arguments=("id",), people="write")
def edit_fact(call: Call, request: EditRequest) -> FactsReply:
    """Pin, expire, archive or relabel a fact. To change its words, store a fact that supersedes it."""
    settings, now = call.app.settings, now_for(request)
    values = request.model_dump(include={"pinned", "archived", "importance"}, exclude_none=True)
    if request.pinned:
        values["archived"] = False
    if request.subject is not None:
        values["subject"] = label(request.subject, settings) or None
    if request.tags is not None:
        values["tags"] = clean_tags(request.tags, settings)
    if request.valid_to is not None:
        never = request.valid_to.casefold() in ("never", "永久")
        values["valid_to"] = None if never else read_millis("valid_to", request.valid_to, now, end=True)
    if not values:
        raise Invalid("Name something to change.")
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        fact = find_fact(connection, projects, request.id)
        if "valid_to" in values:
            check_replaceable(fact)
            if None not in (values["valid_to"], fact.valid_from) and values["valid_to"] < fact.valid_from:
                raise Invalid("valid_to must not be before the fact begins. To withdraw it, forget it.")
        twins = [each for each in duplicates_of(connection, fact) if each.superseded_by is None and each.overlaps(fact)]
        for each in {each.id: each for each in [*twins, fact]}.values():
            update_fact(connection, each, **values, used_at=clock.now())
            record(connection, each.project_id, call.actor, "edit", each.id)
        return listed([find_fact(connection, projects, fact.id)], request)


class Dispute(Model):
    subject: str | None
    facts: list[FactView]


class ConflictsReply(Reply):
    conflicts: list[Dispute]

    def render(self) -> str:
        lines = [
            line for each in self.conflicts for line in (f"{each.subject}:", *(fact.line() for fact in each.facts))
        ]
        return "\n".join([*lines, "Settle one with `remora fact settle ID`."]) if lines else "No conflicts."


@operation(command="fact conflicts", people="read")
def conflicts(call: Call, request: InProject) -> ConflictsReply:
    """List different facts on one subject that claim the same time."""
    projects = visible_projects(call.app, request)
    with call.app.db.read() as connection:
        groups = [group for project in projects for group in open_conflicts(connection, project)]
    return ConflictsReply(
        conflicts=[Dispute(subject=group[0].subject, facts=listed(list(group), request).facts) for group in groups]
    )


class SettleRequest(InProject):
    id: Name = Field(description="The fact that is right.")
    keep_all: bool = Field(False, description="The others are right too.")


@operation(command="fact settle", arguments=("id",), people="write")
def settle(call: Call, request: SettleRequest) -> FactsReply:
    """Settle a conflict: this fact supersedes those it conflicts with, or all of them stand."""
    projects, now = visible_projects(call.app, request), clock.now()
    with call.app.db.write() as connection:
        fact = find_fact(connection, projects, request.id)
        if not (rivals := rivals_of(connection, fact)):
            raise Invalid(f"{fact.id} is in no conflict.")
        if request.keep_all:
            on_subject = select_facts(connection, fact.project_id, facts.c.subject == fact.subject)
            for each in on_subject:
                update_fact(connection, each, settled_at=now)
        else:
            for rival in rivals:
                supersede(connection, rival, fact, call.actor)
        record(connection, fact.project_id, call.actor, "settle", fact.id)
        return listed([find_fact(connection, projects, each.id) for each in (fact, *rivals)], request)


def listed(chosen: list[Fact], request: InProject) -> FactsReply:
    zone = zone_of(request.zone)
    return FactsReply(facts=[FactView.of(fact, zone) for fact in chosen], total=len(chosen))
