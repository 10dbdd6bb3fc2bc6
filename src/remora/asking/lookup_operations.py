"""Search for a program that lays out the results itself: finer filters than a model needs, and nothing shortened."""

from typing import Literal

from pydantic import Field
from sqlalchemy import Connection, and_, bindparam, select

from remora import limits
from remora.archive.listing_operations import said_by
from remora.archive.showings import note_given_to_agent
from remora.archive.tables import messages
from remora.asking.shelf import Shelf
from remora.documents.tables import documents
from remora.facts.fact import FactKind
from remora.facts.jobs import note_used
from remora.facts.perspective import viewer
from remora.facts.selection import facts_where
from remora.facts.tables import facts
from remora.facts.views import FactView
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.pages.tables import page_lines, pages
from remora.projects.access import readable_projects
from remora.recall.hits import Found, Hit
from remora.recall.prompts import searchable
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_moment
from remora.search.passages import texts_of
from remora.search.tags import TagMatch
from remora.store.prepared import Prepared

_DOCUMENTS = Prepared(
    select(*documents.c["id", "title", "tags"]).where(
        documents.c.project_id.in_(bindparam("projects", expanding=True)),
        documents.c.id.in_(bindparam("ids", expanding=True)),
    )
)


class LookUpRequest(InProject):
    query: str = Field(max_length=limits.MESSAGE_CHARS, description="A question or keywords.")
    limit: int = Field(10, ge=1, le=limits.HITS, description="The most results.")
    now: Name | None = Field(None, description="The time that words like 'last week' count from.")
    kinds: list[Name] = Field(
        [], max_length=limits.LABELS, description="Only these kinds, such as fact, message or document."
    )
    tags: list[Name] = Field([], max_length=limits.LABELS, description="Only what has these tags.")
    tag_match: TagMatch = Field("all", description="How the tags must match.")
    said_in: Name | None = Field(None, description="Only from this conversation.")
    speaker: Name | None = Field(None, description="Only this speaker's messages.")
    observers: list[Name] = Field([], max_length=limits.LABELS, description="Of facts, only those in these views.")
    about: str | None = Field(None, max_length=limits.NAME_CHARS, description="Of facts, only those about this peer.")
    fact_kinds: list[FactKind] = Field([], max_length=limits.LABELS, description="Of facts, only these kinds.")
    messages: Literal["passage", "whole"] = Field("passage", description="How much of a message to give.")


class Holder(Model):
    id: str
    title: str
    tags: list[str] = Field([])


class Result(Model):
    hit: Hit
    fact: FactView | None = None
    holder: Holder | None = Field(None, description="The document or page that the hit is a passage of.")


class LookUpReply(Reply):
    quotes_memory = True

    results: list[Result]

    def render(self) -> str:
        return "\n".join(each.hit.line() for each in self.results) or "Nothing found."


@operation(hosts=True, people="read")
def look_up(call: Call, request: LookUpRequest) -> LookUpReply:
    """Search what holds now, narrowed by tags, conversation, speaker or view, with each result's particulars."""
    app, projects, now = call.app, readable_projects(call, request), now_for(request)
    now = read_moment("now", request.now, now) if request.now else now
    shelf = Shelf(app, projects, now, viewer(call, request), request.session)
    shelf.keep_to_tags(request.tags, request.tag_match)
    only_facts = request.kinds == ["fact"]
    where = facts_where(request.observers, request.about, request.said_in if only_facts else None, request.fact_kinds)
    if where and only_facts:
        shelf.only(facts, *where)
    elif where:
        shelf.without(facts, ~and_(*where))
    if request.speaker:
        shelf.only(messages, said_by(request.speaker))
    query, source = searchable(request.query, app.settings), None if only_facts else request.said_in
    found = shelf.current(query, request.limit, frozenset(request.kinds) or None, source)
    with app.db.read() as connection:
        holders = _holders(connection, projects, found)
        said = {each.hit.id: each.hit for each in found if each.hit.kind == "message" and request.messages == "whole"}
        for scope in {hit.project for hit in said.values()}:
            for id_, text in texts_of(connection, scope, said).items():
                said[id_].text = text
    note_used(app, [each.fact for each in found if each.fact])
    note_given_to_agent(call, projects[0], request.session, [each.hit.id for each in found])
    zone = zone_of(request.zone)
    return LookUpReply(
        results=[
            Result(hit=each.hit, fact=each.fact and FactView.of(each.fact, zone), holder=holders.get(each.hit.id))
            for each in found
        ]
    )


def _holders(connection: Connection, projects: list[str], found: list[Found]) -> dict[str, Holder]:
    holders: dict[str, Holder] = {}
    if ids := [each.hit.id for each in found if each.hit.kind == "document"]:
        rows = _DOCUMENTS.rows(connection, projects=projects, ids=ids)
        holders |= {row.id: Holder(**row._asdict()) for row in rows}
    if ids := [each.hit.id for each in found if each.hit.kind == "page"]:
        lines = select(page_lines.c.id, page_lines.c.page).where(page_lines.c.project_id.in_(projects))
        page_of = {id_: id_ for id_ in ids} | dict(iter(connection.execute(lines.where(page_lines.c.id.in_(ids)))))
        named = select(pages.c.id, pages.c.name).where(pages.c.project_id.in_(projects))
        names = dict(iter(connection.execute(named.where(pages.c.id.in_(page_of.values())))))
        holders |= {id_: Holder(id=page, title=names[page]) for id_, page in page_of.items() if page in names}
    return holders
