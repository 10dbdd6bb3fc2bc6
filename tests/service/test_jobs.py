import pytest

from remora.jobs import queue
from remora.jobs.worker import Worker


@pytest.fixture
def declare(monkeypatch):
    monkeypatch.setattr(queue, "KINDS", {})
    monkeypatch.setattr("remora.jobs.worker.KINDS", queue.KINDS)
    return queue.job("test")


def request(app, key=""):
    with app.db.write() as connection:
        queue.enqueue(connection, "test", key)


def state(app):
    with app.db.read() as connection:
        return queue.pending(app), queue.failures(connection)


def test_requests_for_the_same_work_make_one_run(app, declare):
    runs = []
    declare(lambda _, key: runs.append(key))
    for key in ("a", "a", "b"):
        request(app, key)
    assert state(app) == (2, {})
    Worker(app).drain()
    assert (sorted(runs), state(app)) == (["a", "b"], (0, {}))


def test_a_request_made_during_a_run_is_not_lost(app, declare):
    runs = []

    @declare
    def work(app, _):
        runs.append(1)
        if len(runs) == 1:
            request(app)

    request(app)
    Worker(app).drain()
    assert len(runs) == 2


def test_a_request_goes_with_its_transaction(app):
    with pytest.raises(ZeroDivisionError), app.db.write() as connection:
        queue.enqueue(connection, "test")
        raise ZeroDivisionError
    assert state(app) == (0, {})


def test_retries_are_capped_and_the_error_shows_until_it_succeeds(app, declare, fake_clock):
    runs = []

    @declare
    def work(*_):
        runs.append(1)
        if len(runs) <= 6:
            raise ValueError("no luck")

    request(app)
    for _ in range(10):
        Worker(app).drain()
        fake_clock.advance(hours=1)
    assert (len(runs), state(app)) == (6, (0, {"test": "ValueError: no luck"}))
    request(app)
    Worker(app).drain()
    assert state(app) == (0, {})
