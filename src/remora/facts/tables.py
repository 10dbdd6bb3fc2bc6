from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, String, Table, Text

from remora.store.schema import metadata

facts = Table(
    "facts",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("text", Text, nullable=False),
    # Shared by real duplicates, which are read, replaced and forgotten as one.
    Column("fingerprint", String, nullable=False),
    Column("subject", String),
    # Valid time: when it is true. Half-open; null is unbounded.
    Column("valid_from", BigInteger),
    Column("valid_to", BigInteger),
    # Recorded time: when Remora learnt it, and when it learnt better.
    Column("recorded_at", BigInteger, nullable=False),
    Column("superseded_at", BigInteger),
    Column("superseded_by", String),
    # The way it came in: said, tool, owner, extracted or dreamt.
    Column("source", String, nullable=False),
    Column("authority", Integer, nullable=False),
    # Whose view it is: `shared`, which all read, or an assistant's name.
    Column("observer", String, nullable=False),
    # The peer that it is about, if any: `user`, or an assistant's name.
    Column("about", String),
    # world, experience or observation.
    Column("kind", String, nullable=False, server_default="world"),
    # What an observation is: deduction, pattern or contradiction.
    Column("basis", String),
    Column("session", String),
    Column("session_only", Boolean, nullable=False),
    Column("branch", String),
    # The speaker's, in which its dates are days.
    Column("zone", String),
    Column("importance", Float, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("correction", Boolean, nullable=False),
    Column("pinned", Boolean, nullable=False),
    # Facts on one subject that a person declared compatible share this.
    Column("settled_at", BigInteger),
    Column("used_at", BigInteger, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("facts_by_fingerprint", "project_id", "fingerprint"),
    Index("facts_by_subject", "project_id", "subject"),
    Index("facts_by_importance", "project_id", "archived", "pinned", "importance", "recorded_at"),
    Index("facts_by_observer", "project_id", "observer", "id"),
    Index("facts_by_end", "project_id", "valid_to"),
    Index("facts_by_successor", "project_id", "superseded_by"),
)

# What Remora changed by itself: a row for each fact that a change touched.
fact_changes = Table(
    "fact_changes",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("successor", String),
    # superseded, merged or retired.
    Column("why", String, nullable=False),
    # The fact's changed columns, none of which holds text.
    Column("before", JSON, nullable=False),
    Column("after", JSON, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("undone_at", BigInteger),
)
