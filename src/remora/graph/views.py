"""An entity as a person or a model reads it."""

from datetime import datetime, tzinfo
from typing import Any

from pydantic import Field
from sqlalchemy import Row

from remora import clock
from remora.graph.graph import Edge, Graph, Node, holds
from remora.graph.walking import walk
from remora.operation import Model, Reply
from remora.screening.blocks import one_line
from remora.search.snippets import snippet
from remora.search.tables import passages

DEEPEST = 3
STILL_READING = "Remora is still reading this project for entities, so there may be more."

_EVIDENCE = 3
_MENTIONS = 4
_ENDED = 10
_MENTION_CHARS = 200


class EntityView(Model):
    id: str
    name: str
    type: str
    description: str
    aliases: list[str]

    @classmethod
    def of(cls, node: Node) -> "EntityView":
        aliases = list(node.names.values())[1:]
        return cls(id=node.id, name=node.name, type=node.type, description=node.description, aliases=aliases)

    def line(self) -> str:
        also = f" (also {', '.join(self.aliases)})" if self.aliases else ""
        return one_line(
            f"[{self.id} {self.type}] {self.name}{also}{': ' if self.description else ''}{self.description}"
        )


class Link(Model):
    source: str
    type: str = Field(description="As a fact states it, or `mentioned with`.")
    target: str
    stated: bool = Field(description="False if the two were only mentioned together.")
    depth: int
    evidence: list[str] = Field(description="The newest few ids.")
    count: int = Field(description="How often, among the newest mentions.")
    valid_from: datetime | None = None
    valid_to: datetime | None = None

    def line(self) -> str:
        if not self.stated:
            return f"- {self.source} and {self.target} [{self.count}x, last in {self.evidence[0]}]"
        since = f", from {self.valid_from.date()}" if self.valid_from else ""
        until = f", until {self.valid_to.date()}" if self.valid_to else ""
        return f"- {self.source} --{self.type}--> {self.target} [{' '.join(self.evidence)}{since}{until}]"


class Mention(Model):
    id: str
    kind: str
    time: datetime
    text: str

    def line(self) -> str:
        return f"- [{self.id} {self.time.date()} {self.kind}] {one_line(self.text)}"


class EntityReply(Reply):
    quotes_memory = True

    entity: EntityView
    links: list[Link]
    ended: list[Link] = Field(description="Its relations that held earlier.")
    mentions: list[Mention] = Field(description="The newest facts that hold, then the newest of the rest.")
    truncated: bool = Field(description="Weaker links were left out.")
    complete: bool = Field(True, description="False while a large import is still being read.")
    next_offset: int | None = Field(None, description="For `read`, to go one link further.")

    def render(self) -> str:
        sections = (
            ("Relations", [each.line() for each in self.links if each.stated]),
            ("No longer true", [each.line() for each in self.ended]),
            ("Only mentioned together", [each.line() for each in self.links if not each.stated]),
            ("Named in", [each.line() for each in self.mentions]),
        )
        lines = [self.entity.line(), *(line for title, part in sections if part for line in (f"{title}:", *part))]
        lines += ["Weaker links are left out."] if self.truncated else []
        lines += [f"Read with offset {self.next_offset} to go one link further."] if self.next_offset else []
        return "\n".join(lines + ([] if self.complete else [STILL_READING]))


def entity_reply(graph: Graph, node: Node, depth: int, zone: tzinfo) -> EntityReply:
    steps, truncated = walk(graph, node, depth)
    ended = [
        _link(1, edge, source, target, zone)
        for edge in [each for each in graph.relations(node.id) if _has_ended(each, graph.time)][:_ENDED]
        if (source := graph.node(edge.source)) and (target := graph.node(edge.target))
    ]
    return EntityReply(
        entity=EntityView.of(node),
        links=[_link(*step, zone) for step in steps],
        ended=ended,
        mentions=mentions_of(graph, node, zone),
        truncated=truncated,
    )


def mentions_of(graph: Graph, node: Node, zone: tzinfo) -> list[Mention]:
    rows = [
        row
        for which in (graph.in_facts, passages.c.kind != "fact")
        for row in graph.mentions(node.id, which, limit=_MENTIONS)
    ]
    return [
        Mention(id=row.ref, kind=row.kind, time=clock.to_datetime(row.time, zone), text=_around(row))
        for row in {row.ref: row for row in rows}.values()
    ]


def _around(row: Row[Any]) -> str:
    return snippet(row.text, row.spelling or "", _MENTION_CHARS)


def _has_ended(edge: Edge, time: int | None) -> bool:
    """What a correction replaced was never true, and has an empty interval."""
    over = (row.valid_to is not None and row.valid_from != row.valid_to <= (time or 0) for row in edge.evidence)
    return any(over) and not any(holds(row, time) for row in edge.evidence)


def _link(depth: int, edge: Edge, source: Node, target: Node, zone: tzinfo) -> Link:
    refs = list(dict.fromkeys(row.ref for row in edge.evidence))
    starts, ends = [row.valid_from for row in edge.evidence], [row.valid_to for row in edge.evidence]
    return Link(
        source=source.name,
        type=edge.type or "mentioned with",
        target=target.name,
        stated=edge.type is not None,
        depth=depth,
        evidence=refs[:_EVIDENCE],
        count=len(refs),
        valid_from=None if None in starts else clock.to_datetime(min(starts), zone),
        valid_to=None if None in ends else clock.to_datetime(max(ends), zone),
    )
