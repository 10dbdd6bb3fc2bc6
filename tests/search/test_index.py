"""An index is a cache: whatever happens to it, search gives what the database holds."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, update

from remora.projects.tables import revisions
from remora.search import index, index_files, open_indexes, term_codes
from remora.search.tables import passages
from remora.search.text_index import COMMIT_AFTER_ROWS


@pytest.fixture
def saved(memory):
    memory.apart("the walrus password")
    memory.add(*(f"filler number {n}" for n in range(COMMIT_AFTER_ROWS)))
    memory.searcher.catch_up("p")
    memory.searcher.close()
    return memory.app.home.index


def files_in(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def test_a_saved_index_opens_without_reading_the_passages_again(memory, saved, monkeypatch):
    monkeypatch.setattr(index, "index_terms", lambda text: pytest.fail("analysed again"))
    assert memory.finds("walrus") == ["the walrus password"]
    assert memory.searcher.describe()["bytes"] > 0


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: bytes(b ^ 1 for b in data), None])
def test_damage_to_any_one_file_is_repaired(memory, saved, tmp_path, damage):
    intact = shutil.copytree(saved, tmp_path / "intact")
    for file in files_in(saved):
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
        assert memory.finds("walrus") == ["the walrus password"], file.name
        memory.searcher.drop("p")
        shutil.copytree(intact, saved, dirs_exist_ok=True)


def test_an_index_of_another_version_is_built_again(memory, saved, monkeypatch):
    before = {file for file in files_in(saved) if file.name != "head.npz"}
    monkeypatch.setattr(index_files, "VERSION", index_files.VERSION + 1)
    assert memory.finds("walrus") == ["the walrus password"]
    assert not before & set(files_in(saved))


@pytest.mark.parametrize("later_writes", [1, 5])
def test_an_index_follows_a_database_that_was_put_back(memory, saved, later_writes):
    with memory.app.db.write() as connection:
        connection.execute(delete(passages))
        connection.execute(update(revisions).values(revision=0))
    memory.apart(*(f"narwhal {n}" for n in range(later_writes)))
    assert len(memory.finds("narwhal")) == later_writes
    assert memory.finds("walrus") == []


def test_rows_committed_after_the_last_save_are_not_doubled_by_a_crash(memory, saved):
    memory.add(*(f"narwhal {n}" for n in range(COMMIT_AFTER_ROWS)), session="late")
    memory.searcher.catch_up("p")
    with memory.searcher.indexes.held(["p"]) as (crashed,):
        crashed._forget()
    memory.change(["r0"], weight=1.1)
    memory.searcher.catch_up("p")
    with memory.searcher.indexes.held(["p"]) as (reopened,):
        reopened.contents.text.wait()
        assert reopened.contents.text.committed.rows == reopened.size
    assert memory.finds("narwhal 7")[0] == "narwhal 7"


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_terms_that_outgrow_memory_are_found_as_before(memory, monkeypatch, disk_is_full):
    def scores():
        return [(match.ref, match.score) for match in memory.matches("walrus 7 of 13")]

    def no_space(**_):
        raise OSError("No space left on device")

    for batch in range(8):
        memory.add(*(f"{'walrus' if n % 7 else '海象'} {batch} of {n}" for n in range(41)), session=f"s{batch}")
    memory.searcher.catch_up("p")
    memory.searcher.close()
    expected = scores()
    monkeypatch.setattr(term_codes, "IN_MEMORY", 500)
    monkeypatch.setattr(index, "_BATCH", 50)
    monkeypatch.setattr(index_files, "SLICE_ROWS", 128)
    if disk_is_full:
        monkeypatch.setattr(term_codes.tempfile, "TemporaryFile", no_space)
    memory.searcher.drop("p")
    memory.searcher.catch_up("p")
    for _ in "saved", "saved again":
        memory.searcher.close()
        assert scores() == expected
    with memory.searcher.indexes.held(["p"]) as (opened,):
        assert bool(opened.contents.terms.terms._moved) != disk_is_full


def test_dropping_leaves_no_file_and_loses_nothing(memory, saved):
    memory.finds("walrus")
    memory.searcher.drop("p")
    assert files_in(saved) == []
    assert memory.finds("walrus") == ["the walrus password"]


def test_projects_not_used_lately_leave_memory(memory, monkeypatch):
    monkeypatch.setattr(open_indexes, "_INDEX_BYTES", 60 << 20)
    for project in "abcdcef":
        memory.add(f"walrus {project}", project=project)
        memory.searcher.catch_up(project)
    assert memory.searcher.indexes.projects() == ["d", "c", "e", "f"]
    assert memory.finds("walrus", projects=["a"]) == ["walrus a"]


def test_two_large_projects_do_not_evict_each_other(memory, monkeypatch):
    monkeypatch.setattr(open_indexes, "_INDEX_BYTES", 1 << 30)
    for project in "abcde":
        memory.searcher.catch_up(project)
    assert memory.searcher.indexes.projects() == ["c", "d", "e"]


def test_each_thread_finds_its_own_write_at_once(memory):
    def work(worker):
        for turn in range(12):
            word = f"w{worker}x{turn}"
            memory.add(word, *(f"filler {word}z{n}" for n in range(20)), session=word)
            assert word in memory.finds(word, projects=["p", "user"] if worker % 2 else ["user", "p"], limit=30)
            if (worker, turn) == (0, 8):
                memory.searcher.drop("p")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
