from sqlalchemy import BigInteger, Column, Index, String, Table

from remora.store.schema import metadata

# Writes that a server has carried out, by a digest. A machine sends one again if the reply did not reach it.
receipts = Table(
    "receipts",
    metadata,
    Column("key", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Index("receipts_by_time", "time"),
    info={"local": True},
)
