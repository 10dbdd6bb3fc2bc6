"""Search and automatic recall with the real embedding model."""

from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from remora.projects.revisions import raise_revision
from remora.search import nearest
from remora.search.embedding import DEFAULT_MODEL, load_model, quantize
from remora.search.query import Query, Within
from remora.search.searcher import Searcher
from remora.search.tables import passages, vectors
from tests.search.conftest import NOW

BACKUP = "灰度发布前要先备份数据库"
PNPM = "We use pnpm, never npm"
OTHERS = ["My sister lives in Oslo", "会议室在三楼", "The logo should be dark green", "报销单每月五号前交"]
LOG = "".join(f"2026-06-15T10:{n % 60:02}:11 INFO worker[{n}] heartbeat ok queue=mail depth={n}\n" for n in range(300))


@pytest.fixture(scope="module")
def model():
    return load_model(DEFAULT_MODEL)


@pytest.fixture
def embed(app, model, monkeypatch):
    """Embeds what has been written, as the background job would."""
    monkeypatch.setattr(Searcher, "model", lambda self: model)

    def run(name=model.name):
        with app.db.write() as connection:
            waiting = passages.c.id.not_in(select(vectors.c.passage_id))
            rows = connection.execute(select(passages.c.id, passages.c.text).where(waiting)).all()
            stamp = {"project_id": "p", "model": name, "revision": raise_revision(connection, "p")}
            for row, vector in zip(rows, quantize(model.encode([row.text for row in rows])), strict=True):
                connection.execute(vectors.insert().values(passage_id=row.id, data=vector.tobytes(), **stamp))

    return run


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (BACKUP, "上线之前需要做什么"),
        (BACKUP, "What needs to be done before going live?"),
        (BACKUP, "What do I need to do before a release?"),
        (PNPM, "Which package manager do we use?"),
    ],
)
def test_a_first_memory_is_recalled_by_meaning_across_languages(memory, embed, stored, asked):
    memory.apart(stored)
    embed()
    assert memory.finds(asked)[0] == stored
    assert memory.recalls(asked)[0] == stored


@pytest.mark.parametrize(
    ("asked", "stored"),
    [
        ("上线之前需要做什么", BACKUP),
        ("What do I need to do before a release?", BACKUP),
        ("Which package manager do we use?", PNPM),
    ],
)
def test_search_picks_a_memory_out_of_several_by_meaning(memory, embed, asked, stored):
    memory.apart(BACKUP, PNPM, *OTHERS)
    embed()
    assert memory.finds(asked)[0] == stored


def test_recall_picks_a_memory_in_the_other_language_and_leaves_the_rest(memory, embed):
    memory.apart(BACKUP, PNPM, *OTHERS)
    embed()
    assert memory.recalls("Do we back up the database first?") == [BACKUP]
    assert memory.recalls("我姐姐住在哪里") == [OTHERS[0]]


@pytest.mark.parametrize("with_model", [True, False])
def test_recall_is_silent_on_what_the_project_has_nothing_on(memory, embed, with_model):
    memory.apart(BACKUP, PNPM, *OTHERS)
    if with_model:
        embed()
    for prompt in "继续", "hello", "fix the typo", "写一个快速排序", "What is the tallest mountain in Africa?", LOG:
        assert memory.recalls(prompt) == [], prompt[:40]
    assert memory.recalls("发布前要备份吗") == [BACKUP]
    assert memory.recalls("Should I use npm or pnpm here?") == [PNPM]


@pytest.mark.parametrize("with_model", [True, False])
@pytest.mark.parametrize("layout", ["{log}\n{question}", "{question}\n```\n{log}```", "{flat}. {question}"])
def test_a_question_beside_a_long_log_is_heard(memory, embed, with_model, layout):
    memory.apart(BACKUP, PNPM, *OTHERS)
    if with_model:
        embed()
    prompt = layout.format(log=LOG, flat=LOG.replace("\n", " "), question="Should I use npm or pnpm here?")
    assert memory.recalls(prompt) == [PNPM]


@pytest.mark.parametrize("with_model", [True, False])
def test_a_short_follow_up_leans_on_the_message_before(memory, embed, with_model):
    memory.apart(BACKUP, PNPM, *OTHERS)
    if with_model:
        embed()
    assert memory.recalls("那要注意什么呢") == []
    assert memory.recalls("那要注意什么呢", previous="我明天想做一次灰度发布")[0] == BACKUP
    assert memory.recalls("is that allowed?", previous="I want to install it with npm") == [PNPM]
    assert memory.recalls("Why pnpm?", previous="Tell me about the tallest mountain in Africa") == [PNPM]


def test_a_routine_request_does_not_recall_the_last_times_it_was_made(memory, embed):
    for number in range(8):
        memory.add("run the tests", f"I ran the tests and {number} failed", session=f"day {number}")
    embed()
    assert memory.recalls("run the tests") == []


