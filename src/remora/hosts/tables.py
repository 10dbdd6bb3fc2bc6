from sqlalchemy import BigInteger, Column, String, Table

from remora.store.schema import metadata

sightings = Table(
    "sightings",
    metadata,
    Column("host", String, primary_key=True),
    Column("place", String, primary_key=True),
    Column("version", String, nullable=False),
    Column("time", BigInteger, nullable=False),
    info={"local": True},
)
