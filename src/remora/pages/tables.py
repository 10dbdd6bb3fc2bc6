"""A page is its settings and a series of versions. A version is an order of lines, which never change.

Each line is a thing that cites its evidence, so it leaves the page and all its history when that evidence goes.
"""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from remora.store.schema import metadata


def _settings() -> list[Column[Any]]:
    """Null leaves one to the project's defaults."""
    return [
        Column("size", Integer),
        Column("depth", String),
        Column("tags", JSON(none_as_null=True)),
        Column("kinds", JSON(none_as_null=True)),
        Column("trigger", String),
        Column("interval", Integer),
        Column("update", String),
    ]


pages = Table(
    "pages",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    # knowledge, summary, card or profile.
    Column("kind", String, nullable=False),
    # Which built-in page it is, or the session or peer that it is about. Empty for a page that someone added.
    Column("key", String, nullable=False),
    Column("observer", String, nullable=False),
    Column("name", String, nullable=False),
    Column("question", Text, nullable=False),
    Column("response_schema", JSON(none_as_null=True)),
    *_settings(),
    Column("enabled", Boolean, nullable=False),
    Column("version", String),
    # What the model has been shown: digests of the question and the evidence, or a count of a session's messages.
    Column("asked", String, nullable=False),
    Column("seen", String, nullable=False),
    Column("covered", Integer, nullable=False),
    # The time of the last of those messages.
    Column("covered_until", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("consolidated_at", BigInteger),
    # When its trigger was last acted on, and when the model was last called for it.
    Column("checked_at", BigInteger),
    Column("called_at", BigInteger),
    Column("error", String),
    Column("hidden", Boolean, nullable=False),
    Index("pages_by_kind", "project_id", "kind", "key"),
    Index("pages_by_time", "project_id", "kind", "covered_until"),
)

page_defaults = Table(
    "page_defaults",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    *_settings(),
)

page_versions = Table(
    "page_versions",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("ref", String, nullable=False),
    Column("number", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
    # digest, model, person or agent.
    Column("author", String, nullable=False),
    Index("page_versions_by_page", "project_id", "ref"),
)

page_lines = Table(
    "page_lines",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("page", String, nullable=False),
    Column("text", Text, nullable=False),
    # digest, model, data (the model's, by the response schema) or person.
    Column("origin", String, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # Found only when the past is searched.
    Column("archived", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("page_lines_by_page", "project_id", "page"),
)

page_layout = Table(
    "page_layout",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("version", String, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("ref", String, nullable=False),
    Column("section", Text, nullable=False),
    # `placed` or `struck` by hand, which no refresh undoes; otherwise empty.
    Column("hand", String, nullable=False),
)
