import pytest
from sqlalchemy import create_engine

from remora.store.migrate import upgrade


def schema(connection):
    rows = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'")
    return {name: sql and sorted(line.strip(" \t,") for line in sql.splitlines()) for name, sql in rows}


@pytest.mark.sqlite
def test_the_migrations_build_the_schema_that_a_new_home_gets(app):
    with create_engine("sqlite://").begin() as migrated, app.db.read() as new:
        upgrade(migrated)
        assert schema(migrated) == schema(new)
