"""The OpenAPI description of the operations."""

from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from remora import __version__
from remora.operation import OPERATIONS, Model


class Problem(Model):
    code: str
    message: str


class ErrorReply(Model):
    error: Problem


@cache
def openapi() -> dict[str, Any]:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(ErrorReply, "serialization")]
    for operation in OPERATIONS.values():
        models += [(operation.request, "validation"), (operation.reply, "serialization")]
    refs, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")

    def content(model: type[BaseModel], mode: JsonSchemaMode) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": refs[model, mode]}}}

    paths = {
        f"/v1/{operation.name}": {
            "post": {
                "operationId": operation.name,
                "summary": operation.summary,
                "requestBody": content(operation.request, "validation"),
                "responses": {
                    "200": {"description": "Done", **content(operation.reply, "serialization")},
                    "default": {"description": "Refused or failed", **content(ErrorReply, "serialization")},
                },
            }
        }
        for operation in OPERATIONS.values()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Remora", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
