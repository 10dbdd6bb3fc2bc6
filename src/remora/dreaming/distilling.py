"""Rule candidates for the playbook's review queue. None applies until a person accepts it."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from remora import clock, limits
from remora.dreaming.checks import borrows, is_grounded, screened
from remora.dreaming.following import end_of
from remora.dreaming.observing import Sitting
from remora.errors import Conflict
from remora.facts.claims import opposed, terms_of
from remora.facts.fact import Authority, Fact
from remora.facts.wording import may_contradict
from remora.llm import Prompt
from remora.playbook.lifecycle import propose, same_rules
from remora.playbook.rule import DISTILLED, Rule, select_rules
from remora.projects.exclusions import excluded
from remora.projects.scopes import seen_from
from remora.projects.things import cite, evidence_of
from remora.search.overlap import share_within, words_of
from remora.settings import Settings
from remora.store.ids import derived_id
from remora.topics.topic import inherit_topics

_MOST = 5
# With less of its words from its evidence, it is general advice.
_SPECIFIC_SHARE = 0.4
_SAME_SHARE = 0.8


class Candidate(BaseModel):
    text: str = Field(description="one imperative sentence, under 120 characters")
    facts: list[int] = Field(description="the facts that show it")


class Candidates(BaseModel):
    rules: list[Candidate] = Field(description="often none")


DISTIL = Prompt(
    "distil",
    f"""From the numbered facts about a project, propose up to {_MOST} standing rules for its coding assistant: a
convention that the user insists on, or a pitfall that was met more than once. Each involves a fact marked new. A rule
is read on every turn, so propose only what would often change what the assistant does here. No general advice, no mere
description, nothing that the present rules cover. Write in the language of the facts and in their words.""",
    Candidates,
    800,
)


def keep_candidates(connection: Connection, settings: Settings, sitting: Sitting, reply: Candidates) -> list[str]:
    """The ids of those that were proposed."""
    proposed = []
    for each in reply.rules[:_MOST]:
        text, evidence = screened(each.text, settings, limits.RULE_CHARS), sitting.evidence(connection, each.facts)
        if not text or not _supported(text, evidence) or borrows(text, evidence, sitting.others(evidence)):
            continue
        ids = sorted(fact.id for fact in evidence)
        rule = Rule(
            project_id=evidence[0].project_id,
            # So that the marker of a purged candidate keeps it from coming back.
            id=derived_id("r", *ids),
            text=text,
            state="proposed",
            author=DISTILLED,
            created_at=clock.now(),
            valid_to=end_of(None, evidence),
        )
        if _known(connection, rule, set(ids)):
            continue
        try:
            propose(connection, rule, "service")
        except Conflict:
            break
        cite(connection, rule.id, [fact.ref for fact in evidence])
        inherit_topics(connection, rule.ref, ids)
        proposed.append(rule.id)
    return proposed


def _supported(text: str, evidence: Sequence[Fact]) -> bool:
    """By the user once, or by the assistant's experience twice."""
    if len(evidence) < 2 and not any(fact.authority >= Authority.USER for fact in evidence):
        return False
    said = words_of("\n".join(fact.text for fact in evidence))
    reverses = any(fact.authority >= Authority.USER and may_contradict(text, fact.text) for fact in evidence)
    return is_grounded(text, evidence) and share_within(words_of(text), said) >= _SPECIFIC_SHARE and not reverses


def _known(connection: Connection, rule: Rule, evidence: set[str]) -> bool:
    """In these words or from these facts; in force, waiting, turned down, forgotten or purged."""
    if same_rules(connection, rule) or excluded(connection, rule.project_id, [rule.id]):
        return True
    words, claims = words_of(rule.text), terms_of(rule.text)
    for other in select_rules(connection, seen_from(rule.project_id), hidden=True):
        alike = share_within(words, words_of(other.text)) >= _SAME_SHARE
        if alike and not opposed(claims, terms_of(other.text)):
            return True
        if other.id == rule.id or evidence <= {ref.id for ref in evidence_of(connection, other.ref)}:
            return True
    return False
