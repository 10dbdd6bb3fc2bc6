"""How much an observation rests on."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, select

from remora.facts.fact import Fact, facts_by_id
from remora.projects.tables import evidence
from remora.store.database import batches


def proof_counts(connection: Connection, chosen: Iterable[Fact]) -> dict[str, int]:
    """For each observation among them, the different statements that it cites. Other facts cost no query."""
    projects = {fact.id: fact.project_id for fact in chosen if fact.kind == "observation"}
    cited = defaultdict(list)
    for batch in batches(projects):
        for row in connection.execute(select(evidence).where(evidence.c.citer.in_(batch))):
            cited[row.citer].append(row.ref)
    return {
        id_: len({fact.fingerprint for fact in facts_by_id(connection, project, cited[id_]).values()})
        for id_, project in projects.items()
    }


def observation_label(basis: str, proof: int | None) -> str:
    return f"observation ({basis}{f', from {proof} facts' if proof else ''})"
