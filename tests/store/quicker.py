"""Each test opens a home of its own. What that costs, and is the same for all of them, is done once."""

import gc
from contextlib import closing
from functools import partial

import pytest
from sqlalchemy import create_engine
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from remora.assembly import open_app
from remora.home import Home
from remora.store import scratch, sqlite


@pytest.fixture(scope="session", autouse=True)
def statements_compiled_once():
    """A compiled statement is kept under its engine's dialect, so engines share them only if theirs count as equal."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SQLiteDialect_pysqlite, "__hash__", lambda _: 0)
        patch.setattr(SQLiteDialect_pysqlite, "__eq__", lambda one, other: type(one) is type(other))
        sharing = partial(create_engine, execution_options={"compiled_cache": {}})
        for module in (sqlite, scratch):
            patch.setattr(module, "create_engine", sharing)
        yield


@pytest.fixture(scope="session", autouse=True)
def garbage_collected_as_in_the_service():
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("empty"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("REMORA_DATABASE_URL", raising=False)
        with closing(open_app(home)):
            pass
    return home.database.read_bytes()
