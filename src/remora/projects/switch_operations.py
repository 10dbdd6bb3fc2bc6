from typing import Literal

from pydantic import Field
from sqlalchemy import Connection

from remora import clock
from remora.errors import Forbidden, Invalid
from remora.operation import Call, InProject, Reply, operation
from remora.projects.finding import writable_project
from remora.projects.outside import OutsideFlips
from remora.projects.scopes import USER_WIDE
from remora.projects.switches import Switches, flip
from remora.settings import save_settings
from remora.store.audit import record


class SwitchRequest(InProject):
    level: Literal["session", "project", "global"] = Field("project", description="What the switch covers.")
    capture: bool | None = Field(None, description="Keep what is said.")
    recall: bool | None = Field(None, description="Show memory to the model.")


class SwitchReply(Reply):
    level: str
    capture: bool
    recall: bool
    off_everywhere: list[str]

    def render(self) -> str:
        where = {"session": "this conversation", "project": "this project", "global": "all projects"}[self.level]
        text = f"Memory in {where}: capture {'on' if self.capture else 'off'}, recall {'on' if self.recall else 'off'}."
        if self.level != "global":
            for feature in self.off_everywhere:
                text += f" The settings turn {feature} off everywhere (`remora switch --level global --{feature}`)."
        return text


@operation(command="switch", hosts=True, people="read")
def switch(call: Call, request: SwitchRequest) -> SwitchReply:
    """Show or switch capture and recall for a conversation, a project or everything."""
    app = call.app
    changes = request.model_dump(include={"capture", "recall"}, exclude_none=True)
    if request.level == "session" and request.session is None:
        raise Invalid("Name the session to switch.")
    if request.level == "global" and changes:
        if call.person:
            raise Forbidden("Only the server's owner can switch memory for everyone.")
        if call.by_agent:
            raise Invalid("Only a person can switch memory everywhere: `remora switch --level global`.")
        save_settings(app.home, **changes)
        with app.db.write() as connection:
            _record(call, connection, USER_WIDE, None, changes)
    app.part(OutsideFlips).take_in()
    settings = app.settings
    capture, recall = settings.capture, settings.recall
    if request.level != "global":
        project = writable_project(app, request)
        session = request.session if request.level == "session" else None
        with app.db.write() as connection:
            for feature, enabled in changes.items():
                flip(connection, project, session or "", feature, enabled, clock.now())
            _record(call, connection, project, session, changes)
            switches = Switches(connection, settings, project, session)
        capture, recall = switches.on("capture"), switches.on("recall")
    off = [feature for feature in ("capture", "recall") if not getattr(settings, feature)]
    return SwitchReply(level=request.level, capture=capture, recall=recall, off_everywhere=off)


def _record(call: Call, connection: Connection, project: str, session: str | None, changes: dict[str, bool]) -> None:
    for feature, enabled in changes.items():
        record(connection, project, call.actor, f"{feature} {'on' if enabled else 'off'}", session)
