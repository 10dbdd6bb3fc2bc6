from sqlalchemy import BigInteger, Column, Integer, String, Table, Text

from remora.store.schema import metadata

# One row for each piece of work, however often it is asked for.
jobs = Table(
    "jobs",
    metadata,
    Column("kind", String, primary_key=True),
    # What to work on, such as a project's id. Empty for work on the whole home.
    Column("key", String, primary_key=True),
    # Null once it has failed for good.
    Column("run_at", BigInteger),
    # Counts requests, so that one made during a run is not lost when that run ends.
    Column("requests", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    info={"local": True},
)
