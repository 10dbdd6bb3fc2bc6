from sqlalchemy import BigInteger, Column, Connection, Integer, String, Table, event

from remora.store.schema import metadata

audit = Table(
    "audit",
    metadata,
    # Begins with the time, so that ids sort in order and never collide between homes.
    Column("id", String, primary_key=True),
    Column("time", BigInteger, nullable=False),
    # Not `project_id`: an entry stays as written when its project is merged or purged.
    Column("project", String, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("ref", String),
    Column("count", Integer, nullable=False),
    sqlite_with_rowid=False,
)


def guard_audit(connection: Connection) -> None:
    """Has the database refuse to change or delete an entry."""
    message = "'the audit is append-only'"
    refusal = f"BEGIN SELECT RAISE(ABORT, {message}); END"
    if connection.dialect.name == "postgresql":
        body = f"BEGIN RAISE integrity_constraint_violation USING MESSAGE = {message}; END"
        connection.exec_driver_sql(f"CREATE FUNCTION audit_refusal() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        refusal = "FOR EACH ROW EXECUTE FUNCTION audit_refusal()"
    for change in ("UPDATE", "DELETE"):
        connection.exec_driver_sql(f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit {refusal}")


event.listen(audit, "after_create", lambda _, connection, **__: guard_audit(connection))
