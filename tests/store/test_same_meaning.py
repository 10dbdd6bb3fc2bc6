"""A query means the same on either database. `--postgresql` runs these on the other."""

import pytest
from sqlalchemy import bindparam, exc, func, select

from remora.graph.tables import entity_merges
from remora.projects.tables import projects
from remora.recall.record_tables import recalls
from remora.store.audit import record
from remora.store.database import insert_missing, put
from remora.store.tables import audit


@pytest.fixture
def connection(app):
    with app.db.write() as connection:
        connection.execute(projects.delete())
        yield connection


def add(connection, *names):
    return insert_missing(connection, projects, [{"id": name, "name": name, "created_at": 2**53} for name in names])


def found(connection, *where):
    return connection.scalars(select(projects.c.name).where(*where).order_by(projects.c.id)).all()


def test_text_sorts_by_its_bytes(connection):
    add(connection, *(names := ["a-2", "a1", "B", "a_", "é", "z", "中", "😀"]))
    assert found(connection) == sorted(names, key=str.encode)
    assert found(connection, projects.c.id > "a", projects.c.id < "a2") == ["a-2", "a1"]


def test_only_ascii_letters_have_their_case_ignored(connection):
    add(connection, "Émile", "Shop_1", "shopX1")
    for name, expected in {"ÉMILE": ["Émile"], "émile": [], "SHOP_1": ["Shop_1"]}.items():
        assert found(connection, func.lower(projects.c.name) == func.lower(name)) == expected
        for matches in (projects.c.name.contains, projects.c.name.icontains, projects.c.name.startswith):
            assert found(connection, matches(name, autoescape=True)) == expected


def test_any_text_comes_back_as_it_went_in(connection):
    names = ["a\0b", "a\ufdd0b", "a\ufdd1ab", "a\ufdd1b", "a\\0b", "100% 'sure' \"{a,b}\"", "NULL", ""]
    assert (add(connection, *names), add(connection, *names, "new")) == (len(names), 1)
    assert set(found(connection, projects.c.id.in_(names))) == set(names)
    assert all(found(connection, projects.c.id == name) == [name] for name in names)


def test_a_list_may_be_empty_or_given_later(connection):
    add(connection, "a", "b")
    assert (found(connection, projects.c.id.in_([])), found(connection, projects.c.id.not_in([]))) == ([], ["a", "b"])
    among = select(projects.c.id).where(projects.c.id.in_(bindparam("ids", expanding=True)))
    assert [connection.scalars(among, {"ids": ids}).all() for ids in (("b", "c"), [], ["a"])] == [["b"], [], ["a"]]


def test_integers_have_64_bits_and_their_sum_is_an_integer(connection):
    add(connection, "a", "b")
    total = connection.scalar(select(func.sum(projects.c.created_at)))
    assert (total, type(total)) == (2**54, int)
    record(connection, "p", "owner", "import", count=2**40)
    assert connection.scalar(select(func.max(audit.c.count) + 2**40)) == 2**41


def test_null_is_the_smallest_value(connection):
    for id_, part_of in {"1": "x", "2": None}.items():
        put(connection, entity_merges, project_id="p", id=id_, part_of=part_of, time=0)
    whole, ids = entity_merges.c.part_of, select(entity_merges.c.id)
    orders = (whole, whole.desc(), whole.label("whole").desc(), func.lower(whole), whole.nulls_last())
    assert [connection.scalar(ids.order_by(order)) for order in orders] == ["2", "1", "1", "2", "1"]


def test_rows_keep_their_order_when_one_is_updated(connection):
    add(connection, "a", "b", "c")
    connection.execute(projects.update().filter_by(id="a").values(name="a"))
    by_time = select(projects.c.name).order_by(projects.c.created_at)
    assert [connection.scalar(by_time.offset(page).limit(1)) for page in range(3)] == ["a", "b", "c"]
    assert connection.scalars(select(projects.c.name)).all() == ["a", "b", "c"]


def test_json_and_floats_come_back_exactly(connection):
    entries = [{"z": "中\0", "a": 0.1 + 0.2, "big": 2**63}]
    row = {"id": "r", "project_id": "p", "session": "s", "time": 0, "outcome": "", "took_ms": 1 / 3, "entries": entries}
    for _ in range(2):
        put(connection, recalls, **row)
    assert connection.execute(select(recalls.c.took_ms, recalls.c.entries).distinct()).all() == [(1 / 3, entries)]


@pytest.mark.parametrize("change", [audit.delete(), audit.update().values(actor="nobody")])
def test_the_database_keeps_the_audit_append_only(app, change):
    with pytest.raises(exc.IntegrityError, match="append-only"), app.db.write() as connection:
        record(connection, "p", "owner", "store")
        connection.execute(change)
