import pytest

from remora.jobs.worker import Worker
from tests.repository.repos import Repo
from tests.safekeeping.conftest import elsewhere, on_disk  # noqa: F401


@pytest.fixture
def repo(workspace):
    return Repo(workspace)


@pytest.fixture
def sync(owner, repo):
    return lambda top=repo.top: owner.import_git(path=str(top))


@pytest.fixture
def turn(app, owner):
    """A turn of a conversation, and the background work that follows."""
    numbers = iter(range(1000))

    def turn(**body):
        owner.says(f"Go on with step {next(numbers)}", **body)
        Worker(app).drain()

    return turn
