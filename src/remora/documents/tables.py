from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, String, Table, Text

from remora.store.schema import metadata

# A document's text is in its passages.
documents = Table(
    "documents",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("title", Text, nullable=False),
    # A digest of the title, whatever its case.
    Column("title_key", String, nullable=False),
    # Whether the title was given, and not taken from the file.
    Column("titled", Boolean, nullable=False),
    # Relative for a file in the project's folder.
    Column("path", Text),
    Column("tags", JSON, nullable=False),
    # user, agent, repository or survey.
    Column("origin", String, nullable=False),
    # Which of the project's repositories it was found in.
    Column("repository", String),
    Column("digest", String, nullable=False),
    # Why it is not whole.
    Column("note", Text),
    Column("time", BigInteger, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("documents_by_title", "project_id", "title_key"),
    Index("documents_by_origin", "project_id", "origin"),
)

# A request to store a document, and what became of it.
intakes = Table(
    "intakes",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("ref", String, nullable=False),
    # Tells a retry from another request under the same idempotency key.
    Column("digest", String, nullable=False),
    # What to read, until that is done.
    Column("order", JSON(none_as_null=True)),
    # waiting, added, replaced, unchanged or failed.
    Column("state", String, nullable=False),
    Column("note", Text),
    Column("time", BigInteger, nullable=False),
    Column("hidden", Boolean, nullable=False),
)
