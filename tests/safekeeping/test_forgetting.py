import pytest

from remora.errors import Forbidden, NotFound, Refused
from remora.sources.tables import archives
from tests.safekeeping.conftest import id_of, reindex, transcript

TALK = (
    "Remember that the staging host is called Quillfeather",
    "Noted: Quillfeather is your staging host.",
    "How should invoices be rounded?",
    "Round invoices half to even.",
)


def test_a_forgotten_fact_takes_its_source_and_echo_and_stays_gone_until_undone(app, owner, archive):
    owner.import_dsh(path=archive(*TALK))
    fact = id_of(owner, "Quillfeather", "fact")
    assert owner.forget(id=fact)["removed"] == 3
    with app.db.write() as connection:
        connection.execute(archives.delete())
    owner.import_dsh(path=archive(*TALK))
    reindex(owner)
    for mode in ("current", "associative"):
        assert owner.finds("Quillfeather", mode=mode) == []
    assert "Quillfeather" not in owner.recall(session="new", query="what is the staging host called?")["text"]
    assert "Quillfeather" not in owner.brief(session="new")["text"]
    assert transcript(owner, "talk") == list(TALK[2:])
    assert [each["id"] for each in owner.forgotten()["forgotten"]] == [fact]

    assert owner.unforget(id=fact)["restored"] == 3
    assert transcript(owner, "talk") == list(TALK)
    assert id_of(owner, "Quillfeather", "fact") == fact


def test_forgetting_nothing_is_an_error(owner):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    with pytest.raises(NotFound, match="nothing to undo"):
        owner.unforget(id=fact)
    owner.forget(id=fact)
    for id_ in (fact, "f-00000000000000"):
        with pytest.raises(NotFound):
            owner.forget(id=id_)


def test_a_title_that_repeats_a_forgotten_message_is_put_away_with_it(owner):
    owner.says("青鸾项目的预算是三百万", "日志保留七天", title="青鸾项目的预算")
    other = id_of(owner, "日志", "message")
    owner.forget(id=other)
    assert owner.read(id="earlier")["detail"]["title"] == "青鸾项目的预算"
    message = id_of(owner, "青鸾", "message")
    owner.forget(id=message)
    assert "青鸾" not in str(owner.sessions()) + str(owner.read(id="earlier"))
    owner.unforget(id=message)
    assert owner.read(id="earlier")["detail"]["title"] == "青鸾项目的预算"


def test_a_forgotten_session_hides_what_is_said_in_it_later_and_the_facts_stored_in_it(owner, agent):
    owner.says("The kiln fires at night", session="current")
    agent.store(text="The kiln needs a new thermocouple")
    owner.forget(id="current")
    owner.says("The kiln cooled by morning", session="current")
    assert owner.finds("kiln") == []
    owner.unforget(id="current")
    assert len(owner.finds("kiln")) == 3


def test_what_two_forgettings_hide_returns_only_after_both_are_undone(owner):
    owner.says("The kiln fires at night")
    message = id_of(owner, "kiln", "message")
    owner.forget(id=message)
    owner.forget(id="earlier")
    owner.unforget(id=message)
    assert owner.finds("kiln") == []
    with pytest.raises(NotFound, match="went with earlier"):
        owner.unforget(id=message)
    owner.unforget(id="earlier")
    assert owner.finds("kiln") == ["The kiln fires at night"]


def test_forgetting_a_message_spares_another_time_that_the_user_said_it(owner, fake_clock):
    owner.says("The kiln fires at night", session="one")
    first = id_of(owner, "kiln", "message")
    fake_clock.advance(hours=1)
    owner.says("The kiln fires at night", session="two")
    assert owner.forget(id=first)["removed"] == 1
    assert transcript(owner, "two") == ["The kiln fires at night"]


def test_an_answer_that_differs_in_a_number_is_no_echo(owner):
    fact = owner.store(text="the staging database server in the basement rack listens on port 8080")["id"]
    other = "The staging database server in the basement rack listens on port 9090."
    owner.says(other, role="assistant")
    owner.forget(id=fact)
    assert transcript(owner, "earlier") == [other]


def test_an_agent_cannot_purge_or_forget_the_users_word_unasked(owner, agent):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    with pytest.raises(Forbidden):
        agent.forget(id=fact, purge=True)
    with pytest.raises(Refused):
        agent.forget(id=fact)
    assert owner.finds("deploys") == ["Deploys happen on Tuesdays"]


def test_forgetting_a_fact_spares_the_message_that_corrects_it(owner):
    fact = owner.store(text="use Postgres")["id"]
    owner.says("We don't use Postgres any more, orders live in TiDB")
    assert owner.forget(id=fact)["removed"] == 1
