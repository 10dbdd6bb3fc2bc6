"""Listing, adding, setting up and deleting pages."""

from dataclasses import asdict, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from remora import clock, limits
from remora.errors import Invalid
from remora.facts.perspective import viewer
from remora.facts.store_request import ON_PAGE
from remora.jobs.queue import enqueue
from remora.operation import Call, InProject, Model, Name, Reply, operation
from remora.pages import views  # noqa: F401  (registers the kinds)
from remora.pages.adding import check_name, new_page, put_on_page, screened
from remora.pages.drafts import save_draft
from remora.pages.finding import find_page
from remora.pages.jobs import DIGESTS
from remora.pages.page import (
    SETTINGS,
    Depth,
    Page,
    PageKind,
    Settings,
    Update,
    defaults_of,
    select_pages,
    settings_of,
    update_page,
)
from remora.pages.refreshing import draft_digest
from remora.pages.shapes import read_schema
from remora.pages.tables import page_defaults, pages
from remora.pages.triggers import read_trigger
from remora.pages.versions import delete_page, erase_content, republish
from remora.pages.views import view_of
from remora.projects.access import readable_projects, require_on
from remora.projects.finding import visible_projects, writable_project
from remora.projects.scopes import team_of
from remora.projects.things import credit
from remora.screening.screen import clean_tags
from remora.search.dates import zone_of
from remora.store.audit import record
from remora.store.database import put
from remora.store.ids import new_id

ON_PAGE.append(put_on_page)


SourceKind = Literal["world", "experience", "observation", "message", "commit", "document", "task"]
SettingName = Literal["size", "depth", "tags", "kinds", "trigger", "interval", "update", "response_schema"]


class PageRequest(InProject):
    page: Name = Field(description="Its name or id; or profile, card, summary, profile:PEER, summary:SESSION.")


class WithSettings(InProject):
    size: int | None = Field(None, ge=100, le=4000, description="The most tokens it holds.")
    depth: Depth | None = Field(None, description="How much evidence is read: 15, 40 or 100 pieces.")
    tags: list[Name] | None = Field(None, max_length=limits.LABELS, description="Use only facts with all these tags.")
    kinds: list[SourceKind] | None = Field(
        None, max_length=limits.LABELS, description="Use only these kinds of fact and other evidence."
    )
    trigger: Name | None = Field(None, description="manual, consolidation, or a five-field cron in UTC.")
    interval: int | None = Field(
        None, ge=0, le=525_600, description="The fewest minutes between automatic model calls."
    )
    update: Update | None = Field(None, description="Whether a model edits the page or writes it anew.")
    reset: list[SettingName] = Field([], max_length=limits.LABELS, description="Put this setting back to its default.")

    def values(self, call: Call) -> dict[str, Any]:
        given = self.model_dump(include=set(SETTINGS), exclude_none=True)
        if self.trigger:
            given["trigger"] = read_trigger(self.trigger)
        if self.tags:
            given["tags"] = clean_tags(self.tags, call.app.settings)
        return dict.fromkeys(self.reset) | given


class WithQuestion(WithSettings):
    question: str | None = Field(None, max_length=limits.PAGE_QUESTION_CHARS, description="What the page answers.")
    response_schema: str | None = Field(
        None,
        max_length=limits.PAGE_SCHEMA_CHARS,
        description="A JSON Schema, in whose shape a model gives the answer too.",
    )

    def values(self, call: Call) -> dict[str, Any]:
        given = super().values(call)
        if self.question is not None:
            given["question"] = screened("question", self.question, call.app.settings)
        if self.response_schema is not None:
            given["response_schema"] = read_schema(self.response_schema)
        return given


class Listed(Model):
    id: str
    kind: PageKind
    name: str
    question: str
    state: Literal["written", "digest", "empty", "off"]
    updated_at: datetime | None
    error: str | None = Field(description="Why its last automatic refresh failed.")
    settings: Settings = Field(description="As they apply, defaults included.")
    response_schema: dict[str, Any] | None

    def line(self) -> str:
        when = f" {self.updated_at.date()}" if self.updated_at else ""
        return f"- [{self.id} {self.state}{when}] {self.name}" + (
            f" (last refresh: {self.error})" if self.error else ""
        )


class SettingsReply(Reply):
    page: Listed | None = None
    settings: Settings

    def render(self) -> str:
        values = asdict(self.settings) | {
            "tags": ", ".join(self.settings.tags),
            "kinds": ", ".join(self.settings.kinds),
        }
        head = [self.page.line(), f"question: {self.page.question}"] if self.page else []
        return "\n".join([*head, *(f"{name}: {'any' if value == '' else value}" for name, value in values.items())])


def _listed(call: Call, request: InProject, found: list[Page]) -> list[Listed]:
    with call.app.db.read() as connection:
        return [
            Listed(
                **view.model_dump(include={"id", "kind", "name", "question", "updated_at"}),
                state="off" if not page.enabled else "digest" if view.digest else "written" if view.text else "empty",
                error=page.error,
                settings=settings_of(connection, page),
                response_schema=page.response_schema,
            )
            for page in found
            for view in [view_of(connection, page, zone_of(request.zone))]
        ]


