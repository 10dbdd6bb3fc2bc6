"""Passages are the searchable pieces of everything Remora holds; vectors are their embeddings."""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, LargeBinary, String, Table, Text

from remora.store.schema import SERIAL, metadata

passages = Table(
    "passages",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("project_id", String, nullable=False),
    Column("kind", String, nullable=False),
    # The id of the message, fact or other thing. Its passages, joined in `part` order, are its whole text.
    Column("ref", String, nullable=False),
    Column("part", Integer, nullable=False),
    Column("source_id", String),
    Column("role", String),
    Column("speaker", String),
    Column("time", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    # Half-open intervals in which it is true and in which it was believed. Null is unbounded.
    Column("valid_from", BigInteger),
    Column("valid_to", BigInteger),
    Column("known_from", BigInteger),
    Column("known_to", BigInteger),
    # Null for everyone in the project; otherwise the only session that may find it.
    Column("audience", String),
    Column("weight", Float, nullable=False),
    # live, archived, hidden, or erased: a row without text that tells every index to let go.
    Column("state", String, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index("passages_by_ref", "project_id", "ref", "part", unique=True),
    Index("passages_by_revision", "project_id", "revision"),
    sqlite_autoincrement=True,
)

vectors = Table(
    "vectors",
    metadata,
    Column("passage_id", SERIAL, primary_key=True, autoincrement=False),
    Column("project_id", String, nullable=False),
    Column("model", String, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index("vectors_by_revision", "project_id", "revision"),
)
