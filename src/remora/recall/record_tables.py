from sqlalchemy import JSON, BigInteger, Column, Float, String, Table

from remora.store.schema import metadata

# The latest automatic recalls, by id and score alone.
recalls = Table(
    "recalls",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("session", String, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("took_ms", Float, nullable=False),
    Column("outcome", String, nullable=False),
    # Each injected thing's id, score and the parts of that score.
    Column("entries", JSON, nullable=False),
    info={"local": True},
)

# What a person said of one thing in one recall.
recall_marks = Table(
    "recall_marks",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("recall", String, primary_key=True),
    # helpful, wrong, or none once it is taken back.
    Column("verdict", String, nullable=False),
    Column("score", Float, nullable=False),
    Column("time", BigInteger, nullable=False),
)
