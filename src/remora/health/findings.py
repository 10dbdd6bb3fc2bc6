"""What a check is given, and what it reports."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Table, true

from remora import clock
from remora.app import App
from remora.operation import Model


class Finding(Model):
    state: Literal["ok", "warning", "problem"] = Field(description="A problem means that something does not work.")
    text: str
    advice: str | None = Field(None, description="What to do about it.")


def fine(text: str) -> Finding:
    return Finding(state="ok", text=text, advice=None)


def warning(text: str, advice: str | None = None) -> Finding:
    return Finding(state="warning", text=text, advice=advice)


def problem(text: str, advice: str | None = None) -> Finding:
    return Finding(state="problem", text=text, advice=advice)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Examination:
    app: App
    zone: tzinfo
    by_agent: bool
    """If so, no finding may name or quote anything from another project."""
    locked: bool
    """If so, no finding may quote remembered text."""
    workspace: str | None
    project: str | None
    session: str | None
    agent: str | None

    def may_see(self, table: Table) -> ColumnElement[bool]:
        return table.c.project_id == self.project if self.by_agent else true()

    def when(self, millis: int) -> str:
        return f"{clock.to_datetime(millis, self.zone):%Y-%m-%d %H:%M}"
