"""What people share. `scope` is where the original is, and `team` where its copy is.

They have no `project_id`, since a copy must still be found once its original's scope has been purged.
"""

from sqlalchemy import BigInteger, Boolean, Column, String, Table

from remora.store.schema import metadata

shares = Table(
    "shares",
    metadata,
    Column("scope", String, primary_key=True),
    Column("team", String, primary_key=True),
    # A thing's id, or the name of a standing choice.
    Column("what", String, primary_key=True),
    Column("standing", Boolean, primary_key=True),
    # False once it is taken back, which for a thing beats any standing choice.
    Column("shared", Boolean, nullable=False),
    info={"access": True},
)

copies = Table(
    "copies",
    metadata,
    Column("scope", String, primary_key=True),
    Column("team", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("original", String, primary_key=True),
    Column("copy", String, nullable=False),
    # A digest of the original as it was copied.
    Column("seen", String, nullable=False),
)

# The revision of the scope that the team's copies stand at.
mirrors = Table(
    "mirrors",
    metadata,
    Column("scope", String, primary_key=True),
    Column("team", String, primary_key=True),
    Column("seen_revision", BigInteger, nullable=False),
)
