from pydantic import Field

from remora.facts.perspective import viewer
from remora.operation import Call, Reply, operation
from remora.pages.finding import PEER_PAGES, layers_of, page_named
from remora.pages.operations import PageRequest
from remora.pages.views import PageView, view_of
from remora.projects.access import readable_projects
from remora.search.dates import zone_of


class LayersReply(Reply):
    layers: list[PageView] = Field(description="The page; for a peer, one for each scope and view that is readable.")


@operation(hosts=True, people="read")
def page_layers(call: Call, request: PageRequest) -> LayersReply:
    """Give a page if it says something. Unlike `read`, this looks for nothing else when there is none."""
    projects, reader, zone = readable_projects(call, request), viewer(call, request), zone_of(request.zone)
    with call.app.db.read() as connection:
        page = page_named(connection, projects, request.page, reader)
        found = [page] if page and page.seen_by(reader) else []
        if page and page.kind in PEER_PAGES:
            found = layers_of(connection, projects, page.kind, page.key, reader)
        views = [view_of(connection, each, zone) for each in found]
    return LayersReply(layers=[view for view in views if view.text])
