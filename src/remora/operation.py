"""An operation is declared once. HTTP, OpenAPI, the CLI and the agents' tools all come from the declaration."""

import inspect
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic.json_schema import SkipJsonSchema

from remora import clock, limits
from remora.app import App
from remora.errors import Forbidden, Invalid, bad_path
from remora.store.lock import Locked, ReadLock

Level = Literal["read", "write", "admin"]
LEVELS: tuple[Level, ...] = get_args(Level)

ELSEWHERE = "<on another machine>"
"""Stands for the workspace in a person's request. It is no path, so nothing can be opened by it."""


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _not_from_a_person(path: str, info: ValidationInfo) -> str:
    if info.context and info.context.person and info.field_name != "workspace":
        raise Forbidden(f"{info.field_name}: a server reads and writes no path on a caller's word.")
    return path


Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARS), AfterValidator(_without_nul)]
LocalPath = Annotated[
    str,
    Field(min_length=1, max_length=limits.PATH_CHARS, json_schema_extra={"format": "path"}),
    AfterValidator(_without_nul),
    AfterValidator(_not_from_a_person),
]
"""An absolute path on this machine. The CLI makes a relative one absolute."""

SELF_EVIDENT = Field(json_schema_extra={"x-self-evident": True})
"""Marks a field whose description is for people: a tool's schema leaves it out."""


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Request(Model):
    pass


class Reply(Model):
    quotes_memory: ClassVar[bool] = False
    """If so, a model gets the rendered text inside a block that labels it as past reference."""

    def render(self) -> str:
        """The reply as a person or a model reads it."""
        lines = (f"{name.replace('_', ' ')}: {_shown(value)}" for name, value in self if value is not None)
        return "\n".join(lines) or "Done."


def _shown(value: object) -> str:
    return f"{value.astimezone():%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)


class Relayed(Model):
    """What only the machine that a write was made on knows about it."""

    once: Name | None = None
    """A second write with this id is not carried out."""
    waited_ms: int = Field(0, ge=0, le=3650 * clock.DAY)
    branch: Name | None = None


class FromHost(Request):
    """What a host adds to a call. The model never chooses these."""

    workspace: LocalPath | None = Field(None, description="The folder whose project is meant.")
    session: Name | None = Field(None, description="The conversation that is asking.")
    agent: Name | None = Field(None, description="The assistant that is asking.")
    zone: Name | None = Field(None, description="The asker's time zone, as a name or an offset.")
    relayed: SkipJsonSchema[Relayed | None] = None


class InProject(FromHost):
    workspace: LocalPath = Field(description="The folder whose project is meant.")
    project: Name | None = Field(None, description="A project's name, alias or id, in place of the folder's.")


@dataclass(frozen=True)
class Call:
    app: App
    by_agent: bool = False
    """Decided by the token, never by the request."""
    person: str | None = None
    """Whose token it is; None for the home's owner and their agents."""
    level: Level = "admin"
    """What the caller may do in the request's project."""
    folder: str | None = None
    """What a person calls their workspace. It is only a label."""

    @property
    def actor(self) -> str:
        if self.person:
            return f"{'agent' * self.by_agent}@{self.person}"
        return "agent" if self.by_agent else "owner"

    @property
    def locked(self) -> bool:
        """Whether the read lock keeps remembered text from this caller."""
        return not self.by_agent and not self.person and ReadLock(self.app.home).closed

    def require(self, level: Level, what: str) -> None:
        if LEVELS.index(self.level) < LEVELS.index(level):
            raise Forbidden(f"{what} needs {level} access to the project, and you have {self.level} access.")


