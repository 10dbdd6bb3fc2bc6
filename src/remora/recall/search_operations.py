from dataclasses import replace
from datetime import tzinfo
from typing import Literal

from pydantic import Field, SerializeAsAny
from sqlalchemy import Connection

from remora import clock, limits
from remora.archive.session_search import SessionsReply, find_sessions
from remora.archive.showings import note_given_to_agent
from remora.archive.windows import read_window
from remora.documents.views import tagged
from remora.errors import Invalid, NotFound
from remora.facts.fact import select_facts
from remora.facts.jobs import note_used
from remora.facts.perspective import unseen_by, viewer
from remora.facts.tables import facts
from remora.graph.finding import graphs
from remora.graph.indexing import catch_up
from remora.graph.operations import read_entity
from remora.operation import Call, InProject, Name, Reply, Tool, operation
from remora.pages.finding import page_named
from remora.playbook.rule import select_rules
from remora.playbook.tables import rules
from remora.projects.access import readable_projects
from remora.projects.things import ReadRequest, authors_of, locate
from remora.recall.hits import Hit, resolve
from remora.recall.prompts import searchable
from remora.recall.widening import RelatedHit, widen
from remora.screening.screen import label
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis, read_moment
from remora.search.query import Query, Within
from remora.search.searcher import Searcher
from remora.search.snippets import snippet
from remora.tasks.tables import tasks
from remora.tasks.task import select_tasks
from remora.topics.topic import Topics

_HIT_CHARS = 400
# Folding duplicates should not leave the list short.
_SPARE = 5


class SearchRequest(InProject):
    query: str = Field(max_length=limits.MESSAGE_CHARS, description="A question or keywords.")
    limit: int = Field(10, ge=1, le=limits.HITS, description="The most hits.")
    all_projects: bool = Field(False, description="Search every project.")
    mode: Literal["current", "historical", "belief", "associative", "sessions"] | None = Field(
        None,
        description="historical: true at `at`; belief: known at `at`; associative: any time; sessions: by keywords.",
    )
    at: Name | None = Field(None, description="A date, or 'last week'.")
    expand: bool = Field(False, description="Add the same topic.")
    now: Name | None = Field(None, description="The time that words like 'last week' count from.")
    kinds: list[Name] = Field(
        [], max_length=limits.LABELS, description="Only these kinds, such as fact, message, rule or task."
    )
    subject: Name | None = Field(None, description="Only facts on this subject.")
    tags: list[Name] = Field([], max_length=limits.LABELS, description="Only facts and documents with all these tags.")
    topic: Name | None = Field(None, description="Only what is filed under this topic.")
    explain: bool = Field(False, description="Give the parts of each score.")


class SearchReply(Reply):
    quotes_memory = True

    hits: list[RelatedHit | Hit]
    conversations: SessionsReply | None = Field(None, description="In place of hits, in the mode sessions.")

    def render(self) -> str:
        if self.conversations:
            return self.conversations.render()
        lines = []
        for hit in self.hits:
            lines.append(hit.line())
            if hit.signals is not None:
                parts = " ".join(f"{value:+.2f} {name}" for name, value in hit.signals.items() if abs(value) >= 0.005)
                lines.append(f"    {hit.score:.2f} = {parts}")
        return "\n".join(lines) or "Nothing found."


@operation(
    command="search",
    arguments=("query",),
    tool=Tool(
        "remora_search",
        "Search past conversations and facts. Gives short hits with ids.",
        ("query", "limit", "mode", "at", "expand", "all_projects"),
    ),
    people="read",
)
def search(call: Call, request: SearchRequest) -> SearchReply:
    """Search facts, rules, tasks and past conversations, best first."""
    app, zone = call.app, zone_of(request.zone)
    if request.mode == "sessions":
        keywords, window = request.query.split(), read_window(request, during=request.at)
        sessions = find_sessions(call, request, keywords, window, limit=request.limit, everywhere=request.all_projects)
        return SearchReply(hits=[], conversations=sessions)
    projects = readable_projects(call, request, request.all_projects)
    now = now_for(request)
    now = read_moment("now", request.now, now) if request.now else now
    at = read_millis("at", request.at, now)
    limit = min(request.limit, limits.AGENT_HITS) if call.by_agent else request.limit
    within = replace(_in_time(request, at), kinds=frozenset(request.kinds) or None, audience=request.session)
    if observer := viewer(call, request):
        with app.db.read() as connection:
            within = replace(within, not_refs=unseen_by(connection, projects, observer))
    if request.subject or request.tags or request.topic:
        with app.db.read() as connection:
            within = replace(within, refs=_labelled(call, connection, projects, request))
    # What a person has shared matches twice.
    wanted = limit * (2 if call.person else 1) + _SPARE
    query = Query(searchable(request.query, app.settings), now, wanted, within=within, explain=request.explain)
    matches = app.part(Searcher).search(projects, query)
    if associative := request.mode == "associative":
        catch_up(app, projects)
    with app.db.read() as connection:
        time = clock.now() if at is None else at
        found = resolve(connection, matches, time, zone, call.person)[:limit]
        if request.expand or associative:
            walked = graphs(call, connection, request, projects, None) if associative else []
            found = widen(connection, projects, query, found, limit, time, walked)
        mark_standing(connection, projects, [each.hit for each in found], zone)
    note_used(app, [each.fact for each in found if each.fact])
    if call.by_agent:
        for each in found:
            each.hit.text = snippet(each.hit.text, query.text, _HIT_CHARS)
    note_given_to_agent(call, projects[0], request.session, [each.hit.id for each in found])
    return SearchReply(hits=[each.hit for each in found])