class ListRequest(InProject):
    all: bool = Field(False, description="Also session summaries, and pages that are empty or switched off.")


class PagesReply(Reply):
    pages: list[Listed]

    def render(self) -> str:
        return "\n".join(page.line() for page in self.pages) or "No pages yet. `remora page add` makes one."


@operation(command="page list", hosts=True, people="read")
def list_pages(call: Call, request: ListRequest) -> PagesReply:
    """List the pages. `remora read NAME` opens one."""
    projects, reader = readable_projects(call, request), viewer(call, request)
    with call.app.db.read() as connection:
        found = select_pages(connection, projects, ~pages.c.hidden, *[pages.c.kind != "summary"] * (not request.all))
    found = [page for page in found if page.seen_by(reader)]
    listed = _listed(call, request, sorted(found, key=lambda page: (page.kind != "knowledge", not page.key, page.key)))
    return PagesReply(pages=[each for each in listed if request.all or each.state not in ("empty", "off")])


class AddRequest(WithQuestion):
    name: Name = Field(description="Its title, which is also its question if none is given.")


@operation(command="page add", arguments=("name", "question"), hosts=True, people="write")
def add_page(call: Call, request: AddRequest) -> SettingsReply:
    """Add a standing question. It starts as a digest of what matches."""
    name, now = screened("name", request.name, call.app.settings), clock.now()
    values: dict[str, Any] = {"question": name, "created_at": now, "consolidated_at": now} | request.values(call)
    project = writable_project(call.app, request)
    page = Page(project_id=team_of(project), id=new_id("g"), name=name, **values)
    require_on(call, "capture", project, request.session)
    with call.app.db.write() as connection:
        new_page(connection, page, call.actor)
        credit(connection, page.ref, call.person)
        enqueue(connection, DIGESTS, page.project_id)
    save_draft(call.app, draft_digest(call.app, page))
    return _settings_reply(call, request, page)


def _settings_reply(call: Call, request: InProject, page: Page) -> SettingsReply:
    with call.app.db.read() as connection:
        page = find_page(connection, [page.project_id], page.id)
    [listed] = _listed(call, request, [page])
    return SettingsReply(page=listed, settings=listed.settings)


class SetRequest(WithQuestion, PageRequest):
    name: Name | None = Field(None, description="A new title.")
    enabled: bool | None = Field(None, description="Switch it on or off.")


@operation(command="page set", arguments=("page",), people="write")
def set_page(call: Call, request: SetRequest) -> SettingsReply:
    """Show or change a page's question and settings. What is left out stays."""
    projects = visible_projects(call.app, request)
    values = request.values(call) | request.model_dump(include={"enabled"}, exclude_none=True)
    if request.name:
        values["name"] = screened("name", request.name, call.app.settings)
    with call.app.db.write() as connection:
        page = find_page(connection, projects, request.page)
        if page.kind == "summary" and values.keys() - {"enabled"}:
            raise Invalid("A session's summary has no settings. It can be edited, cleared or deleted.")
        if request.name:
            check_name(connection, replace(page, name=values["name"]))
        if values:
            republish(connection, update_page(connection, page, **values, consolidated_at=clock.now()))
            record(connection, page.project_id, call.actor, "set page", page.id)
            enqueue(connection, DIGESTS, page.project_id)
    return _settings_reply(call, request, page)


@operation(command="page defaults", people="write")
def page_defaults_(call: Call, request: WithSettings) -> SettingsReply:
    """Show or change the settings of every knowledge page here that has none of its own."""
    if "response_schema" in request.reset:
        raise Invalid("Only a single page has a response schema.")
    project, values = team_of(writable_project(call.app, request)), request.values(call)
    with call.app.db.write() as connection:
        if values:
            put(connection, page_defaults, project_id=project, id="page defaults", **values)
            record(connection, project, call.actor, "set page defaults", "page defaults")
            enqueue(connection, DIGESTS, project)
        return SettingsReply(settings=defaults_of(connection, project))


class DeletedReply(Reply):
    id: str
    name: str
    switched_off: bool = Field(description="It is one of Remora's own, and will not be made again.")

    def render(self) -> str:
        back = f" It stays off until `remora page set {self.id} --enabled`." * self.switched_off
        return f"Deleted {self.name} and its history.{back}"


@operation(command="page delete", arguments=("page",), people="write")
def delete_page_(call: Call, request: PageRequest) -> DeletedReply:
    """Delete a page with its history. Its evidence stays."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        page = find_page(connection, projects, request.page)
        if page.key:
            erase_content(connection, update_page(connection, page, enabled=False))
        else:
            delete_page(connection, page)
        record(connection, page.project_id, call.actor, "delete page", page.id)
    return DeletedReply(id=page.id, name=page.name, switched_off=bool(page.key))
