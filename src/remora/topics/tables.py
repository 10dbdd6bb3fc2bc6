from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, String, Table, Text

from remora.store.schema import metadata

topics = Table(
    "topics",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("description", Text, nullable=False),
    Column("aliases", JSON, nullable=False),
    # The wider topic that it is part of. There are two levels.
    Column("parent", String),
    Column("created_at", BigInteger, nullable=False),
    Column("hidden", Boolean, nullable=False),
)

# `ref` is filed under `topic`. The row is kept in the project of `ref`.
filings = Table(
    "filings",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("topic", String, primary_key=True),
    Index("filings_by_topic", "topic"),
)
