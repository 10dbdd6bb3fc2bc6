"""Two homes on one database, as two servers or two laptops are."""

import os

import pytest

from benchmarks import synthetic
from remora import clock
from remora.jobs.worker import Worker
from remora.llm import chosen_since
from remora.llm.budget import reserve
from remora.llm.exchange import Tokens
from remora.projects.outside import OutsideFlips
from remora.search.searcher import Searcher
from remora.sources import jobs as source_jobs
from remora.sources.watching import watch
from tests.conftest import Caller


@pytest.fixture
def here(one, workspace):
    return Caller(one, workspace=workspace)


@pytest.fixture
def there(other, workspace):
    return Caller(other, workspace=workspace)


def holding(app, word):
    return [file.name for file in app.home.root.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


def saved_indexes(app):
    return {file for file in app.home.index.rglob("*") if file.is_file()}


def test_a_write_and_a_forgetting_show_at_once_on_the_other_node(here, there):
    assert there.finds("walrus") == []
    id_ = here.store(text="The walrus service listens on port 8120")["id"]
    assert there.finds("walrus") == ["The walrus service listens on port 8120"]
    there.forget(id=id_)
    assert here.finds("walrus") == []


def test_a_purge_reaches_the_files_of_a_node_that_was_away(other, here, there, open_node, tmp_path):
    here.says("The narwhal contract is confidential")
    here.says("Invoices are numbered per year", session="later")
    elsewhere = str(tmp_path / "blog")
    here.says("Posts are written in Markdown", workspace=elsewhere)
    there.finds("posts", workspace=elsewhere)
    other.part(Searcher).close()
    untouched = saved_indexes(other)
    [hit] = there.search(query="narwhal")["hits"]
    other.home.log.write_text("ValueError: The narwhal contract is confidential")
    other.close()
    assert saved_indexes(other) > untouched

    here.forget(id=hit["id"], purge=True)
    Worker(here.call.app).drain()
    back = open_node("other")
    Worker(back).drain()
    assert saved_indexes(back) == untouched and holding(back, "narwhal") == []


def test_a_node_that_missed_the_signal_builds_its_index_again_before_it_searches(other, here, there):
    here.says("The narwhal contract is confidential")
    here.says("Invoices are numbered per year", session="later")
    [hit] = there.search(query="narwhal")["hits"]
    other.part(Searcher).close()
    before = saved_indexes(other)
    here.forget(id=hit["id"], purge=True)
    assert there.finds("narwhal invoices") == ["Invoices are numbered per year"]
    assert before and not before & saved_indexes(other)


def test_a_merge_shows_on_a_node_that_had_both_projects_open(here, there, tmp_path, workspace):
    blog = str(tmp_path / "blog")
    here.says("The walrus came first", workspace=blog, session="a")
    here.says("The walrus came second", session="b")
    assert len(there.finds("walrus", all_projects=True)) == 2
    here.merge_projects(project="blog", into="shop")
    assert sorted(there.finds("walrus", all_projects=True)) == ["The walrus came first", "The walrus came second"]
    assert there.search(query="walrus")["hits"] == here.search(query="walrus")["hits"]


def test_a_laptop_reads_only_the_archives_that_it_was_told_to(one, other, tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(source_jobs, "import_archives", lambda app, _, __, since: read.append((app, since)))
    watch(one, "dsh", tmp_path, 0)
    watch(other, "dsh", tmp_path, 500)
    for app in (other, one):
        Worker(app).drain()
    assert read == [(other, 500), (one, 0)]


def test_capture_switched_off_on_one_laptop_is_not_switched_by_the_other(one, other, here, there, monkeypatch):
    one.home.config.write_text("capture = false")
    for app in (one, other):
        app.part(OutsideFlips).take_in()
    began = clock.now()
    monkeypatch.setattr(clock, "now", lambda: began + clock.HOUR)
    one.home.config.unlink()
    one.part(OutsideFlips).take_in()
    meanwhile = clock.to_datetime(began + 60 * clock.SECOND).isoformat()
    for caller, text in ((here, "walrus in private"), (there, "walrus at work")):
        caller.ingest(session=text, messages=[{"key": text, "role": "user", "text": text, "time": meanwhile}])
    assert here.finds("walrus") == ["walrus at work"]


def test_the_model_budget_is_one_for_all_nodes(one, other, fake_clock):
    most = Tokens(one.settings.llm_daily_tokens * 2 // 3, 0)
    assert reserve(one, "test", "model", most) and not reserve(other, "test", "model", most)


def test_a_node_that_joins_takes_over_when_the_model_was_chosen_until_it_is_switched_off(open_node):
    def joins(name, llm, at):
        app = open_node(name)
        app.home.config.write_text(f'llm = "{llm}"')
        os.utime(app.home.config, (at, at))
        Worker(app).drain()
        return chosen_since(app)

    assert [joins("a", "host", 1000), joins("b", "host", 2000)] == [1_000_000, 1_000_000]
    assert [joins("c", "off", 3000), joins("d", "host", 4000)] == [None, 4_000_000]


def test_nodes_rank_alike_however_their_indexes_grew(here, there, monkeypatch):
    turns = list(synthetic.turns(0, 700))
    for start in range(0, len(turns), 70):
        here.says(*(turn["text"] for turn in turns[start : start + 70]), session=f"s{start}")
        if hits := here.search(query="cache")["hits"]:
            here.forget(id=hits[0]["id"])
    # The other node has not handed its rows to tantivy yet.
    monkeypatch.setattr("remora.search.text_index.COMMIT_AFTER_ROWS", 10_000)
    for query in synthetic.questions(40):
        first, second = (each.search(query=query, now="2030-01-01T00:00:00Z")["hits"] for each in (here, there))
        assert first and [hit["id"] for hit in first] == [hit["id"] for hit in second]
