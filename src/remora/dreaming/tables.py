from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table

from remora.store.schema import metadata

# The facts that a stage of consolidation has read.
dreamt = Table(
    "dreamt",
    metadata,
    Column("project_id", String, primary_key=True),
    # observe or distil.
    Column("stage", String, primary_key=True),
    Column("ref", String, primary_key=True),
    # The model's reply was unusable. It is tried again only on request.
    Column("failed", Boolean, nullable=False),
)

# The facts that an observation was drawn from. These rows hold no text and outlive a purge of the observation,
# so that one whose evidence is gone can be told from one that a person removed.
groundings = Table(
    "groundings",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("observation", String, primary_key=True),
    Column("ref", String, primary_key=True),
    # How many facts there were.
    Column("size", Integer, nullable=False),
    # The end that they give it. Any other end was set by a person.
    Column("ends", BigInteger),
    Index("groundings_by_fact", "project_id", "ref"),
)

consolidations = Table(
    "consolidations",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    info={"local": True},
)

# Small talk that tidying took out of search.
tidied_messages = Table(
    "tidied_messages",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    # The change, which all the messages of one run share.
    Column("id", String, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("undone_at", BigInteger),
)
