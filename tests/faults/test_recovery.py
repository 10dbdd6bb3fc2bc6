import errno
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from remora import client, clock
from remora.assembly import open_app
from remora.errors import RemoraError
from remora.interfaces.cli.rescue import without_service
from remora.interfaces.http.running import watched
from remora.jobs import queue
from remora.jobs.tables import jobs
from remora.jobs.worker import Worker
from remora.operation import OPERATIONS
from remora.safekeeping.jobs import daily_snapshot, retention
from remora.safekeeping.scrubbing import scrub
from remora.settings import save_settings
from remora.store.snapshots import snapshots_in
from tests.conftest import Caller
from tests.dsh.harness import eventually

pytestmark = pytest.mark.sqlite


@pytest.fixture
def chore(app, monkeypatch):
    """Queues a job with this handler, and leaves no other kind."""

    def queued(handler):
        for kind in list(queue.KINDS):
            monkeypatch.delitem(queue.KINDS, kind)
        monkeypatch.setitem(queue.KINDS, "chore", None)
        queue.job("chore")(handler)
        with app.db.write() as connection:
            queue.enqueue(connection, "chore")

    return queued


def test_a_job_is_never_given_up_over_a_full_disk(app, chore, fake_clock):
    tries = []

    def write(*_):
        tries.append(None)
        if len(tries) < 10:
            raise OSError(errno.ENOSPC, "No space left on device")

    chore(write)
    for _ in range(9):
        Worker(app).drain()
        fake_clock.advance(seconds=300)
    with app.db.read() as connection:
        assert "Free some space" in queue.failures(connection)["chore"]
    Worker(app).drain()
    with app.db.read() as connection:
        assert (len(tries), connection.execute(select(jobs)).all()) == (10, [])


def test_jobs_do_not_wait_for_a_clock_that_was_set_back(app, chore, fake_clock):
    runs = []
    chore(lambda *_: runs.append(clock.now()) or 3600)
    worker = Worker(app)
    worker.start()
    try:
        assert eventually(lambda: runs and not queue.pending(app))
        fake_clock.advance(days=-365)
        assert eventually(lambda: queue.wake() or runs[-1] == clock.now())
    finally:
        worker.stop()


def test_snapshots_stay_daily_after_the_clock_has_been_ahead(app, home, owner, fake_clock):
    for number, days in enumerate((400, -400, 0, 0)):
        fake_clock.advance(days=days, hours=1)
        owner.store(text=f"Rack {number} holds the build server")
        daily_snapshot(app, "")
    assert len(snapshots_in(home.snapshots)) == 2


def test_retention_waits_a_day_after_a_leap_and_says_which_backup_it_could_not_keep(app, home, owner, fake_clock):
    save_settings(home, retention_days=30)
    owner.says("The kiln fires at night")
    taken = owner.take_snapshot()["snapshots"][0]["id"]
    snapshots_in(home.snapshots)[0].file.write_bytes(b"damaged")
    for days, kept in (0, True), (60, True), (1, False):
        fake_clock.advance(days=days)
        retention(app, "")
        assert bool(owner.finds("kiln")) == kept
    scrub(app)
    assert f"The backup {taken} was deleted" in json.dumps(owner.doctor()["checks"]["database"])


def test_what_is_said_with_capture_off_stays_out_though_the_clock_was_set_back(owner, fake_clock):
    owner.switch(capture=False)
    fake_clock.advance(hours=-1)
    said = {"time": clock.to_datetime(clock.now()).isoformat(), "key": "1", "role": "user", "text": "The hint is zebra"}
    owner.ingest(session="talk", messages=[said])
    fake_clock.advance(hours=2)
    owner.switch(capture=True)
    assert owner.ingest(session="talk", messages=[said])["added"] == 0


def test_damage_under_a_running_service_is_named_with_its_remedy(app, home, owner):
    owner.says("The kiln fires at night")
    with app.db.read() as connection:
        page = connection.exec_driver_sql("SELECT rootpage FROM sqlite_schema WHERE name = 'messages'").scalar()
        size = connection.exec_driver_sql("PRAGMA page_size").scalar()
    app.db.engine.dispose()
    sound = home.database.read_bytes()
    home.database.write_bytes(sound[: (page - 1) * size] + b"\xff" * size + sound[page * size :])
    assert "remora snapshot restore" in json.dumps(owner.doctor()["checks"]["database"])
    app.db.engine.dispose()
    home.database.write_bytes(b"\xff" * len(sound))
    with pytest.raises(RemoraError, match="snapshot restore") as refusal, watched(OPERATIONS["search"], owner.call):
        owner.finds("kiln")
    assert refusal.value.status == 503


@pytest.mark.parametrize(
    "lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")], ids=["gone", "empty"]
)
def test_a_lost_database_is_not_quietly_replaced_by_a_new_one(app, home, owner, workspace, lose):
    owner.store(text="Deploys happen on Tuesdays")
    taken = owner.take_snapshot()["snapshots"][0]["id"]
    app.close()
    lose(home.database)
    with pytest.raises(RemoraError, match="missing or empty") as refusal:
        open_app(home)
    without_service(home, "restore_snapshot", {"id": taken}, refusal.value)
    restored = open_app(home)
    assert Caller(restored, workspace=workspace).finds("deploys")
    restored.close()


def test_a_caller_with_no_timeout_has_a_silent_service_examined(monkeypatch):
    monkeypatch.setattr(client, "_SILENCE_SECONDS", 0.01)
    examined = []
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        reply = pool.submit(client._exchange, host, "/", {}, b"", None, lambda: examined.append(None))
        with listener.accept()[0] as connection:
            connection.recv(1000)
            assert eventually(lambda: examined)
            connection.sendall(b"head\r\n\r\nlate")
        assert reply.result() == (b"head", b"late")
