from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from remora.store.schema import metadata

sessions = Table(
    "sessions",
    metadata,
    Column("project_id", String, primary_key=True),
    # The host's own id.
    Column("id", String, primary_key=True),
    Column("agent", String, nullable=False),
    Column("workspace", String),
    Column("branch", String),
    Column("parent", String),
    # Null until the host gives one. Empty for good once it could give away something that was kept out.
    Column("title", Text),
    Column("started_at", BigInteger),
    Column("updated_at", BigInteger),
    Column("compacted_at", BigInteger),
    # How many messages have come in: the next one's position.
    Column("received", Integer, nullable=False),
    # The newest user message, which the next answer belongs to.
    Column("turn", String),
    Column("hidden", Boolean, nullable=False),
)

# A message's text is in its passages. A session reads in order of time, then position.
messages = Table(
    "messages",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("session", String, nullable=False),
    Column("key", String, nullable=False),
    Column("role", String, nullable=False),
    Column("speaker", String),
    Column("time", BigInteger, nullable=False),
    Column("zone", String),
    Column("position", Integer, nullable=False),
    Column("turn", String),
    # An answer that only repeats what memory had shown. It stays in the transcript and out of recall.
    Column("archived", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("messages_in_order", "project_id", "session", "time", "position"),
    sqlite_with_rowid=False,
)

# What memory has put in front of a conversation.
showings = Table(
    "showings",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("session", String, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("ref", String, primary_key=True),
    # recall, brief or tool
    Column("via", String, nullable=False),
)