def test_a_question_about_a_day_recalls_that_day(memory):
    memory.apart(PNPM, days_ago=1)
    memory.apart(*OTHERS)
    assert memory.recalls("What did we do yesterday?") == [PNPM]


@pytest.mark.parametrize("asked", ["zxqvw", "photosynthesis in ferns", "量子纠缠"])
def test_search_finds_nothing_that_is_not_close(memory, embed, asked):
    memory.apart(BACKUP, PNPM, *OTHERS)
    embed()
    assert memory.finds(asked) == []


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        ("Our tests run with Jest", "We moved the tests to Vitest", "What do our tests run with?"),
        ("Our tests run with Jest", "We moved to Vitest for tests", "which test runner do we use?"),
        ("以后都用 npm 安装依赖", "以后都用 pnpm 安装依赖", "安装依赖用什么"),
        ("The staging port is 8080", "The staging port is 9090", "staging port"),
        ("测试框架用 Jest", "测试改用 Vitest 了", "测试框架用什么"),
    ],
)
@pytest.mark.parametrize("with_model", [True, False])
def test_the_newer_of_two_conflicting_statements_comes_first(memory, embed, with_model, old, new, asked):
    memory.apart(new, days_ago=5)
    memory.apart(old, *OTHERS, days_ago=90)
    if with_model:
        embed()
    assert memory.finds(asked)[:2] == [new, old]
    if with_model:
        assert memory.recalls(asked)[:2] == [new, old]


def test_a_later_change_to_something_else_does_not_come_first(memory, embed):
    memory.apart("The staging database is PostgreSQL", days_ago=90)
    memory.apart("We moved the standup to ten", days_ago=5)
    embed()
    assert memory.finds("staging database")[0] == "The staging database is PostgreSQL"


def test_a_message_not_yet_embedded_can_still_come_first(memory, embed):
    memory.apart("The gateway is slow today", *OTHERS)
    embed()
    memory.apart("The gateway certificate expires in May")
    assert "certificate" in memory.finds("gateway certificate")[0]


def test_vectors_of_another_model_are_not_compared(memory, embed):
    memory.apart(BACKUP)
    embed("another model")
    assert memory.finds("What do I need to do before a release?") == []


def test_vectors_survive_saving_and_dropping(memory, embed):
    memory.apart(BACKUP, *OTHERS)
    embed()
    before = memory.matches("back up the database")
    for lose in memory.searcher.close, lambda: memory.searcher.drop("p"):
        lose()
        assert [(m.ref, pytest.approx(m.score)) for m in memory.matches("back up the database")] == [
            (m.ref, m.score) for m in before
        ]
    assert before[0].text == BACKUP


def test_the_shortlist_of_a_large_index_finds_near_vectors_among_those_allowed():
    chance = np.random.default_rng(0)
    data = chance.integers(-127, 128, (nearest.EXACT_ROWS + 5000, 64), np.int8)
    held = nearest.Vectors("model", 64)
    held.put(np.arange(10, len(data)), data[10:])
    allowed = np.arange(len(data)) % 2 == 0
    for row in 4, 500, 501, len(data) - 2:
        rows, dots = held.nearest(data[row] / 127, allowed, 10)
        assert (rows[dots.argmax()] == row) == (row >= 10 and allowed[row])
        assert allowed[rows].all()


@pytest.mark.parametrize("asked", ["how do I run the tests?", "which test framework do we use?", "测试用什么框架"])
def test_a_change_that_names_only_the_new_choice_comes_first(memory, embed, asked):
    memory.apart("we moved to Vitest", days_ago=5)
    memory.apart("tests run with Jest", days_ago=90)
    embed()
    assert memory.finds(asked) == memory.recalls(asked) == ["we moved to Vitest", "tests run with Jest"]


def test_a_question_gets_the_nearest_there_is_from_search(memory, embed):
    memory.apart(BACKUP)
    embed()
    assert memory.finds("what should I do before launch") == [BACKUP]


def test_a_request_about_the_thing_at_hand_recalls_no_earlier_one(memory, embed):
    memory.add("帮我看看这个报错", "can you fix this", "Done, it was a typo.")
    embed()
    for prompt in "帮我看看这个函数", "这个报错是什么意思", "can you fix this typo":
        assert memory.recalls(prompt) == []


def test_a_query_that_searches_kinds_apart_is_embedded_once(memory, embed, model, monkeypatch):
    memory.apart(BACKUP)
    memory.add(PNPM, kind="fact")
    embed()
    query, embedded, encode = Query("上线之前需要做什么", NOW), [], model.encode_query
    memory.finds("warm up")
    monkeypatch.setattr(model, "encode_query", lambda text: embedded.append(text) or encode(text))
    for kind in ("fact", "message"):
        found = memory.searcher.search(["p"], replace(query, within=Within(kinds={kind})))
    assert (embedded, found[0].text) == ([query.text], BACKUP)
