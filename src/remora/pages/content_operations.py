"""Refreshing, editing and looking back at what a page says."""

import re
from collections.abc import Sequence
from datetime import datetime
from difflib import unified_diff
from pathlib import Path

from pydantic import Field
from sqlalchemy import Connection, select

from remora import clock, limits
from remora.archive.sessions import session_row
from remora.errors import Conflict, Invalid, TooLarge
from remora.files import text_of
from remora.llm import NoModel, chosen
from remora.operation import Call, LocalPath, Model, Name, Reply, operation
from remora.pages.drafts import Draft, save_draft
from remora.pages.editing import edited
from remora.pages.finding import find_page
from remora.pages.lines import Line, markdown, read_lines
from remora.pages.operations import PageRequest
from remora.pages.page import Page, update_page
from remora.pages.refreshing import draft_by_model, draft_digest, is_written
from remora.pages.summaries import draft_summary, next_turns
from remora.pages.tables import page_versions
from remora.pages.versions import VERSIONS_KEPT, Author, save_version
from remora.pages.views import PageView, view_of
from remora.projects.finding import visible_projects
from remora.screening.screen import clean
from remora.search.dates import zone_of
from remora.store.audit import record

_STAMP = re.compile(r"\A\ufeff?\s*<!-- remora (v-\w+) -->[ \t\r]*\n?")


class ChangeReply(Reply):
    page: PageView
    diff: str = Field(description="Empty if nothing differs.")
    saved: bool

    def render(self) -> str:
        if not self.diff:
            return f"{self.page.name}: nothing new."
        return f"{self.page.name}: {'saved' if self.saved else 'a preview, not saved'}.\n{self.diff}"


def _text(lines: Sequence[Line]) -> str:
    return markdown(line for line in lines if line.shown)


def _diff(old: str, new: str) -> str:
    return "\n".join(list(unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=1))[2:])


def _change(connection: Connection, request: PageRequest, page: Page, old: Sequence[Line]) -> ChangeReply:
    new = read_lines(connection, page)
    view = view_of(connection, page, zone_of(request.zone), new)
    return ChangeReply(page=view, diff=_diff(_text(old), _text(new)), saved=True)


def _enabled(connection: Connection, projects: list[str], request: PageRequest) -> Page:
    page = find_page(connection, projects, request.page)
    if not page.enabled:
        raise Invalid(f"{page.name} is switched off. `remora page set {page.id} --enabled` brings it back.")
    return page


class RefreshRequest(PageRequest):
    full: bool = Field(False, description="Have the model write it anew, even if nothing is new.")


def _draft(call: Call, request: RefreshRequest) -> Draft:
    app, projects = call.app, visible_projects(call.app, request)
    with app.db.read() as connection:
        page = _enabled(connection, projects, request)
        old, session = read_lines(connection, page), session_row(connection, page.project_id, page.key)
    if page.kind == "summary" and session:
        if not chosen(app):
            raise NoModel("Only a language model writes summaries. `remora model use` picks one.")
        return draft_summary(app, page, *next_turns(app, session, page.covered))
    if chosen(app) and (draft := draft_by_model(app, page, whole=request.full)):
        return draft
    return Draft(page, old, old, "model") if chosen(app) and is_written(old) else draft_digest(app, page)


@operation(command="page preview", arguments=("page",), people="write")
def preview_page(call: Call, request: RefreshRequest) -> ChangeReply:
    """Show what a refresh would change, and save nothing. With a model this costs as much as a refresh."""
    draft = _draft(call, request)
    with call.app.db.read() as connection:
        view = view_of(connection, draft.page, zone_of(request.zone), draft.lines)
    return ChangeReply(page=view, diff=_diff(_text(draft.old), _text(draft.lines)), saved=False)


@operation(command="page refresh", arguments=("page",), people="write")
def refresh_page(call: Call, request: RefreshRequest) -> ChangeReply:
    """Bring a page up to date now."""
    draft = _draft(call, request)
    if draft.values:
        draft.values.update(error=None, called_at=clock.now())
    # A digest that was made meanwhile is as good as this one.
    if not (page := save_draft(call.app, draft) or (draft.author == "digest" and _redone(call, request))):
        raise Conflict("The page or its evidence changed meanwhile, so nothing was saved. Try again.")
    with call.app.db.write() as connection:
        record(connection, page.project_id, call.actor, "refresh page", page.id)
        return _change(connection, request, page, draft.old)


def _redone(call: Call, request: RefreshRequest) -> Page | None:
    return save_draft(call.app, _draft(call, request))


@operation(command="page clear", arguments=("page",), people="write")
def clear_page(call: Call, request: PageRequest) -> ChangeReply:
    """Empty a page, your own edits included, so that the next refresh starts afresh. Its history stays."""
    projects = visible_projects(call.app, request)
    with call.app.db.write() as connection:
        page = _enabled(connection, projects, request)
        old = read_lines(connection, page)
        page = update_page(connection, page, asked="", seen="", covered=0, error=None)
        return _change(connection, request, save_version(connection, page, [], "person", call.actor), old)


class SourceRequest(PageRequest):
    version: Name | None = Field(None, description="An id from `remora page history`.")


