"""`pytest --postgresql` runs the tests that use the `app` fixture again, with its memory in PostgreSQL."""

import pytest

from remora.assembly import load_declarations
from remora.home import Home
from remora.store import database
from remora.store.schema import metadata
from tests.store.postgres import binaries


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run the tests that use `app`, on PostgreSQL")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: about SQLite's file or its snapshots, so left out by --postgresql")
    if config.getoption("postgresql") and binaries() is None:
        raise pytest.UsageError('--postgresql needs PostgreSQL 15 or later, and `pip install ".[postgres]"`.')


def pytest_collection_modifyitems(config, items):
    if config.getoption("postgresql"):
        config.hook.pytest_deselected(items=[item for item in items if not _runs_again(item)])
        items[:] = filter(_runs_again, items)


def _runs_again(item):
    fixtures = set(item.fixturenames)
    return "app" in fixtures and "postgres" not in fixtures and not item.get_closest_marker("sqlite")


@pytest.fixture(scope="session")
def reused_database(postgres_server, tmp_path_factory):
    """Its URL, and the statements that empty it. On small tables, DELETE is many times faster than TRUNCATE."""
    url = postgres_server.create_database()
    load_declarations()
    database.Database(Home(tmp_path_factory.mktemp("home")), url).close()
    statements = [
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_database()",
        "SET session_replication_role = replica",  # passes the audit's triggers
        *(f'DELETE FROM "{name}"' for name in metadata.tables),
        "SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'",
    ]
    return url, ";".join(statements)


@pytest.fixture(autouse=True)
def chosen_database(request, isolated_environment, monkeypatch):
    if request.config.getoption("postgresql"):
        url, emptying = request.getfixturevalue("reused_database")
        request.getfixturevalue("postgres_server").run(emptying, url)
        monkeypatch.setenv("REMORA_DATABASE_URL", url)
        # A second home is another machine's, and stays on SQLite.
        own, backend_for = Home().root, database.backend_for
        monkeypatch.setattr(
            database, "backend_for", lambda home, url: backend_for(home, url if home.root == own else None)
        )
