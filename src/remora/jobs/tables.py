from sqlalchemy import BigInteger, Column, Integer, String, Table, Text

from remora.store.schema import metadata

# One row for each piece of work, however often it is asked for.
jobs = Table(
    "jobs",
    metadata,
    Column("kind", String, primary_key=True),
    # What to work on, such as a project's id. Empty for work on the whole home.
    Column("key", String, primary_key=True),
    # The only node that can do it. Empty if any can.
    Column("node", String, primary_key=True, default=""),
    # Null once it has failed for good.
    Column("run_at", BigInteger),
    # Counts requests, so that one made during a run is not lost when that run ends.
    Column("requests", BigInteger, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    # The worker that is running it, and the end of its lease by the database's clock. Unused on SQLite.
    Column("holder", String),
    Column("held_until", BigInteger),
    info={"local": True},
)
