"""Each setting as a form shows it, made from the settings model."""

import json
import os
from typing import Any, Literal

from pydantic import Field

from remora.configuration.masking import SECRET, looks_secret
from remora.operation import Model
from remora.settings import GROUPS, Settings

Source = Literal["default", "file", "environment", "host", "project"]


class SettingView(Model):
    name: str
    title: str
    description: str
    group: str
    type: Literal["boolean", "integer", "number", "string", "array"]
    choices: list[str]
    minimum: float | None
    maximum: float | None
    default: Any
    value: Any = Field(description="Null for a secret.")
    secret: bool
    source: Source = Field(description="`host` is a conversation's own switch, and `project` a project's.")
    here: bool | None = Field(None, description="What that switch says, in place of `value`.")
    restart: bool = Field(description="A change applies when the service next starts.")

    def shown(self) -> str:
        if self.secret:
            return "unset" if self.source == "default" else "hidden"
        return written(self.value if self.here is None else self.here)


def written(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def variable(name: str) -> str:
    return f"REMORA_{name.upper()}"


def in_environment(name: str) -> bool:
    return any(key.upper() == variable(name) and value for key, value in os.environ.items())


def describe(settings: Settings) -> list[SettingView]:
    views = []
    for name, field in Settings.model_json_schema()["properties"].items():
        shape, value = field | field.get("anyOf", [{}])[0], getattr(settings, name)
        secret = name in SECRET or (isinstance(value, str) and "://" in value and looks_secret(value))
        from_file = name in settings.model_fields_set
        views.append(
            SettingView(
                name=name,
                title=field["title"],
                description=field["description"],
                group=GROUPS[field["group"]],
                type=shape["type"],
                choices=shape.get("enum", []),
                minimum=shape.get("minimum", shape.get("exclusiveMinimum")),
                maximum=shape.get("maximum"),
                default=field["default"],
                value=None if secret else value,
                secret=secret,
                source="environment" if in_environment(name) else "file" if from_file else "default",
                restart=field["restart"],
            )
        )
    return sorted(views, key=lambda view: list(GROUPS.values()).index(view.group))
