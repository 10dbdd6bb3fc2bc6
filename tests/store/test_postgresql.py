"""Connecting, and the guarantees that hold between nodes."""

import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import exc, select

from remora.assembly import load_declarations, open_app
from remora.errors import Conflict, Invalid, RemoraError, Unavailable
from remora.home import Home
from remora.projects.revisions import current_revision
from remora.projects.tables import projects, revisions
from remora.store.database import Database, put
from remora.store.migrate import NewerFormat
from remora.store.prepared import Prepared
from tests.conftest import Caller
from tests.dsh.harness import eventually
from tests.store.postgres import PASSWORD

WAITING = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"


@pytest.fixture
def node(postgres_url, home):
    """Opens the database once more, as another process would."""
    load_declarations()
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Database(home, postgres_url)))


def count_up(db):
    with db.write() as connection:
        put(connection, revisions, project="p", revision=current_revision(connection, "p") + 1)


def counted(db):
    with db.read() as connection:
        return current_revision(connection, "p")


def test_memory_is_kept_in_postgresql_and_outlasts_a_crash(postgres, postgres_url, owner, home):
    owner.says("The staging cluster lives in Frankfurt")
    owner.store(text="Deploys happen on Tuesdays")
    postgres.stop(crash=True)
    with pytest.raises(Unavailable, match=r"PostgreSQL at .* is not available") as refusal:
        owner.finds("deploys")
    assert refusal.value.status == 503
    postgres.start()
    assert owner.finds("deploys") == ["Deploys happen on Tuesdays"]
    assert owner.finds("staging") == ["The staging cluster lives in Frankfurt"]
    assert postgres.run("SELECT count(*) FROM facts", postgres_url) == [(1,)]
    assert not home.database.exists()


def test_no_call_fails_on_connections_that_died_while_idle(postgres, node):
    db = node()
    with db.read(), db.read(), db.read():
        pass
    postgres.restart()
    count_up(db)
    assert counted(db) == 1


@pytest.mark.parametrize("then", ["statement", "prepared statement", "commit"])
def test_a_write_that_loses_its_connection_is_not_acknowledged(postgres, node, then, caplog):
    db = node()
    with pytest.raises(Unavailable), db.write() as connection:
        put(connection, revisions, project="p", revision=7)
        postgres.disconnect()
        if then == "statement":
            connection.execute(select(projects))
        if then == "prepared statement":
            Prepared(select(projects)).rows(connection)
    assert counted(db) == 0 and "sqlalchemy" not in caplog.text


def test_a_write_that_went_on_after_a_failed_statement_is_not_acknowledged(node):
    db = node()
    with pytest.raises(Unavailable, match="rolled the write back"), db.write() as connection:
        put(connection, revisions, project="p", revision=7)
        with pytest.raises(exc.IntegrityError):
            connection.execute(revisions.insert().values(project="p", revision=8))


def test_nodes_that_start_at_once_make_one_schema_and_lose_no_update(node):
    together = threading.Barrier(4)

    def run(_):
        together.wait()
        db = node()
        for _ in range(25):
            count_up(db)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, range(4)))
    assert counted(node()) == 100


def test_a_read_sees_one_state_while_another_node_writes(node):
    reader, writer = node(), node()
    count_up(writer)
    with reader.read() as connection:
        assert current_revision(connection, "p") == 1
        count_up(writer)
        assert current_revision(connection, "p") == 1
    assert counted(reader) == 2


def test_holding_the_writers_holds_other_nodes_too(postgres, node):
    holder, other = node(), node()
    with ThreadPoolExecutor(1) as threads:
        with holder.writers_held(), holder.writers_held():
            waiting = threads.submit(count_up, other)
            eventually(lambda: postgres.run(WAITING))
            with pytest.raises(KeyError), holder.write() as connection:
                put(connection, revisions, project="p", revision=7)
                raise KeyError
            count_up(holder)
            assert counted(holder) == 1
        waiting.result()
    assert counted(holder) == 2


def test_a_holder_that_lost_the_lock_writes_nothing(postgres, node):
    db = node()
    with db.writers_held():
        postgres.disconnect()
        with pytest.raises(Unavailable):
            count_up(db)
    count_up(db)
    assert counted(db) == 1


def test_an_older_release_refuses_a_newer_database(postgres, postgres_url, node):
    node()
    postgres.run("UPDATE alembic_version SET version_num = '9999'", postgres_url)
    with pytest.raises(NewerFormat):
        node()


