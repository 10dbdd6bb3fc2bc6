"""From a request to a graph, and from a name to an entity."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice

from sqlalchemy import Connection

from remora.errors import NotFound
from remora.facts.perspective import viewer
from remora.graph.graph import Graph, Node
from remora.graph.names import entity_id, folded
from remora.operation import Call, FromHost
from remora.projects.scopes import seen_from

_SUGGESTED = 5
_COMPARED = 5000


class NoSuchEntity(NotFound):
    def __init__(self, name: str, near: Sequence[str]) -> None:
        self.hint = f" Entities with a near name: {', '.join(near)}." if near else ""
        super().__init__(f"No entity here is called {name!r}.{self.hint}")


def graphs(
    call: Call, connection: Connection, request: FromHost, projects: Sequence[str], time: int | None
) -> list[Graph]:
    """One for each project, with what is user-wide. The same name in two projects is two things."""
    behind = {scope for project in projects for scope in seen_from(project)[1:]}
    scopes = [seen_from(project) for project in projects if project not in behind]
    return [Graph(connection, each, time, viewer(call, request), request.session) for each in scopes]


def find(among: Sequence[Graph], name: str) -> tuple[Graph, Node]:
    """By id, name or alias, or by the end of a path if only one ends so."""
    id_ = entity_id(name)
    for graph in among:
        if node := graph.node(name):
            return graph, node
        if (node := graph.node(id_)) and id_ in node.names:
            return graph, node
    near = []
    for graph in among:
        wanted = folded(name)
        files = {root for known, root in graph.names(f"/{wanted}") if known.endswith(f"/{wanted}")}
        if len(files) == 1 and (node := graph.node(*files)):
            return graph, node
        holding = dict(islice(graph.names(wanted), _SUGGESTED)) if len(wanted.encode()) > 2 else {}
        roots = dict(islice(graph.names(), _COMPARED))
        close = get_close_matches(wanted, roots, _SUGGESTED, 0.75)
        candidates = [*sorted(graph.alias_owners(id_)), *holding.values(), *(roots[known] for known in close)]
        near += [node.name for root in candidates if (node := graph.node(root))]
    raise NoSuchEntity(name, list(dict.fromkeys(near))[:_SUGGESTED])
