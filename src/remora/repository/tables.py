from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from remora.store.schema import metadata

# A commit's message is in its passages. Its id outlives a rebase, and so does forgetting it.
commits = Table(
    "commits",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("hash", String, nullable=False),
    # Which of the project's repositories it was last seen in.
    Column("repository", String, nullable=False),
    Column("author", Text, nullable=False),
    # The author's date.
    Column("time", BigInteger, nullable=False),
    Column("committed_at", BigInteger, nullable=False),
    Column("files", JSON, nullable=False),
    Column("issues", JSON, nullable=False),
    Column("with_diff", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("commits_by_hash", "project_id", "hash"),
)

# How far each project has been read.
syncs = Table(
    "syncs",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("repository", String, primary_key=True),
    Column("checkout", String, nullable=False),
    # Digests of what the history and the docs were last read from.
    Column("history", String),
    Column("docs", String),
    # The number of commits at the last survey, and at the last one by a model.
    Column("surveyed", Integer),
    Column("studied", Integer),
    # The project's revision up to which texts have been looked through for names.
    Column("revision", BigInteger),
    Column("head", String),
    Column("synced_at", BigInteger),
    Column("problem", Text),
    info={"local": True},
)
