"""One request to the panel: whose eyes it is for, and the only way from a template to the memory."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from jinja2 import TemplateNotFound, Undefined

from remora import __version__, clock
from remora.app import App
from remora.errors import Invalid, NotFound, RemoraError
from remora.interfaces.chinese import in_chinese
from remora.interfaces.http.running import operation_named, watched
from remora.interfaces.panel.team import Team
from remora.interfaces.panel.templating import environment, translator
from remora.operation import Call, InProject, Level, Reply
from remora.projects.scopes import USER_WIDE
from remora.remote.away import Away
from remora.search.dates import zone_of

# Every link hands these on. `chat` is the host's conversation, and `embed` says that a host frames the panel.
_CARRIED = ("project", "lang", "theme", "zone", "chat", "embed")
_NAME = re.compile("[a-z_]+")


class Visit:
    def __init__(self, app: App, query: Mapping[str, str], accept_language: str) -> None:
        self._call = Call(app)
        self.view = "overview"
        self.query = {name: value for name, value in query.items() if value}
        self.carried = {name: self.query[name] for name in _CARRIED if name in self.query}
        self.language = "zh" if self.query.get("lang", accept_language).lower().startswith("zh") else "en"
        self.say = translator(self.language)
        self.on_postgresql = app.db.shared
        self.team: Team | None = None
        self.away: Away | None = None
        # A damaged login is reported by the first operation.
        with suppress(Invalid):
            if login := app.login:
                self.team = Team(login.url, login.person, self.ask, lambda: self.carried.get("project", USER_WIDE))
        try:
            self.zone = zone_of(self.carried.get("zone"))
        except Invalid:
            self.carried.pop("zone", None)
            self.zone = zone_of(None)

    def run(self, name: str, fields: Mapping[str, Any]) -> Reply:
        """As the owner, through the lock, the screening and the audit. One about a project gets the chosen one."""
        operation = operation_named(name)
        if issubclass(operation.request, InProject):
            chosen = {"workspace": str(self._call.app.home.root), "project": self.carried.get("project", USER_WIDE)}
            fields = {**chosen, "zone": self.carried.get("zone"), **fields}
        with watched(operation, self._call):
            return operation.run(self._call, fields)

    def ask(self, name: str, /, **fields: Any) -> Reply:
        reply = self.run(name, _given(fields))
        if self.team:
            self.team.note(reply)
        return reply

    def may(self, operation: str) -> bool:
        """Whether the person's level in the project is enough for it."""
        return self.team is None or self.team.may(operation)

    def may_change(self, id_: str, level: Level) -> bool:
        """For what needs this level only if the thing is the team's."""
        team = self.team
        return team is None or team.has(level) or not ((holder := team.holder(id_)) and holder.team)

    def tell(self, message: object) -> str:
        """An error or a finding, in the visitor's language."""
        return in_chinese(str(message)) if self.language == "zh" else str(message)

    def attempt(self, name: str, /, **fields: Any) -> tuple[Reply | None, RemoraError | None]:
        """For a view that shows a refusal beside the form that caused it."""
        try:
            return self.ask(name, **fields), None
        except RemoraError as error:
            if error.code in ("locked", "bad_settings"):
                raise
            return None, error

    def link(self, view: str, /, **parameters: Any) -> str:
        return f"{view}?{urlencode(_given(self.carried | parameters))}"

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone)

    @property
    def now(self) -> datetime:
        return clock.to_datetime(clock.now(), self.zone)

    @cached_property
    def projects(self) -> list[Any]:
        """Also settles on one: that of the link while it exists, or else the one used last."""
        try:
            listed: list[Any] = dict(self.ask("list_projects"))["projects"]
        except Away as away:
            self.away = away
            return []  # The settings and the diagnostics are still this machine's to show.
        known = [*(each.id for each in listed), USER_WIDE]
        if self.carried.get("project") not in known:
            self.carried["project"] = known[0]
        return listed

    def show(self, folder: str, name: str) -> tuple[int, str]:
        """The status and the HTML of a view or a part. The lock and invalid settings each have a page of their own."""
        projects = []
        self.view = name if _NAME.fullmatch(name) else self.view
        try:
            projects = self.projects if folder == "views" else []
            return 200, self.render(folder, name, projects=projects)
        except RemoraError as error:
            page = {"locked": "locked", "bad_settings": "repair"}.get(error.code, "refused")
            if folder == "parts":
                return error.status, self.render("results", "refused", error=error)
            if page == "repair" and self._call.locked:
                page = "locked"
            return error.status, self.render("stops", page, projects=projects, error=error)

    def render(self, folder: str, name: str, **values: Any) -> str:
        try:
            template = environment().get_template(f"{folder}/{name if _NAME.fullmatch(name) else ''}.html")
        except TemplateNotFound:
            raise NotFound("There is no such page.") from None
        helpers = {"ask": self.ask, "attempt": self.attempt, "link": self.link, "_": self.say, "version": __version__}
        place = {"q": self.query, "view": name, "project": self.carried.get("project", USER_WIDE)}
        return template.render(**helpers, **values, **place, visit=self, team=self.team)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not isinstance(value, Undefined) and value is not None}