class SourceReply(Reply):
    version: str | None
    text: str = Field(description="Its first line names the version, which an edit of it is then compared with.")

    def render(self) -> str:
        return self.text


@operation(command="page source", arguments=("page",), people="read")
def page_source(call: Call, request: SourceRequest) -> SourceReply:
    """Print a page's Markdown, to be changed and given to `remora page edit`."""
    projects = visible_projects(call.app, request)
    with call.app.db.read() as connection:
        page = _enabled(connection, projects, request)
        if request.version and request.version not in [each.id for each in _versions(connection, page)]:
            raise Invalid(f"{page.name} has no version {request.version}. `remora page history` lists them.")
        text = _text(read_lines(connection, page, request.version))
    stamp = f"<!-- remora {page.version} -->\n" if page.version else ""
    return SourceReply(version=page.version, text=stamp + text)


class EditRequest(PageRequest):
    file: LocalPath | None = Field(None, description="A UTF-8 file with the whole page, from `remora page source`.")
    text: str | None = Field(None, max_length=limits.PAGE_CHARS, description="The whole page, in place of a file.")
    add: str | None = Field(
        None, max_length=limits.PAGE_CHARS, description="Only put these words of your own at the top."
    )


@operation(command="page edit", arguments=("page",), people="write")
def edit_page(call: Call, request: EditRequest) -> ChangeReply:
    """Change what a page says. No refresh undoes what you add, move or remove."""
    if [request.file, request.text, request.add].count(None) != 2:
        raise Invalid("Give one of file, text and add.")
    projects = visible_projects(call.app, request)
    given = read_page_file(Path(request.file)) if request.file else request.text or request.add or ""
    text = clean(given, call.app.settings)
    if not _STAMP.sub("", text).strip():
        raise Invalid("The text is empty, or all of it is private. `remora page clear` empties a page.")
    with call.app.db.write() as connection:
        page = _enabled(connection, projects, request)
        old = base = read_lines(connection, page)
        if request.add:
            lines = [*edited(page, [], text), *old]
        else:
            if (stamp := _STAMP.match(text)) and stamp[1] != page.version:
                base = _edited_from(connection, page, stamp[1])
            lines = edited(page, base, _STAMP.sub("", text), _known(connection, page))
        return _change(connection, request, save_version(connection, page, lines, "person", call.actor), old)


def read_page_file(file: Path) -> str:
    try:
        if file.exists() and not file.is_file():
            raise Invalid(f"{file} is not a file.")
        if file.stat().st_size > 4 * limits.PAGE_CHARS or len(text := text_of(file.read_bytes())) > limits.PAGE_CHARS:
            raise TooLarge(f"A page has at most {limits.PAGE_CHARS:,} characters.")
    except UnicodeError:
        raise Invalid(f"{file} is not UTF-8. Save it as UTF-8 and try again.") from None
    except OSError as error:
        raise Invalid(f"{file} cannot be read: {error.strerror}.") from None
    return text


def _known(connection: Connection, page: Page) -> list[Line]:
    """A line that is taken back from an earlier version still follows its evidence."""
    return [line for version in _versions(connection, page)[::-1] for line in read_lines(connection, page, version.id)]


def _edited_from(connection: Connection, page: Page, version: str) -> list[Line]:
    """Refreshes since then can be made again, but another edit would be lost."""
    versions = _versions(connection, page)
    ids = [each.id for each in versions]
    if version not in ids or any(each.author in ("person", "agent") for each in versions[: ids.index(version)]):
        raise Conflict(f"{page.name} has changed since this text was taken. Start again from `remora page source`.")
    return read_lines(connection, page, version)


class Version(Model):
    id: str
    time: datetime
    author: Author
    diff: str = ""


def _versions(connection: Connection, page: Page) -> list[Version]:
    """Newest first."""
    query = select(page_versions).filter_by(project_id=page.project_id, ref=page.id)
    rows = connection.execute(query.order_by(page_versions.c.number.desc(), page_versions.c.time.desc()))
    return [Version(id=row.id, time=clock.to_datetime(row.time), author=row.author) for row in rows]


class HistoryRequest(PageRequest):
    limit: int = Field(5, ge=1, le=VERSIONS_KEPT, description="How many versions.")


class HistoryReply(Reply):
    versions: list[Version]

    def render(self) -> str:
        parts = (
            f"{each.id} {each.time:%Y-%m-%d %H:%M} by {each.author}\n{each.diff}".strip() for each in self.versions
        )
        return "\n\n".join(parts) or "It has no history yet."


@operation(command="page history", arguments=("page",), people="read")
def page_history(call: Call, request: HistoryRequest) -> HistoryReply:
    """Show what each version changed, newest first."""
    projects = visible_projects(call.app, request)
    with call.app.db.read() as connection:
        page = find_page(connection, projects, request.page)
        versions = _versions(connection, page)[: request.limit + 1]
        laid_out = (read_lines(connection, page, version.id) for version in versions)
        texts = [markdown(line for line in lines if not line.hidden and line.hand != "struck") for lines in laid_out]
    for version, new, old in zip(versions, texts, [*texts[1:], ""], strict=False):
        version.diff, version.time = _diff(old, new), version.time.astimezone(zone_of(request.zone))
    return HistoryReply(versions=versions[: request.limit])
