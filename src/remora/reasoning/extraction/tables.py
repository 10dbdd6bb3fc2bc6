from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from remora.store.schema import metadata

# Each message that may be sent to the model, or has been. That consent does not travel to another home.
extractions = Table(
    "extractions",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("session", String, nullable=False),
    # waiting; alone, after its batch has failed; failed; or done.
    Column("state", String, nullable=False),
    # When it came to this state.
    Column("time", BigInteger, nullable=False),
    Column("tokens", Integer, nullable=False),
    # It does not wait for a batch to fill.
    Column("urgent", Boolean, nullable=False),
    # A person asked for it, and new turns go first.
    Column("history", Boolean, nullable=False),
    # It opened a call that was too small to be worth its prompt.
    Column("early", Boolean, nullable=False),
    Column("error", String),
    Index("extractions_by_state", "state", "project_id", "session"),
    Index("extractions_by_time", "state", "time"),
    info={"local": True},
)

missions = Table(
    "missions",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("mission", Text, nullable=False),
    Column("detail", String, nullable=False),
)
