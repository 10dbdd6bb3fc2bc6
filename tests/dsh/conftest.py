import pytest

from tests.dsh.harness import Machine, RunningDsh


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    """Shared, with its service running. Tests keep apart by using their own workspaces."""
    with Machine(tmp_path_factory.mktemp("machine")) as shared:
        shared.remora("start")
        yield shared


@pytest.fixture(scope="session")
def dsh(machine):
    with RunningDsh(machine) as running:
        yield running


@pytest.fixture
def workspace(machine):
    return machine.workspace()


@pytest.fixture
def own_machine(tmp_path):
    """For a test that breaks things. Its service has never run."""
    with Machine(tmp_path) as own:
        yield own
