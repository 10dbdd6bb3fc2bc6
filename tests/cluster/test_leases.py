import threading

import pytest
from sqlalchemy import func, select

from remora import clock
from remora.jobs import claims, queue, sharing
from remora.jobs.claims import LeaseLost, Leases
from remora.jobs.tables import jobs
from remora.jobs.worker import Worker
from remora.store.audit import record
from remora.store.sharing import turn
from remora.store.tables import audit
from tests.dsh.harness import eventually


@pytest.fixture(autouse=True)
def only_these_jobs(one, monkeypatch):
    monkeypatch.setattr(queue, "KINDS", {})
    monkeypatch.setattr("remora.jobs.worker.KINDS", queue.KINDS)
    monkeypatch.setattr(sharing, "CHORES", [])


@pytest.fixture
def start():
    workers = []

    def started(app):
        workers.append(Worker(app))
        workers[-1].start()
        return workers[-1]

    yield started
    for worker in workers:
        worker.stop()


def request(app, key=""):
    with app.db.write() as connection:
        queue.enqueue(connection, "test", key)


def let_leases_run_out(app):
    with app.db.write() as connection:
        connection.execute(jobs.update().values(held_until=jobs.c.held_until - clock.DAY))


def effects(app):
    with app.db.read() as connection:
        return connection.scalars(select(audit.c.actor)).all()


def test_each_job_goes_to_one_worker(one, other):
    for key in "ab":
        request(one, key)
    taken = [Leases(app.db).take("test") for app in (one, other, other)]
    assert {taken[0].key, taken[1].key} == {"a", "b"} and taken[2] is None


def test_a_clock_that_is_days_ahead_takes_no_ones_job(one, other, fake_clock):
    request(one)
    assert Leases(one.db).take("test")
    fake_clock.advance(days=3)
    assert Leases(other.db).take("test") is None


def test_a_worker_that_lost_its_job_can_neither_write_nor_settle(one, other):
    @queue.job("test")
    def work(app, _):
        if app is one:
            let_leases_run_out(other)
            assert Leases(other.db).take("test")
        with app.db.write() as connection:
            record(connection, "p", app.home.root.name, "work")

    request(one)
    Worker(one).drain()
    assert (effects(one), queue.pending(one)) == ([], 1)
    let_leases_run_out(other)
    Worker(other).drain()
    assert (effects(one), queue.pending(one)) == (["other"], 0)


def test_a_job_is_not_taken_over_in_the_middle_of_a_write(one, other):
    request(one)
    leases = Leases(one.db)
    row = leases.take("test")
    let_leases_run_out(one)
    with leases.holding(row):
        with one.db.write():
            assert Leases(other.db).take("test") is None
        assert Leases(other.db).take("test")
        with pytest.raises(LeaseLost), one.db.write():
            pass


def test_a_lease_is_renewed_even_during_the_jobs_own_write(one, other):
    request(one)
    leases = Leases(one.db)
    row = leases.take("test")
    let_leases_run_out(one)
    with leases.holding(row), one.db.write():
        leases.renew()
    assert Leases(other.db).take("test") is None


def test_a_request_during_a_run_waits_for_its_end_and_is_not_lost(one, other):
    runs = []

    @queue.job("test")
    def work(app, _):
        runs.append(app)
        if len(runs) == 1:
            request(other)
            Worker(other).drain()

    request(one)
    Worker(one).drain()
    assert runs == [one, one]


def test_a_stopping_worker_gives_its_job_back(one, other, start):
    running, may_end = threading.Event(), threading.Event()
    queue.job("test")(lambda *_: running.set() or (may_end.wait() and 60))
    request(one)
    worker = start(one)
    assert running.wait(60)
    worker.stop()
    assert Leases(other.db).take("test")
    may_end.set()


def test_a_scheduled_job_runs_once_however_many_nodes_start(one, other, fake_clock):
    runs = []
    queue.job("test", at_start=True)(lambda *_: runs.append(1) or 3600)

    def start_all():
        for app in (one, other):
            with app.db.write() as connection:
                queue.request_at_start(connection)
            Worker(app).drain()

    start_all()
    assert len(runs) == 1
    fake_clock.advance(hours=1)
    start_all()
    assert len(runs) == 2


def test_a_job_that_needs_a_machines_files_stays_there(one, other):
    runs = []
    queue.job("test", here=True)(lambda app, _: runs.append(app))
    request(one)
    Worker(other).drain()
    assert (runs, queue.pending(other)) == ([], 0)
    request(other)
    for app in (other, one):
        Worker(app).drain()
    assert runs == [other, one]


def test_a_node_hears_of_work_without_polling_also_after_the_database_restarts(
    postgres, one, other, start, monkeypatch
):
    monkeypatch.setattr(claims, "LEASE_SECONDS", 36_000)
    runs = []
    queue.job("test")(lambda _, key: runs.append(key))
    start(one)
    for key in ("before", "after"):
        eventually(lambda: postgres.run("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"))
        # As another process would leave it: nothing in this one is woken.
        with other.db.write() as connection:
            connection.execute(jobs.insert().values(kind="test", key=key, run_at=0, requests=1, attempts=0))
            connection.execute(select(func.pg_notify("remora", "another worker")))
        eventually(lambda key=key: key in runs and not queue.pending(other), 120)
        if key == "before":
            postgres.restart()


def test_a_turn_keeps_other_nodes_waiting(postgres, one, other):
    order = []

    def wait_for_it():
        with turn(other.db, "dream"):
            order.append("other")

    thread = threading.Thread(target=wait_for_it)
    with turn(one.db, "dream"):
        thread.start()
        eventually(lambda: postgres.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
        order.append("one")
    thread.join(60)
    assert order == ["one", "other"]
