from itertools import permutations

import pytest

from remora.errors import Conflict

MARCH, JUNE, SEPTEMBER = (f"2026-{month}-02T10:00:00+00:00" for month in ("03", "06", "09"))
JEST, VITEST = "tests run with Jest", "we moved to Vitest"


@pytest.fixture
def runners(talk):
    talk.finds(JEST, "Tests run with Jest", subject="test framework")
    talk.finds(VITEST, "Tests run with Vitest", subject="test runner")
    talk.links_up("Jest", "Vitest")
    return talk


@pytest.mark.parametrize("order", list(permutations([(JEST, MARCH), (VITEST, JUNE)])))
def test_either_order_of_import_gives_the_same_current_fact(runners, owner, agent, order):
    for text, time in order:
        runners.say(text, "Noted.", time=time)
    assert runners.texts() == ["Tests run with Vitest"]
    assert [fact["valid_to"][:10] for fact in runners.facts("superseded")] == ["2026-06-02"]
    assert owner.finds("tests", kinds=["fact"], at="2026-04-01") == ["Tests run with Jest"]
    recalled = agent.recall(query="What do the tests run with?")["text"]
    assert "Vitest" in recalled and "Jest" not in recalled
    assert owner.conflicts()["conflicts"] == []


@pytest.mark.parametrize("order", list(permutations([(JEST, MARCH), (VITEST, JUNE), (JEST, SEPTEMBER)])))
def test_going_back_to_an_earlier_choice_holds_in_any_order(runners, owner, order):
    for text, time in order:
        runners.say(text, time=time)
    assert runners.texts() == ["Tests run with Jest"]
    assert owner.finds("tests", kinds=["fact"], at="2026-07-01") == ["Tests run with Vitest"]


def test_a_change_within_one_batch_is_followed(runners):
    runners.say(JEST, "Noted.", VITEST, "Noted.")
    assert runners.texts() == ["Tests run with Vitest"]


def test_an_older_statement_of_a_replaced_fact_does_not_revive_it(runners):
    runners.say(JEST, time=JUNE)
    runners.say(VITEST, time=SEPTEMBER)
    runners.links.clear()
    runners.say(JEST, time=MARCH)
    assert runners.texts() == ["Tests run with Vitest"]


@pytest.mark.parametrize("assistant_first", [False, True])
def test_an_assistant_cannot_supersede_the_user_but_makes_a_conflict(runners, owner, assistant_first):
    said = [(JEST, MARCH, ("user",)), (VITEST, JUNE, ("assistant",))]
    for text, time, roles in reversed(said) if assistant_first else said:
        runners.say(text, time=time, roles=roles)
    assert len(runners.facts()) == 2
    assert [len(each["facts"]) for each in owner.conflicts()["conflicts"]] == [2]


def test_facts_that_can_both_hold_both_stay_even_under_one_subject(talk, owner):
    for text in ("The API uses Postgres", "the API uses Redis for caching"):
        talk.finds(text, subject="api")
        talk.say(text)
    assert len(talk.facts()) == 2
    assert owner.conflicts()["conflicts"] == owner.list_fact_changes()["changes"] == []


def test_the_models_word_alone_retires_nothing(talk):
    talk.finds("The API uses Postgres", subject="api database")
    talk.finds("the API caches sessions in Redis", subject="api cache")
    talk.links_up("Postgres", "Redis")
    talk.say("The API uses Postgres", time=MARCH)
    talk.say("the API caches sessions in Redis", time=JUNE)
    assert len(talk.facts()) == 2


def test_a_supersession_is_listed_and_can_be_undone(runners, owner):
    runners.say(JEST, time=MARCH)
    runners.say(VITEST, time=JUNE)
    [change] = owner.list_fact_changes()["changes"]
    assert (change["why"], change["fact"]["text"]) == ("superseded", "Tests run with Jest")
    owner.undo_fact_change(id=change["id"])
    assert len(owner.finds("tests", kinds=["fact"])) == 2
    assert owner.conflicts()["conflicts"] == []
    assert "undone" in owner.reply("list_fact_changes").render()
    with pytest.raises(Conflict):
        owner.undo_fact_change(id=change["id"])


def test_an_edit_made_while_the_model_works_survives(runners, owner, model):
    runners.say(JEST, time=MARCH)
    [jest] = runners.facts()

    def meanwhile(asked):
        owner.edit_fact(id=jest["id"], importance=0.9, tags=["mine"])
        return runners._reconcile(asked)

    model.answers("reconcile", meanwhile)
    runners.say(VITEST, time=JUNE)
    assert [(fact["importance"], fact["tags"]) for fact in runners.facts("superseded")] == [(0.9, ["mine"])]


def test_a_restatement_of_a_captured_statement_folds_with_it_and_ends_with_it(runners, owner):
    runners.finds("our tests use Jest", "Tests run with Jest", subject="test runner")
    runners.say("Remember that our tests use Jest.", time=MARCH)
    assert len(runners.facts()) == len(owner.finds("Jest", kinds=["fact"])) == 1
    runners.say(VITEST, time=JUNE)
    assert runners.texts() == ["Tests run with Vitest"]


def test_the_users_rewording_is_merged_and_the_merge_can_be_undone(talk, owner):
    for text in ("Releases need a database backup", "Take a database backup before releases"):
        talk.finds(text)
        talk.links_up("need", "Take", "same")
        talk.say(text)
    assert len(talk.facts()) == 1
    owner.undo_fact_change(id=owner.list_fact_changes()["changes"][0]["id"])
    assert len(talk.facts()) == 2


def test_an_unusable_verdict_loses_no_fact(runners, model):
    model.answers("reconcile", "I cannot say.")
    runners.say(JEST)
    runners.say(VITEST)
    assert len(runners.facts()) == 2


def test_what_an_agent_stores_from_the_same_words_folds_with_the_extracted_fact(runners, agent):
    runners.say(JEST, session="current")
    agent.store(text="The tests are run with Jest", quote=JEST)
    assert len(runners.facts()) == 1