GATES: list[Callable[[Call, Level, str | None, str | None], tuple[str, Level]]] = []
"""The one that takes a person, by a project or a workspace, to their scope and level there."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    fields: tuple[str, ...]
    """The request's fields that the model sees."""
    unlisted: tuple[str, ...] = ()
    """Those that are harmless, but not worth their place in every prompt. An agent may send no others."""


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    handler: Callable[[Call, Any], Reply]
    request: type[Request]
    reply: type[Reply]
    command: str | None
    arguments: tuple[str, ...]
    tool: Tool | None
    for_agents: bool
    while_locked: bool
    people: Level | Literal["any"] | None

    def run(self, call: Call, body: Mapping[str, Any]) -> Reply:
        if call.person and not self.people:
            raise Forbidden(f"Only the server's owner can call {self.name}.")
        if not self.while_locked and call.locked:
            raise Locked("The memory is locked. `remora unlock` opens it.")
        # Models often send null or nothing for what they mean to leave out.
        absent = (None, "") if call.by_agent and self.tool else (None,)
        given = {name: value for name, value in body.items() if value not in absent}
        if call.by_agent:
            self._admit_agent(given.keys() - {"project"} if call.person else given.keys())
        if call.person and "workspace" in self.request.model_fields:
            given.setdefault("workspace", ELSEWHERE)
        try:
            request = self.request.model_validate(given, context=call)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc'])) or 'request'}: {each['msg']}" for each in error.errors()[:5])
            raise Invalid("; ".join(problems)) from None
        if call.person:
            call, request = self._admit_person(call, request)
        try:
            for detour in DETOURS:
                if (reply := detour(self, call, request)) is not None:
                    return reply
            return self.handler(call, request)
        except OSError as error:
            # A person names no path, so it would be one of the server's.
            if not call.person and (refusal := bad_path(error, call.app.home.root)):
                raise refusal from None
            raise

    def _admit_person(self, call: Call, request: Request) -> tuple[Call, Request]:
        """The handler finds the person's own scope as the request's project, and no folder."""
        given, placed = dict(request), {}
        if "workspace" in given:
            call = replace(call, folder=None if given["workspace"] == ELSEWHERE else given["workspace"])
            placed["workspace"] = ELSEWHERE
        if self.people and self.people != "any":
            [enter] = GATES
            placed["project"], level = enter(call, self.people, given.get("project"), call.folder)
            call = replace(call, level=level)
        return call, request.model_copy(update=placed)

    def _admit_agent(self, fields: Set[str]) -> None:
        if not self.for_agents:
            raise Forbidden(f"Only a person can call {self.name}.")
        offered = self.tool.fields if self.tool else tuple(self.request.model_fields.keys() - {"project"})
        if withheld := fields - {*offered, *(self.tool.unlisted if self.tool else ()), *FromHost.model_fields}:
            raise Forbidden(f"An agent cannot set {', '.join(sorted(withheld))}. It can set: {', '.join(offered)}.")


OPERATIONS: dict[str, Operation] = {}

DETOURS: list[Callable[[Operation, Call, Any], Reply | None]] = []
"""Each sees a request that has been admitted, and may answer it in the handler's place."""

Handler = TypeVar("Handler", bound=Callable[[Call, Any], Reply])


def operation(
    *,
    command: str | None = None,
    arguments: tuple[str, ...] = (),
    tool: Tool | None = None,
    hosts: bool = False,
    while_locked: bool = False,
    people: Level | Literal["any"] | None = None,
) -> Callable[[Handler], Handler]:
    """Declare `POST /v1/<function name>`, in a module whose name ends in `operations`.

    `command` is its words in the CLI, where the fields in `arguments` are positional and the rest are options.
    Only the owner's token reaches it, unless it is a `tool` or meant for `hosts`.
    The read lock closes it to the owner, unless `while_locked` declares that it shows no remembered text.
    A person's token reaches it only with the level in `people` on the request's project; `any` needs no project.
    Read access lets a person write in their own private scope.
    """

    def declare(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        name = handler.__name__.rstrip("_")
        summary = inspect.cleandoc(handler.__doc__ or "")
        for_agents = hosts or tool is not None
        OPERATIONS[name] = Operation(
            name,
            summary,
            handler,
            hints["request"],
            hints["return"],
            command,
            arguments,
            tool,
            for_agents,
            while_locked,
            people,
        )
        return handler

    return declare
