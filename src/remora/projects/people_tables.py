from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table

from remora.store.schema import metadata

# No export carries who may enter, and no restore takes it back to an earlier state.
_ACCESS = {"local": True, "access": True}

# A row is never deleted, so that nobody else comes by the name and what was kept under it.
people = Table(
    "people",
    metadata,
    Column("name", String, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    info=_ACCESS,
)

tokens = Table(
    "tokens",
    metadata,
    # SHA-256. A token is random and long, so a slow hash would add nothing.
    Column("digest", String, primary_key=True),
    Column("id", String, nullable=False),
    Column("person", String, nullable=False),
    Column("label", String),
    Column("created_at", BigInteger, nullable=False),
    info=_ACCESS,
)

grants = Table(
    "grants",
    metadata,
    Column("person", String, primary_key=True),
    # The team's scope.
    Column("team", String, primary_key=True),
    # read, write or admin.
    Column("level", String, nullable=False),
    Index("grants_by_team", "team"),
    info=_ACCESS,
)

# Who stored a thing for the team.
authors = Table(
    "authors",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("person", String, nullable=False),
    # It is a copy of something private.
    Column("shared", Boolean, nullable=False, default=False),
)
