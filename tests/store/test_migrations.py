import shutil
import sqlite3
from contextlib import closing

import pytest

from remora.assembly import open_app
from remora.interfaces.cli.rescue import without_service
from remora.store import migrate
from remora.store.migrate import NewerFormat
from remora.store.snapshots import snapshots_in
from tests.conftest import Caller

RELEASED = migrate.MIGRATIONS
NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = {revision!r}, {before!r}

def upgrade():
    op.create_table("added_{revision}", sa.Column("id", sa.String))
    with op.batch_alter_table("facts", recreate="always") as batch:
        batch.add_column(sa.Column("column_{revision}", sa.String))
    {ending}
"""


@pytest.fixture
def later_release(tmp_path, monkeypatch):
    """Adds a migration for each ending, which is its last statement."""

    def release(*endings):
        folder = tmp_path / "later migrations 100%"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(RELEASED, folder)
        monkeypatch.setattr(migrate, "MIGRATIONS", folder)
        for ending in endings:
            before = migrate.known_revisions()[-1]
            revision = f"{int(before) + 1:04}"
            text = NEXT.format(revision=revision, before=before, ending=ending)
            (folder / "versions" / f"{revision}_later.py").write_text(text, encoding="utf-8")

    return release


@pytest.fixture
def opened(home, workspace):
    apps = []

    def opened():
        for app in apps:
            app.close()
        apps[:] = [open_app(home)]
        return Caller(apps[0], workspace=workspace)

    yield opened
    apps[0].close()


def dump(home):
    with closing(sqlite3.connect(home.database)) as database:
        return list(database.iterdump())


def test_a_snapshot_comes_before_migrating_and_rotation_leaves_it_alone(home, opened, later_release):
    opened().store(text="Deploys happen on Tuesdays")
    later_release("", "")
    owner = opened()
    assert sum("CREATE TABLE added_" in line for line in dump(home)) == 2
    for number in range(7):
        owner.store(text=f"Rack {number} holds the build server")
        owner.take_snapshot()
    first, *rotating = snapshots_in(home.snapshots)
    assert (first.reason.startswith("before-migration"), len(rotating)) == (True, 5)
    owner.restore_snapshot(id=first.id)
    assert [fact["text"] for fact in owner.list_facts()["facts"]] == ["Deploys happen on Tuesdays"]
    assert sum("CREATE TABLE added_" in line for line in dump(home)) == 2


def test_a_failure_in_the_last_of_several_migrations_changes_nothing(home, opened, later_release):
    opened().store(text="Deploys happen on Tuesdays")
    before = dump(home)
    later_release("", "raise KeyboardInterrupt")
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            opened()
    assert dump(home) == before
    assert len(snapshots_in(home.snapshots)) == 1
    later_release("", "")
    assert opened().finds("deploys")


def test_an_older_release_refuses_a_newer_store_and_can_go_back_to_the_snapshot(home, opened, later_release):
    opened().store(text="Deploys happen on Tuesdays")
    later_release("")
    opened().store(text="Invoices go out monthly")
    newer = dump(home)
    later_release()
    with pytest.raises(NewerFormat, match="Upgrade Remora") as refusal:
        opened()
    assert dump(home) == newer
    reply = without_service(home, "restore_snapshot", {"id": snapshots_in(home.snapshots)[0].id}, refusal.value)
    assert reply.set_aside and opened().finds("deploys")


def test_a_purge_reaches_a_snapshot_in_an_earlier_format(home, opened, later_release):
    owner = opened()
    owner.store(text="Deploys happen on Tuesdays")
    fact = owner.store(text="The vault hint is zebrafish")["id"]
    later_release("")
    opened().forget(id=fact, purge=True)
    (kept,) = snapshots_in(home.snapshots)
    data = kept.file.read_bytes()
    assert kept.intact() and b"Tuesdays" in data and b"zebrafish" not in data
