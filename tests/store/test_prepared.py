import pytest
from sqlalchemy import Boolean, Column, Integer, MetaData, String, Table, TypeDecorator, bindparam, select
from sqlalchemy.exc import DBAPIError

from remora.store.prepared import Prepared


class Reversed(TypeDecorator):
    impl = String
    cache_ok = True

    def process_bind_param(self, value, dialect):
        return value and value[::-1]

    process_result_value = process_bind_param


things = Table("sample", MetaData(), Column("id", Integer), Column("name", Reversed), Column("open", Boolean))
AMONG = (
    select(things)
    .where(things.c.name.in_(bindparam("names", expanding=True)), things.c.id > bindparam("above"))
    .where(things.c.name != "left out", things.c.id.not_in([4]))
    .order_by(things.c.id)
    .limit(3)
)
NAMES = ["a'; --", "缓存", "50%", "left out", "four", "five"]


@pytest.mark.parametrize("names", [[], NAMES[:1], NAMES[1:3], NAMES[2:], NAMES])
def test_it_reads_what_the_statement_itself_would(app, names):
    prepared = Prepared(AMONG)
    with app.db.write() as connection:
        things.create(connection)
        connection.execute(things.insert(), [{"id": n, "name": name, "open": n > 1} for n, name in enumerate(NAMES)])
        for above in -1, 1:
            expected = connection.execute(AMONG, {"names": names, "above": above})
            found = prepared.rows(connection, names=names, above=above)
            assert repr([row._asdict() for row in found]) == repr([row._asdict() for row in expected])
        things.drop(connection)


def test_a_failure_names_its_cause_but_none_of_the_values(app):
    with app.db.read() as connection, pytest.raises(DBAPIError, match="sample") as caught:
        Prepared(AMONG).rows(connection, names=["private"], above=0)
    assert "etavirp" not in str(caught.value)
