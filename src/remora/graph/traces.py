"""An entity's id is a digest of its name, and would confirm a guess. So it goes with its last evidence."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from remora.graph.identity import Identity, is_entity
from remora.graph.indexing import named_since_indexed
from remora.graph.tables import entity_aliases, entity_mentions, entity_merges, entity_notes, review_cards
from remora.projects.finding import scopes_under
from remora.projects.scopes import seen_from
from remora.search.tables import passages
from remora.store.database import batches

_NAMING = (entity_mentions.c.entity, entity_notes.c.entity, entity_aliases.c.alias)


def drop_traces(connection: Connection, purged: Iterable[str]) -> None:
    """After a purge in these scopes."""
    purged = set(purged)
    for scope in purged:
        standing = select(passages.c.id).where(passages.c.id == entity_mentions.c.passage, passages.c.part >= 0)
        connection.execute(entity_mentions.delete().filter_by(project_id=scope).where(~standing.exists()))
    for scope in connection.scalars(select(entity_merges.c.project_id).union(select(review_cards.c.project_id))).all():
        around = [*{*seen_from(scope), *scopes_under(connection, scope)}]
        if purged.isdisjoint(around):
            continue
        decided = {row.id: row.part_of for row in connection.execute(select(entity_merges).filter_by(project_id=scope))}
        rated = filter(is_entity, connection.scalars(select(review_cards.c.ref).filter_by(project_id=scope)))
        gone = _unnamed(connection, around, {*rated, *decided, *filter(None, decided.values())})
        for batch in batches(gone):
            connection.execute(review_cards.delete().filter_by(project_id=scope).where(review_cards.c.ref.in_(batch)))
        _drop_decisions(connection, scope, Identity(decided, ()), gone)


def _unnamed(connection: Connection, scopes: Sequence[str], ids: set[str]) -> set[str]:
    for column in _NAMING:
        query = select(column).distinct().where(column.table.c.project_id.in_(scopes))
        ids = ids - {id_ for batch in batches(ids) for id_ in connection.scalars(query.where(column.in_(batch)))}
    return ids.difference(*(named_since_indexed(connection, scope) for scope in scopes)) if ids else ids


def _drop_decisions(connection: Connection, scope: str, identity: Identity, gone: set[str]) -> None:
    """The names that stay are still one entity."""
    own, ending = entity_merges.c.project_id == scope, set(gone)
    for root in {identity.root(id_) for id_ in gone}:
        if staying := [id_ for id_ in identity.members(root) if id_ not in gone]:
            others = entity_merges.c.id.in_(staying[1:])
            connection.execute(entity_merges.update().where(own, others).values(part_of=staying[0]))
            ending.update({staying[0]} - {root})
    for batch in batches(ending):
        connection.execute(entity_merges.delete().where(own, entity_merges.c.id.in_(batch)))
