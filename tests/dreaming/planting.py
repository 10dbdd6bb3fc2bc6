from dataclasses import replace

import pytest

from remora import clock
from remora.facts.fact import Authority, Fact
from remora.facts.storing import fingerprint_of
from remora.facts.versions import add_fact
from remora.projects.finding import project_for
from remora.store.ids import new_id


@pytest.fixture
def plant(app, workspace):
    """Stores a fact as extraction would, with any of its columns set."""

    def store(text, **columns):
        now = clock.now()
        fact = Fact(
            project_id=project_for(app, workspace),
            id=new_id("f"),
            text=text,
            fingerprint=fingerprint_of(text),
            valid_from=now,
            recorded_at=now,
            source="extracted",
            authority=Authority.AGENT,
            used_at=now,
        )
        with app.db.write() as connection:
            add_fact(connection, replace(fact, **columns), "service")
        return fact.id

    return store
