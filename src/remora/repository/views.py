"""Commits as callers see them."""

from datetime import datetime, tzinfo
from typing import Any

from sqlalchemy import Connection, Row

from remora import clock
from remora.documents.views import page_of
from remora.operation import Call, Model, Reply
from remora.projects.things import Kind, ReadRequest, register
from remora.repository.tables import commits
from remora.screening.blocks import one_line
from remora.search.dates import zone_of
from remora.search.passages import text_of


class CommitView(Model):
    id: str
    hash: str
    author: str
    time: datetime
    files: list[str]
    issues: list[str]

    @classmethod
    def of(cls, row: Row[Any], zone: tzinfo) -> "CommitView":
        values = {name: getattr(row, name) for name in cls.model_fields}
        return cls(**values | {"time": clock.to_datetime(row.time, zone)})


class CommitPage(Reply):
    commit: CommitView
    text: str
    next_offset: int | None

    def render(self) -> str:
        commit = self.commit
        lines = [f"Commit {commit.hash} by {commit.author}, {commit.time:%Y-%m-%d %H:%M}", self.text]
        lines += [f"{name}: {one_line(', '.join(each))}" for name, each in self._lists() if each]
        return "\n".join(lines if self.next_offset is None else [*lines, f"Continues at offset {self.next_offset}."])

    def _lists(self) -> list[tuple[str, list[str]]]:
        return [("Issues", self.commit.issues), ("Files", self.commit.files)]


def _show(_: Call, connection: Connection, row: Row[Any], request: ReadRequest) -> CommitPage:
    return CommitPage(commit=CommitView.of(row, zone_of(request.zone)), **page_of(connection, row, request.offset))


register(Kind("commit", commits, _show, words=text_of))
