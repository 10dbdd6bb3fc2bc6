from sqlalchemy import Column, String, Table, Text

from remora.store.schema import metadata

# The title of a session, put away for as long as a message that it may repeat is forgotten.
hidden_titles = Table(
    "hidden_titles",
    metadata,
    Column("project_id", String, primary_key=True),
    Column("ref", String, primary_key=True),
    Column("title", Text),
)
