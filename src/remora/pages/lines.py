"""The lines of a page, and whether each still stands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import BigInteger, Connection, bindparam, exists, or_, select

from remora import clock
from remora.pages.page import Page
from remora.pages.tables import page_layout, page_lines
from remora.projects.tables import evidence
from remora.search.tables import passages
from remora.store.ids import derived_id

Origin = Literal["digest", "model", "data", "person"]
Hand = Literal["", "placed", "struck"]

_CITES_SHOWN = 6
_CITED = (evidence.c.citer == page_lines.c.id) & (evidence.c.project_id == page_lines.c.project_id)
HOLDS = (
    passages.c.state.in_(["live", "archived"]),
    or_(passages.c.valid_to.is_(None), passages.c.valid_to > bindparam("now", type_=BigInteger)),
)
"""Of a passage: it is neither forgotten nor over."""
_ITS_PASSAGE = (passages.c.project_id == evidence.c.project_id, passages.c.ref == evidence.c.ref, passages.c.part == 0)
STANDS = (
    ~page_lines.c.hidden
    & (exists().where(_CITED) | (page_lines.c.origin == "person"))
    & ~exists().where(_CITED, ~exists().where(*_ITS_PASSAGE, *HOLDS).correlate(evidence))
)
"""Of a line: all of its evidence holds at the time `now`."""
LAID_OUT = page_layout.join(
    page_lines, (page_lines.c.project_id == page_layout.c.project_id) & (page_lines.c.id == page_layout.c.ref)
)
_OF_VERSION = (
    select(page_lines, page_layout.c.section, page_layout.c.hand, STANDS.label("stands"))
    .select_from(LAID_OUT)
    .where(page_layout.c.project_id == bindparam("project"), page_layout.c.version == bindparam("version"))
    .order_by(page_layout.c.position)
)
# The project is compared afterwards, or the database would go through all of the project's evidence.
_EVIDENCE = select(evidence).where(evidence.c.citer.in_(bindparam("ids", expanding=True))).order_by(evidence.c.ref)


@dataclass(frozen=True)
class Line:
    id: str
    section: str
    text: str
    """A person's is Markdown as they wrote it, of any number of lines."""
    origin: Origin
    cites: tuple[str, ...] = ()
    hand: Hand = ""
    stands: bool = True
    hidden: bool = False

    @property
    def shown(self) -> bool:
        return self.stands and self.hand != "struck"

    @property
    def fixed(self) -> bool:
        """No refresh may change it, or say it again."""
        return bool(self.hand) or self.hidden

    def markdown(self) -> str:
        if self.origin == "person":
            return self.text
        more = f" +{len(self.cites) - _CITES_SHOWN}" * (len(self.cites) > _CITES_SHOWN)
        cites = f"[{' '.join(self.cites[:_CITES_SHOWN])}{more}]"
        return f"```json\n{self.text}\n```\n{cites}" if self.origin == "data" else f"- {self.text} {cites}"


def new_line(page: Page, section: str, text: str, origin: Origin, cites: Iterable[str] = (), hand: Hand = "") -> Line:
    """The same words on the same evidence are the same line."""
    cites = tuple(sorted(set(cites)))
    return Line(derived_id("n", page.id, origin, text, *cites), section, text, origin, cites, hand)


def read_lines(connection: Connection, page: Page, version: str | None = None) -> list[Line]:
    """Of the present version unless another is named, with those that are not to be shown."""
    if not (version := version or page.version):
        return []
    rows = connection.execute(_OF_VERSION, {"project": page.project_id, "version": version, "now": clock.now()}).all()
    cites = citations(connection, page.project_id, [row.id for row in rows])
    return [
        Line(row.id, row.section, row.text, row.origin, tuple(cites[row.id]), row.hand, bool(row.stands), row.hidden)
        for row in rows
    ]


def citations(connection: Connection, project: str, ids: Sequence[str]) -> dict[str, list[str]]:
    cites = defaultdict(list)
    for row in connection.execute(_EVIDENCE, {"ids": ids}) if ids else ():
        if row.project_id == project:
            cites[row.citer].append(row.ref)
    return cites


def markdown(lines: Iterable[Line], notes: Mapping[str, str] | None = None) -> str:
    """The lines of a section are together already."""
    parts, section = [], ""
    for line in lines:
        if line.section != section:
            section = line.section
            parts.append(f"\n## {section}")
        parts.append(line.markdown() + (f" ({notes[line.id]})" if notes and line.id in notes else ""))
    return "\n".join(parts).strip("\n")


def by_section(lines: Iterable[Line]) -> list[Line]:
    """Each line once, and each section where its first line is. Lines without one come first."""
    sections: dict[str, list[Line]] = {"": []}
    for line in {line.id: line for line in lines}.values():
        sections.setdefault(line.section, []).append(line)
    return [line for section in sections.values() for line in section]
