"""An endpoint is a function of the memory and a typed request, which holds its path, query and body together."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, TypeVar, get_origin, get_type_hints
from urllib.parse import unquote

from pydantic import ValidationError, model_validator
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from remora.errors import Invalid, NotFound
from remora.interfaces.http.running import read_fields
from remora.interfaces.protocols.memory import Memory
from remora.operation import Call, Model

Json = dict[str, Any]
Handler = TypeVar("Handler", bound=Callable[[Memory, Any], object])


class Asked(Model):
    """A field that is not declared is refused, unless it asks for nothing: clients send their defaults."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            name: value
            for name, value in given.items()
            if value is not None and (name in cls.model_fields or not (value is False or value in ([], {})))
        }

    @classmethod
    def read(cls, fields: Json) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, each['loc']))[:200] or 'request'}: "
                + ("Remora does not support this option" if each["type"] == "extra_forbidden" else each["msg"])
                for each in error.errors()[:5]
            )
            raise Invalid("; ".join(problems)) from None


def unsupported(what: str, advice: str = "") -> Invalid:
    return Invalid(f"Remora does not support {what}. {advice}".rstrip(), code="unsupported")


@dataclass(frozen=True)
class _Endpoint:
    method: str
    path: re.Pattern[str]
    handler: Callable[[Memory, Any], object]
    request: type[Asked]
    status: int
    body_as: str | None


class Endpoints:
    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.declared: list[_Endpoint] = []

    def __call__(self, route: str, status: int = 200, body_as: str | None = None) -> Callable[[Handler], Handler]:
        """`route` is a method and a path, whose `{bank}` names the project. `body_as` takes the body as one field."""
        method, _, path = route.partition(" ")

        def declare(handler: Handler) -> Handler:
            pattern, request = compile_path(self._prefix + path)[0], get_type_hints(handler)["request"]
            self.declared.append(_Endpoint(method, pattern, handler, request, status, body_as))
            return handler

        return declare


class Api:
    def __init__(self, name: str, *groups: Endpoints) -> None:
        self._name = name
        self.endpoints = [endpoint for group in groups for endpoint in group.declared]

    def answer(self, call: Call, request: Request, body: bytearray) -> Response:
        # Still quoted, since a name may hold a slash.
        path = request.scope["raw_path"].decode(errors="replace").rstrip("/")
        for endpoint in self.endpoints:
            if endpoint.method == request.method and (match := endpoint.path.match(path)):
                named = {name: unquote(value) for name, value in match.groupdict().items()}
                memory = Memory(call, named.pop("bank", self._name.lower()), self._name.lower())
                reply = endpoint.handler(memory, _read(endpoint, request, body, named))
                text = "" if reply is None else json.dumps(reply, ensure_ascii=False, default=datetime.isoformat)
                return Response(text.encode(errors="replace"), endpoint.status, media_type="application/json")
        raise NotFound(f"Remora does not support {self._name}'s {request.method} {path[:200]}.", code="unsupported")


def _read(endpoint: _Endpoint, request: Request, body: bytearray, named: Json) -> Asked:
    query, declared = request.query_params, endpoint.request.model_fields
    lists = {name for name in query.keys() & declared.keys() if get_origin(declared[name].annotation) is list}
    fields: Json = {name: query.getlist(name) if name in lists else query[name] for name in query}
    fields |= {endpoint.body_as: read_fields(body)} if endpoint.body_as else read_fields(body)
    return endpoint.request.read(fields | named)
