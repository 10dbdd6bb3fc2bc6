import pytest

from tests.safekeeping.conftest import id_of, transcript

OLD = "Orders are kept in Postgres"

pytestmark = pytest.mark.parametrize("purge", [False, True])


def current(owner):
    return [fact["text"] for fact in owner.list_facts()["facts"]]


@pytest.mark.parametrize("successor", [OLD, f"{OLD} behind PgBouncer", f"It is no longer so that {OLD}"])
def test_a_successor_with_the_old_wording_stays_whole(owner, fake_clock, purge, successor):
    old = owner.store(text=OLD)["id"]
    fake_clock.advance(days=1)
    new = owner.store(text=successor, supersedes=old, subject="order store")["id"]
    reply = owner.forget(id=old, purge=purge)
    assert (reply["removed"], reply["sharing"]) == (1, [new] if purge else [])
    assert current(owner) == owner.finds("Postgres", mode="associative") == [successor]


def test_what_was_said_anew_stays_with_its_conversation(owner, fake_clock, purge):
    owner.says(f"Remember that {OLD}", session="first")
    old = id_of(owner, "Postgres", "fact")
    fake_clock.advance(days=1)
    owner.store(text="Orders live in MySQL", supersedes=old)
    fake_clock.advance(days=1)
    owner.says(f"Remember: {OLD}", session="again")
    owner.says(f"Noted: {OLD}.", session="again", role="assistant")
    assert owner.forget(id=old, purge=purge)["removed"] == 2
    assert OLD in current(owner)
    assert transcript(owner, "again") == [f"Remember: {OLD}", f"Noted: {OLD}."]


def test_a_rule_stays_whole_when_its_earlier_wording_goes(owner, fake_clock, purge):
    old = owner.add_rule(text="Install with pnpm")["rules"][0]["id"]
    fake_clock.advance(days=1)
    owner.add_rule(text="Install with pnpm and a frozen lockfile", replaces=old)
    owner.forget(id=old, purge=purge)
    assert [rule["text"] for rule in owner.list_rules()["rules"]] == ["Install with pnpm and a frozen lockfile"]


def test_the_current_version_takes_earlier_ones_of_its_wording(owner, fake_clock, purge):
    old = owner.store(text=OLD)["id"]
    fake_clock.advance(days=1)
    owner.forget(id=owner.store(text=OLD, supersedes=old, subject="order store")["id"], purge=purge)
    assert owner.finds("Postgres", mode="associative") == []
