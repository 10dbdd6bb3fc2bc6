from datetime import datetime

import pytest

from remora.errors import Invalid, NotFound
from tests.graph.conftest import message_with


def due(owner, **body):
    return [each["id"] for each in owner.review_due(**body)["items"]]


def test_twelve_facts_and_entities_are_due_by_default(owner):
    for number in range(10):
        owner.store(text=f"Step {number} is done by step{number}.py")
    items = owner.review_due()["items"]
    assert [each["kind"] for each in items] == ["fact", "entity"] * 6
    assert all(each["answer"] not in each["prompt"] for each in items)
    assert (len(due(owner, limit=50)), owner.review()["due"]) == (20, items)


def test_a_name_said_in_passing_is_not_asked(owner):
    owner.says("once.py is odd", *(f"often.py changed {number} times" for number in range(3)))
    assert [each["prompt"] for each in owner.review_due()["items"]] == ["often.py (path)?"]


def test_a_better_rating_puts_it_off_for_longer(owner, fake_clock):
    facts = [owner.store(text=f"Shelf {number} holds tools")["id"] for number in range(4)]
    for fact in facts:
        owner.review_rate(id=fact)
    assert due(owner) == []
    fake_clock.advance(days=3)
    assert sorted(due(owner)) == sorted(facts)
    rated = [owner.review_rate(id=id_, rating=how) for id_, how in zip(facts, (1, "hard", "3", "easy"), strict=True)]
    assert [each["rating"] for each in rated] == ["forgot", "hard", "good", "easy"]
    dates = [datetime.fromisoformat(each["due"]) for each in rated]
    assert dates == sorted(set(dates))
    fake_clock.advance(days=365)
    new = owner.store(text="Deploys happen on Tuesdays")["id"]
    assert due(owner) == [*facts, new]


def test_what_has_ended_or_is_forgotten_is_not_due(owner, fake_clock):
    old, gone = (owner.store(text=text)["id"] for text in ("Tests are set up in jest.json", "Lunch is at noon"))
    for id_ in (old, gone, "jest.json"):
        owner.review_rate(id=id_)
    fake_clock.advance(days=30)
    new = owner.store(text="We moved to Vitest", supersedes=old)["id"]
    owner.forget(id=gone)
    assert due(owner) == [new]
    owner.unforget(id=gone)
    assert due(owner) == [gone, new]


def test_only_facts_and_entities_take_one_of_four_ratings(owner):
    owner.says("Look at cart.py today")
    with pytest.raises(Invalid, match="rating"):
        owner.review_rate(id="cart.py", rating=5)
    with pytest.raises(Invalid, match="is a message"):
        owner.review_rate(id=message_with(owner, "today"))
    with pytest.raises(NotFound, match=r"near name: cart\.py"):
        owner.review_rate(id="carts.py")


def test_a_quiz_at_the_terminal(cli):
    cli("store", "订单金额在money.py里四舍五入")
    cli("store", "Deploys happen on Tuesdays")
    assert "Due for a refresher" in cli("review").stdout
    assert "Rated 0 of 3." in cli("quiz").stdout
    shown = cli("quiz", stdin="\nnonsense\n４\n\ns\n\n\n").stdout
    assert [each in shown for each in ("Rated easy.", "Rated good.", "Rated 2 of 3.")] == [True] * 3
    assert [each["kind"] for each in cli.json("review", "due")["items"]] == ["entity"]
    assert cli.json("review", "rate", "money.py", "hard")["rating"] == "hard"
    assert cli("quiz").stdout == "Nothing is due.\n"
