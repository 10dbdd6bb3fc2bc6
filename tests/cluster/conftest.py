from contextlib import ExitStack, closing

import pytest

from remora.assembly import open_app
from remora.home import Home


@pytest.fixture
def open_node(postgres_url, tmp_path):
    """Opens the home of this name on the test's database, in this process."""
    with ExitStack() as apps:
        yield lambda name: apps.enter_context(closing(open_app(Home(tmp_path / name))))


@pytest.fixture
def one(open_node):
    return open_node("one")


@pytest.fixture
def other(open_node):
    return open_node("other")
