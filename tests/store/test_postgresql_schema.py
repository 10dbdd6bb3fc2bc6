from contextlib import closing

from remora.assembly import load_declarations, open_app
from remora.store.database import backend_for
from remora.store.migrate import upgrade
from remora.store.schema import metadata
from tests.conftest import Caller

SCHEMA = """
    SELECT concat_ws(' ', table_name, column_name, data_type, collation_name, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public' AND table_name != 'alembic_version'
    UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename != 'alembic_version'
    UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger
"""
DIRECTORY = {"places", "aliases"}
"""They lead to a project, so they are read before one is known."""


def test_the_migrations_build_the_schema_that_a_new_database_gets(postgres, postgres_url, app, home):
    migrated = backend_for(home, url := postgres.create_database())
    with migrated.writing() as connection:
        upgrade(connection)
    migrated.engine.dispose()
    assert set(postgres.run(SCHEMA, url)) == set(postgres.run(SCHEMA, postgres_url))


def test_every_table_of_a_project_can_be_partitioned_by_it(postgres, postgres_url, home, workspace, tmp_path):
    load_declarations()
    open_app(home).close()
    statements, role = [], postgres.run("SELECT current_database()", postgres_url)[0][0]
    for name, table in metadata.tables.items():
        if (key := {"project_id", "project"} & {*table.c.keys()}) and name not in DIRECTORY:
            statements += [
                f"ALTER TABLE {name} RENAME TO whole_{name}",
                f"CREATE TABLE {name} (LIKE whole_{name} INCLUDING ALL) PARTITION BY HASH ({key.pop()})",
                *(
                    f"CREATE TABLE {name}_{n} PARTITION OF {name} FOR VALUES WITH (MODULUS 2, REMAINDER {n})"
                    for n in (0, 1)
                ),
            ]
    postgres.run(";".join([f"SET ROLE {role}", *statements]), postgres_url)
    with closing(open_app(home)) as app:
        shop, blog = Caller(app, workspace=workspace), Caller(app, workspace=str(tmp_path / "blog"))
        shop.says("The staging cluster lives in Frankfurt")
        fact = blog.store(text="Deploys happen on Tuesdays")["id"]
        assert shop.finds("staging") and blog.finds("deploys") and not shop.finds("deploys")
        blog.forget(id=fact, purge=True)
        assert not blog.finds("deploys")
    assert postgres.run("SELECT count(*) FROM passages", postgres_url) == [(2,)]
