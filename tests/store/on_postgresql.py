"""`pytest --postgresql` runs the tests that use `app` or `service_database` again, with their memory in PostgreSQL."""

import os

import pytest

from remora.assembly import load_declarations
from remora.home import Home
from remora.store import database
from remora.store.schema import metadata
from tests.store.postgres import binaries

NOT_ABOUT_STORAGE = (
    "tests/panel/test_browser.py",
    "tests/panel/test_settings.py",
    "tests/input/test_api.py::test_what_schemathesis_makes",
    "tests/llm/test_real_server.py",
    "tests/search/test_meaning.py",
    "tests/remote/test_login.py",
    "tests/remote/test_outbox.py",
    "tests/migrating/test_peers.py::test_a_server_that_sends_anything",
    "tests/people/test_walk.py::test_no_request_makes_the_server_touch_a_path",
    "tests/extraction/test_sending.py::test_tokens_over_100_turns",
    "tests/safekeeping/test_export.py::test_a_damaged_or_edited_file",
)
"""Their time goes to a browser, a model, a parser or the network, and other tests make the same queries."""


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run the storage and operation tests on PostgreSQL")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: needs SQLite's file, snapshots or the read lock")
    if config.getoption("postgresql") and binaries() is None:
        raise pytest.UsageError('--postgresql needs PostgreSQL 15 or later, and `pip install ".[postgres]"`.')


def pytest_collection_modifyitems(config, items):
    if config.getoption("postgresql"):
        config.hook.pytest_deselected(items=[item for item in items if not _runs_again(item)])
        items[:] = filter(_runs_again, items)


def _runs_again(item):
    fixtures = set(item.fixturenames)
    opens_memory = bool(fixtures & {"app", "service_database"})
    about_storage = not item.nodeid.startswith(NOT_ABOUT_STORAGE) and not item.get_closest_marker("sqlite")
    return opens_memory and "postgres_server" not in fixtures and about_storage


class Reused:
    """One database and one engine for all tests, since connecting and compiling would take most of their time."""

    def __init__(self, server, home):
        load_declarations()
        self.server, self.url = server, server.create_database()
        self.backend = database.backend_for(home, self.url)
        self.backend.prepare()
        self.backend.engine.dispose, self.dispose = lambda: None, self.backend.engine.dispose
        self._superuser, self._process = None, None

    def empty(self):
        if self._process is not self.server.process:
            self.dispose()
            self._superuser, self._process = self.server.connect(self.url), self.server.process
            self._superuser.execute("SET session_replication_role = replica")  # passes the audit's triggers
        # On small tables, DELETE is many times faster than TRUNCATE.
        deletions = "".join(f'DELETE FROM "{name}";' for name in metadata.tables)
        self._superuser.execute(f"{deletions} SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'")


@pytest.fixture(scope="session")
def reused_database(postgres_server, tmp_path_factory):
    return Reused(postgres_server, Home(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def chosen_database(request, isolated_environment, monkeypatch):
    if not (request.config.getoption("postgresql") and "app" in request.fixturenames):
        return
    reused = request.getfixturevalue("reused_database")
    reused.empty()
    monkeypatch.setenv("REMORA_DATABASE_URL", reused.url)
    own, real, unused = Home().root, database.backend_for, [reused.backend]

    def backend_for(home, url):
        if url != reused.url:
            return real(home, url)
        # A second home is another machine's, and stays on SQLite.
        return real(home, None) if home.root != own else unused.pop() if unused else real(home, url)

    monkeypatch.setattr(database, "backend_for", backend_for)


@pytest.fixture(scope="session")
def service_database(request):
    """Gives the variables that a service of the tests' own needs, to have a new database of the chosen kind."""
    server = request.getfixturevalue("postgres_server") if request.config.getoption("postgresql") else None
    return lambda: {"REMORA_DATABASE_URL": server.create_database()} if server else {}


def kept_by(root):
    """The bytes of each file in a home, by its path there. On PostgreSQL, also of every row."""
    files = (file for file in root.rglob("*") if file.is_file() and file.suffix != ".lock")
    kept = {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
    if (url := os.environ.get("REMORA_DATABASE_URL")) and root == Home().root:
        import psycopg

        rows = " UNION ALL ".join(f'SELECT whole::text FROM "{name}" whole' for name in metadata.tables)
        with psycopg.connect(url) as connection:
            kept["PostgreSQL"] = "\n".join(row for (row,) in connection.execute(rows)).encode()
    return kept
