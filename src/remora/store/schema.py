"""What every package's tables share.

A table that belongs to a project has a `project_id` column, and ids that mean the same in any home.
That is all that merging, exporting and purging a project need to know about it.
A table marked `info={"local": True}` describes this machine, and is not exported.
One that is also marked `read_positions` is emptied by a restore, so that what it tracks is read again.
"""

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s"})

# SQLite numbers rows by itself only for a column declared exactly INTEGER.
SERIAL = BigInteger().with_variant(Integer, "sqlite")
