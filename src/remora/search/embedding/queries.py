"""What the backlog and its job both ask of the database."""

from sqlalchemy import Connection, and_, bindparam, exists, select

from remora.projects.tables import revisions
from remora.search.tables import passages, vectors

LACKS_VECTOR = and_(
    passages.c.state != "erased",
    passages.c.state != "hidden",
    ~exists().where(vectors.c.passage_id == passages.c.id, vectors.c.model == bindparam("model")),
)


def projects_with_passages(connection: Connection) -> list[str]:
    return list(connection.scalars(select(revisions.c.project)))
