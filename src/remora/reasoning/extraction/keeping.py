"""Writing an extracted fact, with what follows from it."""

from dataclasses import replace

from sqlalchemy import Connection

from remora.facts.fact import Authority, Fact
from remora.facts.versions import add_fact
from remora.graph.writing import Entity, Relation, note_extracted
from remora.projects.scopes import is_user_wide
from remora.projects.things import Ref
from remora.reasoning.extraction.drafting import Draft, Drafter
from remora.reasoning.extraction.grounding import Grounded
from remora.reasoning.extraction.reconciling import Standing, apply, says_the_same
from remora.reasoning.extraction.window import Window
from remora.screening.screen import clean, label
from remora.settings import Settings


def keep(connection: Connection, settings: Settings, window: Window, draft: Draft, standing: Standing) -> None:
    fact = draft.fact
    # Asked again, as a person may have forgotten it while the model was at work.
    if Drafter(connection, settings, window).unwanted(fact, draft.grounded) or _adds_nothing(fact, standing):
        return
    # A subject that it shares with a fact that it does not contradict was too broad.
    if any(other.subject == fact.subject and other.superseded_by is None for other in standing.compatible):
        fact = replace(fact, subject=None)
    add_fact(connection, fact, "extraction", [Ref(window.project, each.id) for each in draft.grounded.evidence])
    _note_entities(connection, settings, fact, draft.grounded)
    apply(connection, draft, standing)


def _adds_nothing(fact: Fact, standing: Standing) -> bool:
    """An assistant's repeating a thing gives it no weight. The user's says that it still held then."""
    return fact.authority < Authority.USER and any(says_the_same(fact, other) for other in standing.same)


def _note_entities(connection: Connection, settings: Settings, fact: Fact, grounded: Grounded) -> None:
    """Only names that were really said, and for all projects only those in the fact itself."""
    said = [fact.text] if is_user_wide(fact.project_id) else [fact.text, *(each.text for each in grounded.evidence)]
    words = clean("\n".join(said), settings).casefold()
    entities = [
        Entity(
            each.name,
            label(each.type, settings),
            "" if is_user_wide(fact.project_id) else clean(each.description or "", settings),
            [alias for alias in each.aliases or () if alias.casefold() in words],
        )
        for each in grounded.claim.entities or ()
        if each.name.casefold() in words
    ]
    relations = [
        Relation(each.source, label(each.type, settings), each.target)
        for each in grounded.claim.relations or ()
        if each.source.casefold() in words and each.target.casefold() in words
    ]
    note_extracted(connection, fact, entities, relations)
