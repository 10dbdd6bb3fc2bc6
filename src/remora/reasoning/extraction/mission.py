"""What to look for in a project, and how much of it to keep."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from remora.reasoning.extraction.tables import missions

Detail = Literal["off", "brief", "normal", "full"]


@dataclass(frozen=True)
class Mission:
    words: str = ""
    detail: Detail = "normal"


def mission_of(connection: Connection, project: str) -> Mission:
    row = connection.execute(select(missions).where(missions.c.project_id == project)).first()
    return Mission(row.mission, row.detail) if row else Mission()
