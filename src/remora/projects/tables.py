from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table

from remora.store.schema import metadata

projects = Table(
    "projects",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("project", String, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    # An index that began before this revision must be built again, on whichever node it is.
    Column("floor", BigInteger, nullable=False, default=0),
    info={"local": True},
)

# Each folder that a project was seen in.
places = Table(
    "places",
    metadata,
    Column("key", String, primary_key=True),
    # What the file system calls the folder, whatever its name. Empty if it did not exist.
    Column("identity", String, primary_key=True),
    Column("project_id", String, nullable=False),
    Column("path", String, nullable=False),
    # A digest of the git remote, whose URL may hold a password.
    Column("remote", String),
    Column("seen_at", BigInteger, nullable=False),
    Index("places_by_identity", "identity"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("alias", String, primary_key=True),
    Column("project_id", String, nullable=False),
)

# Every flip of every switch, so that what was said while capture was off can be told from the rest later.
switches = Table(
    "switches",
    metadata,
    Column("project_id", String, primary_key=True),
    # Empty for the whole project.
    Column("session", String, primary_key=True),
    Column("feature", String, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("enabled", Boolean, nullable=False),
)

# What was kept out or purged, by id alone. Every reader, import and restore obeys these.
exclusions = Table(
    "exclusions",
    metadata,
    Column("project_id", String, primary_key=True),
    # A thing's id. For a session, or `*` for the project, it covers what was said until `time`.
    Column("ref", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# What is hidden, and the id of the thing whose forgetting hid it.
forgettings = Table(
    "forgettings",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("cause", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Index("forgettings_by_cause", "cause"),
)

# `citer` rests on `ref`. The row is kept in the project of `ref`.
evidence = Table(
    "evidence",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("citer", String, primary_key=True),
    Index("evidence_by_citer", "citer", "project_id", "ref"),
)