def test_a_failed_statement_quotes_no_row(node):
    with pytest.raises(exc.IntegrityError) as failure, node().write() as connection:
        connection.execute(projects.insert().values(id="p", name="zebra" + "fish", created_at=None))
    assert "zebrafish" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("password", "cause"),
    [
        ("wrong-horse", "password authentication failed"),
        ("wrong@horse", "write @ as %40"),
        ("wrong/horse", "write @ as %40"),
        ("wrong%horse", "write @ as %40"),
        ("wrong horse", "write @ as %40"),
    ],
)
def test_an_error_names_its_cause_and_no_piece_of_the_password(postgres_url, home, password, cause):
    with pytest.raises(RemoraError, match=cause) as refusal:
        Database(home, postgres_url.replace(PASSWORD, password))
    shown = "".join(traceback.format_exception(refusal.value))
    assert "wrong" not in shown and "horse" not in shown


def test_the_doctor_and_the_settings_show_no_password(postgres_url, owner, home, monkeypatch):
    report = owner.reply("doctor")
    assert report.ok and "PostgreSQL at " in report.render()
    from_environment = owner.show_config()
    monkeypatch.delenv("REMORA_DATABASE_URL")
    owner.set_config(values={"database_url": postgres_url})
    assert PASSWORD in home.config.read_text("utf-8")
    assert PASSWORD not in str([report, from_environment, owner.show_config(), owner.status(), owner.call.app.settings])


def test_a_database_that_cannot_serve_is_refused_with_the_remedy(postgres, home):
    latin = postgres.create_database("TEMPLATE template0 ENCODING 'LATIN1'")
    with pytest.raises(Invalid, match="ENCODING 'UTF8'"):
        Database(home, latin)
    load_declarations()
    postgres.run("CREATE TABLE sessions (id text)", taken := postgres.create_database())
    with pytest.raises(Invalid, match=r'"sessions" already exists.*a database of its own'):
        Database(home, taken)


def test_a_missing_driver_and_an_unknown_scheme_are_explained(home, monkeypatch):
    monkeypatch.delitem(sys.modules, "remora.store.postgresql", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(Invalid, match=r"remora-memory\[postgres\]"):
        Database(home, "postgresql:///memory")
    with pytest.raises(Invalid, match="must begin with postgresql://"):
        Database(home, "mysql:///memory")


def test_what_only_one_home_could_keep_is_refused(postgres_url, owner, home):
    owner.store(text="Deploys happen on Tuesdays")
    for refused in (owner.take_snapshot, lambda: owner.restore_snapshot(id="2027")):
        with pytest.raises(Conflict, match="pg_dump"):
            refused()
    with pytest.raises(Conflict, match="only this node"):
        owner.set_lock(passphrase="correct horse")
    assert not home.snapshots.exists() and not owner.lock_status()["passphrase_set"]


def test_a_purge_reaches_the_rows_and_the_statistics_and_says_what_it_cannot(postgres, postgres_url, owner):
    owner.store(text="Deploys happen on Tuesdays")
    owner.says("The vault hint is zebrafish", "The vault hint is zebrafish!")
    fact = owner.store(text="The vault hint is zebrafish", subject="zebrafish")["id"]
    postgres.run("ANALYZE", postgres_url)
    assert "write-ahead log" in owner.reply("forget", id=fact, purge=True).render()
    statistics = postgres.run("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'", postgres_url)
    left = postgres.dump(postgres_url) + str(statistics)
    assert statistics and "Tuesdays" in left and "zebrafish" not in left


def test_an_export_brings_later_purges_to_a_restored_dump(postgres, postgres_url, owner, tmp_path, monkeypatch):
    owner.store(text="Deploys happen on Tuesdays")
    fact = owner.store(text="The vault hint is zebrafish")["id"]
    restored = postgres.restore(postgres.dump(postgres_url))
    owner.forget(id=fact, purge=True)
    owner.export_json(path=(export := str(tmp_path / "present.json")))
    monkeypatch.setenv("REMORA_DATABASE_URL", restored)
    with closing(open_app(Home(tmp_path / "new node"))) as app:
        later = Caller(app, **owner.context)
        assert later.finds("zebrafish")
        later.import_json(path=export)
        assert later.finds("deploys") and "zebrafish" not in postgres.dump(restored)
