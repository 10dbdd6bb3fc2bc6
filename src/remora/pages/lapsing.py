"""When a fact ends, so do the lines that say it."""

from sqlalchemy import Connection, select

from remora.archive.tables import messages
from remora.facts.fact import Fact, facts_by_id
from remora.facts.stale import SAME_TURN_SHARE
from remora.pages.page import select_pages
from remora.pages.tables import page_lines, pages
from remora.pages.versions import republish
from remora.projects.things import Ref, cite, evidence_of, restating
from remora.search.overlap import share_within, words_of


def follow_fact(connection: Connection, fact: Fact) -> None:
    """A line that took it straight from the message is made to cite the fact, and from then on follows it."""
    project = fact.project_id
    of_project = select(page_lines).filter_by(project_id=project)
    if fact.valid_to is not None and (near := restating(connection, _turns_behind(connection, fact))):
        successor = facts_by_id(connection, project, [fact.superseded_by or ""]).get(fact.superseded_by or "")
        old, new = words_of(fact.text), words_of(successor.text if successor else "")
        for line in connection.execute(of_project.where(page_lines.c.id.in_([ref.id for ref in near]))).all():
            words = words_of(line.text)
            announces_change = new - old and new - old <= words
            if share_within(old, words) >= SAME_TURN_SHARE and (old - new or old) & words and not announces_change:
                cite(connection, line.id, [fact.ref])
    if resting := restating(connection, [fact.ref]):
        holders = of_project.with_only_columns(page_lines.c.page).where(
            page_lines.c.id.in_([ref.id for ref in resting])
        )
        for page in select_pages(connection, [project], pages.c.id.in_(holders)):
            republish(connection, page)


def _turns_behind(connection: Connection, fact: Fact) -> list[Ref]:
    """Its evidence, and the answers to that, which often say it back."""
    said = evidence_of(connection, fact.ref)
    answers = select(messages.c.id).filter_by(project_id=fact.project_id, session=fact.session)
    ids = connection.scalars(answers.where(messages.c.turn.in_([ref.id for ref in said]))) if said else ()
    return [*said, *(Ref(fact.project_id, id_) for id_ in ids)]
