from sqlalchemy import Column, String, Table

from remora.store.schema import metadata

# Holds no text, so it outlasts a purge, and a fork cannot bring back what was purged from its parent.
first_seen = Table(
    "first_seen",
    metadata,
    Column("key", String, primary_key=True),
    Column("session", String, nullable=False),
    info={"local": True},
    sqlite_with_rowid=False,
)
