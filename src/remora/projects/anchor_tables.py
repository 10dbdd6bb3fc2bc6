from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table, Text

from remora.store.schema import metadata

# A file or symbol that a fact, rule or page names. `repository` writes these, and any view reads them.
anchors = Table(
    "anchors",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    # A digest of `name`, so that a purge can cut the name itself.
    Column("key", String, primary_key=True),
    # As the text has it.
    Column("name", Text, nullable=False),
    # Which of the project's repositories, and where in it the name was first found.
    Column("repository", String, nullable=False),
    Column("branch", String),
    Column("commit", String),
    Column("first_path", Text, nullable=False),
    # Where it is now. The symbol is null for a file.
    Column("path", Text, nullable=False),
    Column("symbol", Text),
    # The branch that it is judged on, and the commit at which that was last done.
    Column("judged_on", String),
    Column("judged_at", String),
    # Whether any commit has had it. What was never committed cannot be gone.
    Column("committed", Boolean, nullable=False),
    Column("gone_at", BigInteger),
    # A person has said that the memory holds without it.
    Column("dismissed", Boolean, nullable=False),
    Index("anchors_by_absence", "project_id", "gone_at"),
    info={"drawn": True},
)
