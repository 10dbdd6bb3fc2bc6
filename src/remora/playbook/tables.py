from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table, Text

from remora.store.schema import metadata

rules = Table(
    "rules",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("text", Text, nullable=False),
    # proposed, rejected, active, retired, misleading or replaced. An active rule may have expired.
    Column("state", String, nullable=False),
    # `user`, or the assistant that proposed it.
    Column("author", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # When it applies. Half-open; null is unbounded.
    Column("valid_from", BigInteger),
    Column("valid_to", BigInteger),
    # The rule that it is a new wording of.
    Column("replaces", String),
    Column("hidden", Boolean, nullable=False),
    Index("rules_by_state", "project_id", "state", "valid_to"),
)

# One vote for each conversation, so that an agent gains nothing by repeating itself.
rule_votes = Table(
    "rule_votes",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("voter", String, primary_key=True),
    Column("helpful", Boolean, nullable=False),
)
