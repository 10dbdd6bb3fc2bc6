"""What the built-in pages are made from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, select

from remora import clock
from remora.documents.tables import documents
from remora.pages.digests import dated, is_chinese
from remora.pages.lines import HOLDS
from remora.pages.page import Page, Settings
from remora.pages.prose import DOC_CHARS, DOCS_READ, Block, blocks_of, gist
from remora.pages.sources import Source, admits, admitted_facts, load_facts, source_of
from remora.repository.findings import findings
from remora.repository.history import SHORT_HASH
from remora.repository.tables import commits
from remora.screening.patterns import lazy
from remora.search.passages import texts_of
from remora.search.tables import passages

_COMMITS_READ = 600
_FACTS_SHOWN = 30

Heading = tuple[str, str]
"""In English and in Chinese."""

# readme.zh-CN.md, README_EN.md and docs/fr/index.md repeat another file.
_LANGUAGE = lazy(
    r"(?:[._-]|(?<![^/]))(?:en|zh|cn|ja|jp|ko|kr|fr|de|es|pt|ru|it|tr|vi)(?:[_-][a-z]{2,4})?(?=\.\w+$|/)/?"
)
_HISTORY = lazy(r"(?:^|/)(?:change(?:s|.?log)|history|news|release.?notes?|更新日志)[^/]*$|(?:^|/)(?:blog|releases?)/")
_ASIDE = lazy(r"(?:^|/)(?:tests?|examples?|samples?|demos?|\.github(?!/contributing))/|conduct|security\.|authors")


@dataclass(frozen=True)
class Doc:
    id: str
    title: str
    path: str
    time: int
    text: str

    @property
    def blocks(self) -> tuple[Block, ...]:
        return blocks_of(self.text[:DOC_CHARS])

    @property
    def name(self) -> str:
        first = next((block.headings for block in self.blocks if block.headings), "").partition(" / ")[0]
        return first if first and self.path.endswith(self.title) else self.title

    @property
    def is_history(self) -> bool:
        return bool(_HISTORY().search(self.path))

    @property
    def is_readme(self) -> bool:
        return self.path.rpartition("/")[2].lower().startswith("readme")

    def opening(self, tokens: int) -> tuple[Block, str] | None:
        """What it says it is about."""
        early = (block for block in self.blocks[:6] if block.kind == "paragraph")
        return next(((block, text) for block in early if (text := gist(block.text, tokens))), None)

    def source(self, block: Block, section: str, excerpt: str) -> Source:
        return Source(self.id, "document", self.time, block.raw, section=section, excerpt=excerpt)


@dataclass(frozen=True)
class Commit:
    id: str
    hash: str
    time: int
    files: list[str]
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    def source(self, section: str = "", excerpt: str = "") -> Source:
        return Source(self.id, "commit", self.time, self.message, section=section, excerpt=excerpt)


class Material:
    def __init__(self, connection: Connection, page: Page, settings: Settings) -> None:
        self.connection, self.project, self.page, self.settings = connection, page.project_id, page, settings
        self.chinese = is_chinese([page.question])

    def say(self, heading: Heading) -> str:
        return heading[self.chinese]

    @cached_property
    def docs(self) -> list[Doc]:
        """Nearest the top first, and each in one language."""
        return read_docs(self.connection, self.project) if admits(self.settings, "document") else []

    @cached_property
    def commits(self) -> list[Commit]:
        """Newest first."""
        if not admits(self.settings, "commit"):
            return []
        query = select(commits).filter_by(project_id=self.project, hidden=False)
        rows = self.connection.execute(query.order_by(commits.c.time.desc(), commits.c.id).limit(_COMMITS_READ)).all()
        texts = texts_of(self.connection, self.project, [row.id for row in rows])
        return [
            Commit(row.id, short, row.time, row.files, texts[row.id].partition(f"\n({short}")[0])
            for row in rows
            if row.id in texts and (short := row.hash[:SHORT_HASH])
        ]

    def surveyed(self, part: str, section: str = "") -> list[Source]:
        """Each entry of that finding."""
        if not admits(self.settings, "document") or not (finding := findings(self.connection, self.project).get(part)):
            return []
        time = self.connection.scalar(select(documents.c.time).filter_by(project_id=self.project, id=finding.id))
        return [
            Source(finding.id, "survey", time or 0, row, section=section, excerpt=row.strip().removeprefix("- "))
            for row in finding.text.splitlines()
        ]

    def remembered(self, cues: re.Pattern[str]) -> Iterator[Source]:
        """Facts that are tagged for this page or have these cues, the newest first."""
        section, tags = self.say(("Remembered", "已记住的")), {self.page.key, self.page.key.removesuffix("s")}
        known = (row for row in admitted_facts(self.connection, self.page, self.settings) if row.about is None)
        fitting = (row.id for row in known if not tags.isdisjoint(row.tags) or cues.search(row.text))
        for fact in load_facts(self.connection, self.project, islice(fitting, _FACTS_SHOWN)):
            yield source_of(fact, section, dated(source_of(fact), fact.text))

    def newest(self, kind: str, most: int, **where: Any) -> list[Row[Any]]:
        """The first passages of things that hold now."""
        if not admits(self.settings, kind):
            return []
        query = select(passages).filter_by(project_id=self.project, kind=kind, part=0, state="live", **where)
        return list(
            self.connection.execute(
                query.where(*HOLDS).order_by(passages.c.id.desc()).limit(most), {"now": clock.now()}
            )
        )


def read_docs(connection: Connection, project: str) -> list[Doc]:
    def rank(row: Row[Any]) -> tuple[bool, int, bool, str]:
        path = row.path or ""
        return bool(_LANGUAGE().search(path)), path.count("/"), not path.lower().startswith("readme"), path or row.title

    query = select(documents).filter_by(project_id=project, hidden=False).where(documents.c.origin != "survey")
    originals: dict[str, Row[Any]] = {}
    for row in sorted(connection.execute(query), key=rank):
        if not _ASIDE().search(row.path or ""):
            originals.setdefault(_LANGUAGE().sub("", row.path or row.id).lower(), row)
    rows = list(originals.values())[:DOCS_READ]
    texts = texts_of(connection, project, [row.id for row in rows])
    return [Doc(row.id, row.title, row.path or row.title, row.time, texts[row.id]) for row in rows if row.id in texts]
