from sqlalchemy import BigInteger, Column, Integer, String, Table

from remora.store.schema import metadata

audit = Table(
    "audit",
    metadata,
    # Begins with the time, so that ids sort in order and never collide between homes.
    Column("id", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    # Not `project_id`: an entry stays as written when its project is merged or purged.
    Column("project", String, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("ref", String),
    Column("count", Integer, nullable=False),
    sqlite_with_rowid=False,
)
