from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from remora import clock, limits
from remora.errors import Invalid, NotFound
from remora.graph import editing
from remora.graph.finding import NoSuchEntity, find, graphs
from remora.graph.graph import Graph
from remora.graph.indexing import catch_up
from remora.graph.names import entity_id, folded, is_name
from remora.graph.tables import entity_mentions
from remora.graph.views import DEEPEST, STILL_READING, EntityReply, EntityView, entity_reply
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.access import readable_projects
from remora.projects.things import ReadRequest, Ref, locate
from remora.screening.blocks import one_line
from remora.screening.screen import clean
from remora.search.dates import zone_of
from remora.search.moments import now_for, read_millis


class EntityRequest(InProject):
    name: Name = Field(description="A name, an alias or an id.")
    depth: int = Field(1, ge=1, le=DEEPEST, description="How many links to follow, up to 3.")
    at: Name | None = Field(None, description="As it was then: a date, or 'last week'.")


@operation(command="entity show", arguments=("name",), hosts=True, people="read")
def entity(call: Call, request: EntityRequest) -> EntityReply:
    """Show a file, identifier, issue or other named thing, with its links."""
    at = read_millis("at", request.at, now_for(request))
    return _look_up(call, request, readable_projects(call, request), request.name, request.depth, at)


def read_entity(call: Call, request: ReadRequest, projects: Sequence[str], missing: NotFound) -> EntityReply:
    """For `read`, once nothing else has that id. Its offset goes outwards."""
    depth = min(request.offset + 1, DEEPEST)
    try:
        reply = _look_up(call, request, projects, request.id, depth)
    except NoSuchEntity as error:
        raise NotFound(f"{missing}{error.hint}") from None
    reply.next_offset = depth if depth < DEEPEST and any(link.depth == depth for link in reply.links) else None
    return reply


def _look_up(
    call: Call, request: InProject, projects: Sequence[str], name: str, depth: int = 1, at: int | None = None
) -> EntityReply:
    complete = catch_up(call.app, projects)
    with call.app.db.read() as connection:
        try:
            graph, node = find(graphs(call, connection, request, projects, clock.now() if at is None else at), name)
        except NoSuchEntity as error:
            if complete:
                raise
            raise NotFound(f"{error} {STILL_READING}") from None
        reply = entity_reply(graph, node, depth, zone_of(request.zone))
    reply.complete = complete
    return reply


class EntitiesRequest(InProject):
    busiest: bool = Field(False, description="Faster: only the busiest, and forgotten mentions may count.")
    query: Name | None = Field(None, description="A part of the name.")
    limit: int = Field(30, ge=1, le=limits.HITS, description="The most entities.")


class Counted(EntityView):
    mentions: int


class EntitiesReply(Reply):
    entities: list[Counted]
    total: int
    complete: bool = Field(description="False while a large import is still being read.")

    def render(self) -> str:
        lines = [f"{each.mentions:5} {each.line()}" for each in self.entities] or ["No entities."]
        lines += [f"{self.total - len(self.entities)} more."] if self.total > len(self.entities) else []
        return "\n".join(lines + ([] if self.complete else [STILL_READING]))


@operation(command="entity list", arguments=("query",), people="read")
def entities(call: Call, request: EntitiesRequest) -> EntitiesReply:
    """List named things, the most mentioned first."""
    projects = readable_projects(call, request)
    complete, part = catch_up(call.app, projects), folded(request.query or "")
    with call.app.db.read() as connection:
        (graph,) = graphs(call, connection, request, projects, clock.now())
        if request.busiest:
            counts = _busiest(graph, part, request.limit)
            matching = set(counts)
        else:
            counts, names = graph.roster()
            matching = {root for name, root in names if part in folded(name)}
        chosen = [id_ for id_, _ in counts.most_common() if id_ in matching]
        nodes = filter(None, map(graph.node, chosen[: request.limit]))
        listed = [Counted(**dict(EntityView.of(node)), mentions=counts[node.id]) for node in nodes]
    return EntitiesReply(entities=listed, total=len(chosen), complete=complete)


def _busiest(graph: Graph, part: str, most: int) -> Counter[str]:
    roots = (root for _, root in graph.names(part)) if part else map(graph.identity.root, graph.busiest(most=most))
    members: dict[str, Sequence[str]] = {}
    for root in filter(graph.node, roots):
        members[root] = graph.identity.members(root)
        if part and len(members) == most:
            break
    places = graph.busiest(entity_mentions.c.entity.in_([id_ for each in members.values() for id_ in each]))
    return Counter({root: sum(places[id_] for id_ in each) for root, each in members.items()})


class MergeEntitiesRequest(InProject):
    name: Name = Field(description="The entity that becomes an alias.")
    into: Name = Field(description="The entity that stays.")


@operation(command="entity merge", arguments=("name", "into"), people="read")
def merge_entities(call: Call, request: MergeEntitiesRequest) -> EntityReply:
    """Say that two names are one thing. `entity split` undoes it."""
    projects = readable_projects(call, request)
    catch_up(call.app, projects)
    with call.app.db.write() as connection:
        among = graphs(call, connection, request, projects, None)
        (graph, node), (_, into) = find(among, request.name), find(among, request.into)
        editing.merge(graph, node, into, call.actor)
    return _look_up(call, request, projects, into.id)


class SplitEntityRequest(InProject):
    name: Name = Field(description="The alias that is a thing of its own; or, with `evidence`, the entity.")
    evidence: list[Name] = Field([], max_length=limits.HITS, description="A fact or message that meant another thing.")
    to: Name | None = Field(None, description="That other thing's name.")


class SplitEntityReply(Reply):
    entities: list[EntityView]

    def render(self) -> str:
        return "\n".join(["Split. Now there is:", *(f"- {each.line()}" for each in self.entities)])


@operation(command="entity split", arguments=("name",), people="write")
def split_entity(call: Call, request: SplitEntityRequest) -> SplitEntityReply:
    """Part an alias from its entity, or move some of the evidence to another name."""
    if bool(request.evidence) != bool(request.to):
        raise Invalid("`evidence` and `to` go together.")
    other = one_line(clean(request.to, call.app.settings)) if request.to else request.name
    if request.to and not is_name(other):
        raise Invalid(f"to: a name has a letter or digit, and at most {limits.ENTITY_NAME_CHARS} characters.")
    projects = readable_projects(call, request)
    catch_up(call.app, projects)
    with call.app.db.write() as connection:
        graph, node = find(graphs(call, connection, request, projects, None), request.name)
        if request.evidence:
            rows = (locate(connection, projects, id_)[1] for id_ in request.evidence)
            evidence = sorted({Ref(row.project_id, row.id) for row in rows})
            editing.split_evidence(graph, node, evidence, other, call.actor)
        else:
            editing.split_name(graph, node, other, call.actor)
    catch_up(call.app, projects)
    with call.app.db.read() as connection:
        (graph,) = graphs(call, connection, request, projects, clock.now())
        parts = filter(None, map(graph.node, (node.id, entity_id(other))))
        return SplitEntityReply(entities=list(map(EntityView.of, parts)))
