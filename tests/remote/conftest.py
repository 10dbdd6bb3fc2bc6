import uuid
from typing import NamedTuple

import pytest

from remora.assembly import open_app
from remora.home import Home
from remora.jobs.worker import Worker
from remora.remote.account import Account
from remora.remote.server import Server
from tests.conftest import Caller
from tests.remote.network import Network, TeamServer


class Person(NamedTuple):
    name: str
    token: str


class Laptop(Caller):
    """A home in this process, which calls as its owner. `agent` calls as a host does."""

    def __init__(self, root, network):
        self.root, self.network, self.folder = root, network, root / "shop"
        self.folder.mkdir(parents=True)
        self.start()

    def start(self):
        self.app = open_app(Home(self.root / "home"))
        super().__init__(self.app, workspace=str(self.folder))
        self.agent = Caller(self.app, by_agent=True, workspace=str(self.folder), session="current", agent="dsh")

    def restart(self):
        self.app.close()
        self.start()

    def enter(self, person):
        return self.log_in(url=self.network.url, token=person.token)

    def work(self):
        Worker(self.app).drain()

    def outbox_text(self):
        return "".join(file.read_text() for file in self.app.home.remote.glob("*/outbox/*"))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not make the server seem away."""
    exchange, send = Server._exchange, Account.send_waiting
    monkeypatch.setattr(Server, "_exchange", lambda *given: exchange(*given[:-1], 120))
    monkeypatch.setattr(Account, "send_waiting", lambda account, seconds=None: send(account))
    return exchange


@pytest.fixture(scope="session")
def server(tmp_path_factory, service_database):
    """Shared. Tests keep apart by having their own people."""
    shared = TeamServer(tmp_path_factory.mktemp("server"), **service_database())
    yield shared
    shared.kill()


@pytest.fixture
def network(server):
    between = Network(server)
    yield between
    between.close()


@pytest.fixture
def person(server):
    def add():
        name = f"p{uuid.uuid4().hex[:10]}"
        return Person(name, server.owner.call("add_person", name=name)["token"])

    return add


@pytest.fixture
def alice(person):
    return person()


@pytest.fixture
def laptops(tmp_path, network):
    made = []

    def make(holder=None):
        made.append(Laptop(tmp_path / f"laptop {len(made)}", network))
        if holder:
            made[-1].enter(holder)
        return made[-1]

    yield make
    for each in made:
        each.app.close()


@pytest.fixture
def laptop(laptops, alice):
    return laptops(alice)


@pytest.fixture
def teammate(laptops, laptop, person):
    """Linked to the project of `laptop`, with this level."""

    def join(level="write"):
        holder, project = person(), laptop.link()["project"]
        laptop.grant(project=project, person=holder.name, level=level)
        other = laptops(holder)
        other.link(to=project)
        return other

    return join
