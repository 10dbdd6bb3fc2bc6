from sqlalchemy import BigInteger, Column, Integer, String, Table

from remora.store.schema import metadata

# On a shared database, the provider that a node last reported, and since when it has been chosen. One row at most.
model_choice = Table(
    "model_choice",
    metadata,
    # A digest, since an address may hold a password.
    Column("choice", String, primary_key=True),
    Column("since", BigInteger, nullable=False),
    info={"local": True},
)

model_usage = Table(
    "model_usage",
    metadata,
    # The date where the service runs.
    Column("day", String, primary_key=True),
    Column("purpose", String, primary_key=True),
    Column("model", String, primary_key=True),
    Column("calls", Integer, nullable=False),
    Column("failed", Integer, nullable=False),
    Column("input", BigInteger, nullable=False),
    Column("output", BigInteger, nullable=False),
    Column("cached", BigInteger, nullable=False),
    Column("reasoning", BigInteger, nullable=False),
    info={"local": True},
)
