from contextlib import closing

import pytest
from sqlalchemy import func, select

from remora.assembly import open_app
from remora.search.tables import passages, vectors
from remora.settings import load_settings
from remora.sources.tables import watches
from remora.store.schema import metadata
from tests.conftest import Caller
from tests.store.postgres import PASSWORD


def everything(app):
    with app.db.read() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


@pytest.fixture
def filled(home, workspace):
    """What the home holds, and the highest passage number that it ever gave."""
    with closing(open_app(home)) as app:
        owner = Caller(app, workspace=workspace)
        owner.says("测试环境在法兰克福", "A tab\t, a NUL \0, a \\N and a\r\nnew line")
        owner.store(text="Deploys happen on Tuesdays", tags=["发布"])
        owner.forget(id=owner.store(text="Invoices go out monthly")["id"])
        owner.forget(id=owner.store(text="The vault hint is zebrafish")["id"], purge=True)
        with app.db.write() as connection:
            highest = connection.scalar(select(func.max(passages.c.id)))
            connection.execute(passages.delete().filter_by(id=highest))
            vector = {"passage_id": 1, "project_id": "p", "model": "m", "data": bytes(range(256)), "revision": 1}
            connection.execute(vectors.insert(), vector)
            connection.execute(watches.insert().values(host="dsh", path=workspace, since=0))
        return everything(app), highest


def test_a_home_moves_whole_and_only_once(postgres, filled, home, workspace, cli):
    (before, highest), file, url = filled, home.database.read_bytes(), postgres.create_database()
    assert all(before[name] for name in ("vectors", "forgettings", "exclusions", "audit", "jobs"))
    said = cli("move", "--switch", stdin=f"{url}\r\n").stdout
    assert f"Moved {sum(map(len, before.values())):,} rows" in said and PASSWORD not in said
    assert (home.database.read_bytes(), load_settings(home).database_url) == (file, url)
    again = cli("move", url, check=False)
    assert again.returncode == 1 and "is not empty" in again.stderr
    with closing(open_app(home)) as app:
        after = everything(app)
        assert [row.node for row in after["watches"]] == [app.db.node] != [""]
        assert str(after).replace(app.db.node, "") == str(before)
        owner = Caller(app, workspace=workspace)
        assert owner.finds("法兰克福") and not owner.finds("invoices")
        owner.store(text="Backups run at midnight")
        assert everything(app)["passages"][-1].id == highest + 1
        assert "no purge reaches it" in owner.reply("doctor").render()


def test_a_move_that_fails_leaves_the_target_as_it_was(postgres, filled, home):
    from remora.store.database import backend_for
    from remora.store.moving import move
    from remora.store.sqlite import Damaged

    def interrupt(table, count):
        raise KeyboardInterrupt

    target = backend_for(home, url := postgres.create_database())
    with pytest.raises(KeyboardInterrupt):
        move(home.database, target, interrupt, finish=print)
    home.database.write_bytes(home.database.read_bytes()[:8192])
    with pytest.raises(Damaged):
        move(home.database, target, interrupt, finish=print)
    target.engine.dispose()
    assert postgres.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", url) == []
