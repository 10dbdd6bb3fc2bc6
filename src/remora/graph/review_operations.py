from datetime import datetime
from typing import Literal

from pydantic import Field, field_validator

from remora import clock, limits
from remora.errors import Invalid, NotFound
from remora.graph.finding import NoSuchEntity, find, graphs
from remora.graph.indexing import catch_up
from remora.graph.schedule import RATINGS, Item, due_items, rate
from remora.operation import Call, InProject, Name, Reply, operation
from remora.projects.access import readable_projects
from remora.projects.scopes import is_team
from remora.projects.things import Ref, locate
from remora.search.dates import zone_of

DUE_ITEMS = 12


class DueRequest(InProject):
    limit: int = Field(DUE_ITEMS, ge=1, le=limits.HITS, description="The most items.")


class DueReply(Reply):
    items: list[Item]

    def render(self) -> str:
        if not self.items:
            return "Nothing is due."
        how = f"Rate one with `remora review rate ID {'|'.join(RATINGS)}`, or go through them with `remora quiz`."
        return "\n".join([*(each.line() for each in self.items), how])


@operation(command="review due", people="read")
def review_due(call: Call, request: DueRequest) -> DueReply:
    """List the facts and entities that are due for a refresher."""
    return DueReply(items=due_now(call, request, request.limit))


def due_now(call: Call, request: InProject, limit: int = DUE_ITEMS) -> list[Item]:
    projects = readable_projects(call, request)
    catch_up(call.app, projects)
    with call.app.db.read() as connection:
        (graph,) = graphs(call, connection, request, projects, clock.now())
        return due_items(graph, limit, zone_of(request.zone))


class RateRequest(InProject):
    id: Name = Field(description="A fact's id, or an entity's name or id.")
    rating: Literal["forgot", "hard", "good", "easy", "1", "2", "3", "4"] = Field(
        "good", description="How well you knew it: 1 forgot, 2 hard, 3 good (the default), 4 easy."
    )

    @field_validator("rating", mode="before")
    @classmethod
    def _as_text(cls, rating: object) -> str:
        return str(rating)


class RateReply(Reply):
    id: str
    rating: str
    due: datetime

    def render(self) -> str:
        return f"Rated {self.rating}. Due again on {self.due.date()}."


@operation(command="review rate", arguments=("id", "rating"), people="read")
def review_rate(call: Call, request: RateRequest) -> RateReply:
    """Say how well you knew a fact or entity, which sets when it is next due."""
    projects = readable_projects(call, request)
    rating = int(request.rating) if request.rating.isdecimal() else RATINGS.index(request.rating) + 1
    catch_up(call.app, projects)
    with call.app.db.write() as connection:
        try:
            kind, row = locate(connection, projects, request.id)
            if kind.name != "fact":
                raise Invalid(f"{row.id} is a {kind.name}; only facts and entities are rated.")
            # When it is next due is the person's own affair.
            thing = Ref(projects[0] if is_team(row.project_id) else row.project_id, row.id)
        except NotFound as missing:
            try:
                graph, node = find(graphs(call, connection, request, projects, None), request.id)
            except NoSuchEntity as error:
                raise NotFound(f"{missing}{error.hint}") from None
            thing = Ref(graph.projects[0], node.id)
        due = rate(connection, thing, rating, call.actor)
    return RateReply(id=thing.id, rating=RATINGS[rating - 1], due=clock.to_datetime(due, zone_of(request.zone)))