def mark_standing(connection: Connection, projects: list[str], hits: list[Hit], zone: tzinfo) -> None:
    """An expired rule or a finished task must not pass as current."""
    if not (by_id := {hit.id: hit for hit in hits if hit.kind in ("rule", "task")}):
        return
    for rule in select_rules(connection, projects, rules.c.id.in_(by_id)):
        hit, status = by_id[rule.id], rule.status(clock.now())
        hit.status = "current" if status == "active" else status
        hit.valid_to = None if rule.valid_to is None else clock.to_datetime(rule.valid_to, zone)
    for task in select_tasks(connection, projects, tasks.c.id.in_(by_id), tasks.c.closed_at.is_not(None)):
        by_id[task.id].status = task.status


def _in_time(request: SearchRequest, at: int | None) -> Within:
    mode = request.mode or ("current" if at is None else "historical")
    if (mode in ("historical", "belief")) != (at is not None):
        raise Invalid("`at` goes with the modes historical and belief, and they need it.")
    return {
        "current": Within(valid_at=clock.now()),
        "historical": Within(valid_at=at, historical=True, archived=True),
        "belief": Within(known_at=at, archived=True),
        "associative": Within(archived=True),
    }[mode]


def _labelled(call: Call, connection: Connection, projects: list[str], request: SearchRequest) -> set[str]:
    settings = call.app.settings
    where = [facts.c.subject == label(request.subject, settings)] if request.subject else []
    tags = {label(tag, settings) for tag in request.tags}
    allowed = []
    if where or tags:
        labelled = (fact for project in projects for fact in select_facts(connection, project, *where))
        allowed.append({fact.id for fact in labelled if tags <= set(fact.tags)})
        allowed[0].update(() if where else (row.id for row in tagged(connection, projects, tags)))
    if request.topic:
        topics = Topics(connection, projects)
        allowed.append(topics.members(topics.find(request.topic)))
    return set.intersection(*allowed)


class ReadReply(Reply):
    quotes_memory = True

    id: str
    kind: str
    author: str | None = Field(None, description="Who stored it for the team.")
    detail: SerializeAsAny[Reply]

    def render(self) -> str:
        return self.detail.render() + (f"\nStored for the team by {self.author}." if self.author else "")


@operation(
    command="read",
    arguments=("id",),
    tool=Tool(
        "remora_read",
        "Open any id (a fact with history, a message in context). Or by name: topic, page, profile, summary, "
        "entity (file, issue).",
        ("id", "offset", "all_projects"),
    ),
    people="read",
)
def read(call: Call, request: ReadRequest) -> ReadReply:
    """Show whatever has this id, or the topic, page or entity with this name."""
    projects = readable_projects(call, request, request.all_projects)
    with call.app.db.read() as connection:
        topic = Topics(connection, projects).get(request.id)
        page = None if topic else page_named(connection, projects, request.id, viewer(call, request))
        named = topic or page
        try:
            kind, row = locate(connection, [page.project_id] if page else projects, named.id if named else request.id)
        except NotFound as missing:
            entity = read_entity(call, request, projects, missing)
            reply = ReadReply(id=entity.entity.id, kind="entity", detail=entity)
            shown = [each.id for each in entity.mentions]
        else:
            reply = ReadReply(id=row.id, kind=kind.name, detail=kind.show(call, connection, row, request))
            reply.author = authors_of(connection, row.project_id, [row.id]).get(row.id)
            shown = [row.id]
    note_given_to_agent(call, projects[0], request.session, shown)
    return reply
