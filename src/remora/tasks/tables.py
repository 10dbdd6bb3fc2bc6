from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table, Text

from remora.store.schema import metadata

tasks = Table(
    "tasks",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("text", Text, nullable=False),
    # pending, in_progress, completed or cancelled
    Column("status", String, nullable=False),
    # `user`, or the assistant that created it.
    Column("author", String, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("start_at", BigInteger),
    Column("due_at", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    # The last change by a person or an agent. The patrol leaves it alone.
    Column("updated_at", BigInteger, nullable=False),
    Column("closed_at", BigInteger),
    Column("hidden", Boolean, nullable=False),
    Index("tasks_by_closing", "project_id", "closed_at"),
)

task_notes = Table(
    "task_notes",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    # `user`, `patrol`, or an assistant's name.
    Column("author", String, nullable=False),
    Column("text", Text, nullable=False),
)

# What a model made of a late task from the rest of memory.
task_reviews = Table(
    "task_reviews",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("id", String, primary_key=True),
    Column("ref", String, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Index("task_reviews_by_task", "project_id", "ref"),
)
