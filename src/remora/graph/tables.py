"""An entity has no row: its id is a digest of its name, and each row that holds text points at its evidence.

The audit outlasts a purge, so it names no entity. Rows that two homes can both change say when in `changed_at`.
"""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, String, Table, Text

from remora.store.schema import SERIAL, metadata

# What a fact says of an entity. A purge that cuts into a thing takes the rows that were `drawn` from it.
entity_notes = Table(
    "entity_notes",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("entity", String, primary_key=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("description", Text, nullable=False),
    # The ids, between spaces, that this evidence seemed to name until a person split it off.
    Column("instead_of", String, nullable=False, server_default=""),
    Index("entity_notes_by_entity", "project_id", "entity"),
    info={"drawn": True},
)

entity_aliases = Table(
    "entity_aliases",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("entity", String, primary_key=True),
    # The id that the alias would have as an entity of its own.
    Column("alias", String, primary_key=True),
    Column("name", Text, nullable=False),
    info={"drawn": True},
)

# A relation holds for as long as the fact `ref` does.
relations = Table(
    "relations",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("link", String, primary_key=True),
    Column("source", String, nullable=False),
    Column("type", Text, nullable=False),
    Column("target", String, nullable=False),
    Index("relations_by_source", "project_id", "source"),
    Index("relations_by_target", "project_id", "target"),
    info={"drawn": True},
)

# A person's word on whose name a name is. It outranks any alias.
entity_merges = Table(
    "entity_merges",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    # Null: it stands alone.
    Column("part_of", String),
    Column("time", BigInteger, nullable=False),
    info={"changed_at": "time"},
)

# An index of where entities are named. It holds places and no text, so a purge of the passage leaves no name here.
entity_mentions = Table(
    "entity_mentions",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("entity", String, primary_key=True),
    Column("passage", SERIAL, primary_key=True, autoincrement=False),
    Column("start", Integer, nullable=False),
    # Zero if the name is not in the passage, but in a note or the fact's subject.
    Column("length", Integer, nullable=False),
    # `letters_of` the name, so that looking for a part of one reads few passages.
    Column("letters", BigInteger, nullable=False),
    Index("entity_mentions_by_passage", "passage"),
    sqlite_with_rowid=False,
    info={"local": True},
)

# The last passage that the index took in.
entity_progress = Table(
    "entity_progress",
    metadata,
    # Not `project_id`: a merge must not carry it into a project with other revisions.
    Column("project", String, primary_key=True),
    Column("seen_revision", BigInteger, nullable=False),
    Column("seen_passage", BigInteger, nullable=False),
    info={"local": True},
)

# The FSRS state of each fact and entity that was rated.
review_cards = Table(
    "review_cards",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("ref", String, nullable=False),
    Column("stability", Float, nullable=False),
    Column("difficulty", Float, nullable=False),
    Column("due", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    info={"changed_at": "updated_at"},
)
