"""The five pages that every repository gets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from remora import clock
from remora.documents.tables import documents
from remora.pages import practice, structure
from remora.pages.digests import is_chinese
from remora.pages.material import Heading, Material, read_docs
from remora.pages.page import Page, Settings, seed_page, select_pages
from remora.pages.sources import Source
from remora.pages.tables import pages
from remora.repository.tables import commits
from remora.search.passages import texts_of

_COMMITS_SAMPLED = 30


@dataclass(frozen=True)
class BuiltIn:
    names: Heading
    questions: Heading
    gather: Callable[[Material], Iterable[Source]]


BUILT_IN = {
    "components": BuiltIn(
        ("Components", "组件"),
        ("What are this project's main parts, and how do they fit together?", "这个项目有哪些主要部分，它们如何配合？"),
        structure.components,
    ),
    "concepts": BuiltIn(
        ("Concepts", "概念"),
        ("Which terms and ideas must a newcomer know here?", "新人需要了解哪些术语和概念？"),
        structure.concepts,
    ),
    "conventions": BuiltIn(
        ("Conventions", "约定"),
        ("How is code written, built, tested and committed here?", "这里如何编写、构建、测试和提交代码？"),
        practice.conventions,
    ),
    "decisions": BuiltIn(
        ("Decisions", "决策"),
        ("Which decisions shaped this project, and for what reasons?", "这个项目做过哪些关键决定，理由是什么？"),
        practice.decisions,
    ),
    "initiatives": BuiltIn(
        ("Initiatives", "进展"),
        ("What is being worked on, and what is planned?", "目前在做什么，接下来有什么计划？"),
        practice.initiatives,
    ),
}


def from_repository(connection: Connection, page: Page, settings: Settings) -> list[Source]:
    return list(BUILT_IN[page.key].gather(Material(connection, page, settings)))


def unseeded_built_in(connection: Connection, project: str) -> bool:
    """They come all at once, and the row of one that was deleted stays."""
    if select_pages(connection, [project], pages.c.kind == "knowledge", pages.c.key != ""):
        return False
    of_repository = select(documents.c.id).filter_by(project_id=project, origin="survey")
    return any(
        connection.scalar(q.limit(1)) for q in (select(commits.c.id).filter_by(project_id=project), of_repository)
    )


def seed_built_in(connection: Connection, project: str) -> None:
    """In the language of the repository's first doc or its latest commits."""
    if not unseeded_built_in(connection, project):
        return
    latest = select(commits.c.id).filter_by(project_id=project).order_by(commits.c.time.desc()).limit(_COMMITS_SAMPLED)
    subjects = (
        text.partition("\n")[0] for text in texts_of(connection, project, connection.scalars(latest).all()).values()
    )
    prose = (block.text for doc in read_docs(connection, project)[:1] for block in doc.blocks)
    chinese, now = is_chinese(prose) or is_chinese(subjects), clock.now()
    for key, each in BUILT_IN.items():
        name, question = each.names[chinese], each.questions[chinese]
        page = Page(
            project_id=project, id="", key=key, name=name, question=question, created_at=now, consolidated_at=now
        )
        seed_page(connection, page)
