from sqlalchemy import BigInteger, Column, String, Table, Text

from remora.store.schema import metadata

# Folders of archives that the service keeps up with, and from what time on.
watches = Table(
    "watches",
    metadata,
    # Two machines may have the same path, and their owners different wishes.
    Column("node", String, primary_key=True, default=""),
    Column("host", String, primary_key=True),
    Column("path", String, primary_key=True),
    Column("since", BigInteger, nullable=False),
    info={"local": True},
)

# How far each archive has been read.
archives = Table(
    "archives",
    metadata,
    Column("path", String, primary_key=True),
    Column("host", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("modified", BigInteger, nullable=False),
    Column("offset", BigInteger, nullable=False),
    # Messages before this time were passed over.
    Column("since", BigInteger, nullable=False),
    # Why it cannot be read.
    Column("problem", Text),
    info={"local": True, "read_positions": True},
)
