from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table, Text

from remora.store.schema import metadata

# The bytes stay with the host. The name and a document's text are in passages.
attachments = Table(
    "attachments",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("session", String, nullable=False),
    # image or file
    Column("kind", String, nullable=False),
    Column("name", String, nullable=False),
    # The host's file, or the folder that holds it if its name must not be kept.
    Column("path", String, nullable=False),
    # SHA-256, in hex.
    Column("digest", String, nullable=False),
    Column("size", BigInteger),
    Column("time", BigInteger, nullable=False),
    # waiting, done, or absent: the file was not there to be read.
    Column("reading", String, nullable=False),
    # Why its text is not searchable, or not all of it.
    Column("note", Text),
    Column("hidden", Boolean, nullable=False),
    Index("attachments_by_session", "project_id", "session"),
)
