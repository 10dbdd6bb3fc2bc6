import pytest

from remora.errors import Unavailable


def test_memory_is_kept_in_postgresql_and_outlasts_a_crash(postgres, postgres_url, owner, home):
    owner.says("The staging cluster lives in Frankfurt")
    owner.store(text="Deploys happen on Tuesdays")
    postgres.stop(crash=True)
    with pytest.raises(Unavailable, match=r"PostgreSQL at .* is not available"):
        owner.finds("deploys")
    postgres.start()
    assert owner.finds("deploys") == ["Deploys happen on Tuesdays"]
    assert owner.finds("staging") == ["The staging cluster lives in Frankfurt"]
    assert postgres.run("SELECT count(*) FROM facts", postgres_url) == [(1,)]
    assert not home.database.exists()
