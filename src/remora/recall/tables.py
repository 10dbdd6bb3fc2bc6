from sqlalchemy import JSON, BigInteger, Boolean, Column, String, Table

from remora.store.schema import metadata

# What a conversation's brief was settled on when it began, by id alone.
briefings = Table(
    "briefings",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("session", String, primary_key=True),
    Column("began_at", BigInteger, nullable=False),
    Column("facts", JSON, nullable=False),
    Column("tasks", JSON, nullable=False),
    Column("more_tasks", Boolean, nullable=False),
    Column("pages", JSON, nullable=False),
    # Every rule that it has been shown.
    Column("rules", JSON, nullable=False),
    info={"local": True},
)

# Pairs of statements that looked opposed, and that a person said can both stand.
reconciled = Table(
    "reconciled",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("other", String, primary_key=True),
)
