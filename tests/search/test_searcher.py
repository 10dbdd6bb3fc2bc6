"""Search by keyword: what matches, what may not, and in which order."""

import pytest

from remora.search.text_index import COMMIT_AFTER_ROWS

BACKUP = "灰度发布前要先备份数据库"


@pytest.fixture(params=["in memory", "in tantivy"])
def settle(request, memory):
    """Pushes what was written into tantivy, or leaves it among the newest rows."""

    def run():
        if request.param == "in tantivy":
            memory.add(*(f"filler f{n}" for n in range(COMMIT_AFTER_ROWS)), session="filler")
            memory.searcher.catch_up("p")
            memory.searcher.close()

    return run


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (BACKUP, "备份"),
        (BACKUP, "灰度发布"),
        ("我家的猫叫团子", "猫"),
        ("用Ｒｅｄｉｓ做缓存", "redis"),
        ("call getUserName first", "user name"),
        ("set max_retry_count to 7", "maxRetryCount"),
        ("we run PostgreSQL", "postgresql"),
        ("the hook is pre-commit", "pre-commit"),
        ("it lives in src/app.py", "src/app.py"),
        ("you can't do that", "can't"),
        ("saw error: 42 again", 'error: 42 "'),
        ("deploys happen weekly", "deploying OR"),
        ("the engine is in C++", "c++"),
    ],
)
def test_a_word_finds_its_message(memory, settle, stored, asked):
    memory.apart(stored, "lunch was noodles", "午饭吃面条")
    settle()
    assert memory.finds(asked) == [stored]


@pytest.mark.parametrize("asked", ["kubernetes", "", "?!", "😀", "\ud800"])
def test_nothing_is_found_without_a_match(memory, settle, asked):
    assert memory.finds(asked) == []
    memory.add(BACKUP, "...", "We use pnpm")
    settle()
    assert memory.finds(asked) == []


def test_a_long_message_is_one_match_showing_the_passage_that_matched(memory):
    memory.add("The walrus went on and on. " * 200 + "The walrus password policy is ninety days.")
    (match,) = memory.matches("walrus password policy")
    assert match.text.endswith("ninety days.")
    assert match.score == pytest.approx(sum(match.signals.values()), abs=1e-4)


def test_an_answer_is_found_through_its_question_though_it_arrived_first(memory):
    memory.add("Port 8443.", days_ago=1, role="assistant")
    memory.add("Unrelated opening.", "More of that.", "Still more.", days_ago=3)
    memory.finds("anything")
    memory.add("Where does the gateway listen?", days_ago=2)
    assert "Port 8443." in memory.finds("gateway listen")


@pytest.mark.parametrize("state", ["hidden", "archived", "erased"])
def test_what_is_not_live_neither_matches_nor_lends(memory, settle, state):
    question, _ = memory.add("Where does the gateway listen?", "Port 8443.")
    settle()
    assert len(memory.finds("gateway")) == 2
    memory.erase([question]) if state == "erased" else memory.change([question], state=state)
    assert memory.finds("gateway") == []
    assert bool(memory.finds("gateway", archived=True)) == (state == "archived")


def test_filters_apply_before_the_best_are_cut(memory, settle):
    memory.add(*(f"cache cache {n}" for n in range(600)), session="loud")
    wordy = "one long note that among many other things also mentions the cache"
    (fact,) = memory.add(wordy, kind="fact")
    memory.add(f"{wordy} too", session="quiet")
    settle()
    assert memory.finds("cache", kinds={"fact"}) == memory.finds("cache", refs={fact}) == [wordy]
    assert memory.finds("cache", source="quiet") == [f"{wordy} too"]
    assert memory.finds("cache", not_source_since=("loud", 0), not_refs={fact}) == [f"{wordy} too"]
    assert memory.finds("cache", kinds=set()) == []
    assert len(memory.finds("cache", limit=200)) == 200


def test_intervals_are_half_open_and_an_audience_is_private(memory):
    memory.add("valid port", kind="fact", valid_from=10, valid_to=20)
    memory.add("known port", kind="fact", known_from=10, known_to=20)
    (private,) = memory.add("private port", kind="fact", audience="mine")
    assert set(memory.finds("port", valid_at=10, known_at=19)) == {"valid port", "known port"}
    assert memory.finds("port", valid_at=20, known_at=9, audience="theirs") == []
    assert memory.finds("port", valid_at=20, known_at=9, audience="mine") == ["private port"]
    memory.change([private], audience=None)
    assert memory.finds("port", valid_at=20, known_at=9) == ["private port"]


def test_projects_stay_apart_and_their_scores_compare(memory):
    memory.apart("deploy with the blue green switch", "lunch", "dinner")
    memory.add("I like green tea", project="user")
    assert memory.finds("green tea", projects=["other"]) == []
    assert memory.finds("green tea") == ["deploy with the blue green switch"]
    assert [m.project_id for m in memory.matches("blue green deploy", projects=["user", "p"])] == ["p", "user"]
    assert [m.project_id for m in memory.matches("green tea", projects=["user", "p"])] == ["user", "p"]


def test_repeats_fold_into_what_the_person_said(memory, settle):
    (said,) = memory.apart("We use pnpm", days_ago=90)
    memory.apart(*["We use pnpm"] * 200, role="assistant")
    memory.apart("pnpm needs the lockfile committed along with every change")
    settle()
    first, second = memory.matches("pnpm")
    assert said in (first.ref, second.ref)


def test_weight_breaks_a_tie_but_does_not_beat_relevance(memory):
    memory.add("staging port is 81", kind="fact", weight=1.5)
    memory.add("staging port is 82", kind="fact", weight=0.5)
    assert memory.finds("staging port")[0].endswith("81")
    assert memory.finds("port 82")[0].endswith("82")


def test_a_fact_is_not_outranked_for_having_no_neighbours(memory):
    memory.add("the staging box is slow", "which port is free?", "staging again", "any port will do")
    memory.add("the staging port is 8443", kind="fact")
    assert memory.matches("staging port")[0].kind == "fact"


def test_a_named_period_comes_first(memory):
    for days in 1, 40, 80:
        memory.apart(f"发布了版本 v{days}", days_ago=days)
    assert memory.finds("昨天发布了什么")[0].endswith("v1")
    assert memory.finds("5月发布了什么")[0].endswith("v40")


def test_sessions_are_found_by_keywords_spread_over_their_messages(memory, settle):
    memory.add(BACKUP, "then call getUserName", session="both")
    memory.add(BACKUP, session="one")
    memory.add("发布灰度，度发", "username", session="scrambled")
    hidden = memory.add("USERNAME", session="one")
    memory.change(hidden, state="hidden")
    settle()

    def sessions(*keywords):
        found = (memory.searcher.sources_with("p", keyword) for keyword in keywords)
        return set.intersection(*(set(each.among(each.possible)) for each in found))

    assert sessions("灰度发布") == {"both", "one"}
    assert sessions("灰度发布", "userName") == sessions("库", "USER") == {"both"}
    assert sessions("userName") == {"both", "scrambled"}
    assert sessions("备份", "absent") == sessions("!") == set()
    assert len(memory.searcher.sources_with("p", "备份").among(["both"])["both"]) == 1
