from sqlalchemy import DDL, BigInteger, Column, Integer, String, Table, event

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

for _change in ("UPDATE", "DELETE"):
    _refusal = "BEGIN SELECT RAISE(ABORT, 'the audit is append-only'); END"
    _trigger = f"CREATE TRIGGER audit_no_{_change.lower()} BEFORE {_change} ON audit {_refusal}"
    event.listen(audit, "after_create", DDL(_trigger))  # type: ignore[no-untyped-call]
