import pytest
from starlette.testclient import TestClient

from remora.interfaces.http.api import create_api
from remora.interfaces.http.doors import Doors
from remora.interfaces.http.guard import Guard, Tokens
from remora.jobs.worker import Worker
from tests.people.team import SHOP, member

PORT = 4000


@pytest.fixture
def post(app):
    doors = Doors()
    guard = Guard(app, create_api(app, doors, lambda: None), Tokens("owner's", "agent's"), doors, PORT)
    with TestClient(guard, f"http://127.0.0.1:{PORT}") as client:

        def send(token, name, /, headers=(), **body):
            return client.post(f"/v1/{name}", json=body, headers={"authorization": f"Bearer {token}", **dict(headers)})

        send.client = client
        yield send


@pytest.fixture
def ann(app):
    """The admin of the project `shop`."""
    ann = member(app, "ann", project=SHOP)
    ann.open_project(id=SHOP, name="shop", remote="remote-0123")
    return ann


@pytest.fixture
def bob(app, ann):
    """Her teammate."""
    bob = member(app, "bob", project=SHOP)
    ann.grant(person="bob", level="write")
    return bob


@pytest.fixture
def work(app, fake_clock):
    def run(seconds=20):
        fake_clock.advance(seconds=seconds)
        Worker(app).drain()

    return run
