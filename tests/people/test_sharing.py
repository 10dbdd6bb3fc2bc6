import pytest

from remora.errors import Forbidden, Invalid, NotFound
from tests.people.team import SHOP, acting
from tests.safekeeping.conftest import on_disk  # noqa: F401

SAID = "The invoice exporter writes Parquet files"
LONG = "We compared each total of the export with the bank statement, line by line, and found two gaps. " * 9


def remembered(caller, text, session="talk"):
    caller.says(f"Remember that {text}", session=session)
    return next(fact["id"] for fact in caller.list_facts()["facts"] if text in fact["text"])


def facts(caller, **body):
    return [fact["text"] for fact in caller.list_facts(**body)["facts"]]


def test_a_shared_conversation_is_the_teams_to_read_and_follows_until_it_is_taken_back(ann, bob, work):
    ann.says(SAID, session="talk", workspace="/home/ann/shop", title="Exports")
    assert bob.finds("Parquet") == []

    [shared] = ann.share(id="talk")["shared"]

    [hit] = bob.search(query="Parquet")["hits"]
    assert (hit["text"], hit["author"], hit["session"]) == (SAID, "ann", shared["team_id"])
    assert [(each["title"], each["workspace"]) for each in bob.sessions()["sessions"]] == [("Exports", None)]
    assert [hit["session"] for hit in ann.search(query="Parquet")["hits"]] == ["talk"]
    assert ann.recall(session="talk", query="Which files does the invoice exporter write?")["text"] == ""
    ann.says("The Parquet files go to cold storage", session="talk")
    ann.says("Parquet was a poor choice", session="another")
    work()
    assert len(bob.finds("Parquet")) == 2

    ann.unshare(id=shared["team_id"])

    assert (bob.finds("Parquet"), bob.sessions()["sessions"], bob.forgotten()["forgotten"]) == ([], [], [])
    assert len(ann.finds("Parquet")) == 3


def test_a_shared_fact_cites_nothing_and_leaves_the_teams_page_when_it_is_taken_back(ann, bob, work):
    fact = remembered(ann, "invoices are exported as Parquet")
    [shared] = ann.share(id=fact)["shared"]
    bob.add_page(name="Exports", question="How are invoices exported?")

    copy = bob.read(id=shared["team_id"])
    assert (copy["author"], copy["detail"]["evidence"]) == ("ann", [])
    assert "Parquet" in bob.page_source(page="Exports")["text"]
    with pytest.raises(Invalid):
        bob.unshare(id=shared["team_id"])

    ann.unshare(id=fact)

    assert "Parquet" not in bob.reply("page_history", page="Exports").render()
    assert facts(bob) == facts(bob, status="forgotten") == []


def test_forgetting_the_evidence_takes_the_copy_away_at_once_and_undoing_brings_it_back(ann, bob):
    ann.share(id=remembered(ann, "invoices are exported as Parquet"))
    ann.share(id="talk")

    ann.forget(id="talk")
    assert bob.finds("Parquet") == facts(bob, status="forgotten") == []
    with pytest.raises(NotFound):
        bob.unforget(id="talk")

    ann.unforget(id="talk")
    assert len(bob.finds("Parquet")) == 2


@pytest.mark.sqlite
def test_a_purge_reaches_the_copies_in_the_snapshots_too(owner, ann, bob, on_disk, work):  # noqa: F811
    fact = remembered(ann, "the vault opens with zebrafish7731")
    ann.sharing(facts=True, conversations=True)
    assert bob.finds("zebrafish7731")
    owner.take_snapshot()

    ann.forget(id=fact, purge=True)

    assert all(name.startswith("remora.db") for name in on_disk("zebrafish7731"))
    work(3600)
    assert not on_disk("zebrafish7731")


@pytest.mark.sqlite
def test_a_restore_brings_back_no_token_no_grant_and_nothing_that_was_taken_back(owner, ann, bob, post, work):
    remembered(ann, "invoices are exported as Parquet")
    ann.sharing(facts=True)
    snapshot = owner.take_snapshot()["snapshots"][0]["id"]
    ann.sharing(facts=False)
    owner.remove_person(person="bob")

    owner.restore_snapshot(id=snapshot)
    work()

    assert post(bob.token, "whoami").status_code == 401
    assert ann.members()["members"] == [{"person": "ann", "level": "admin"}]
    assert owner.finds("Parquet", project=SHOP) == []
    assert ann.finds("Parquet")


def test_a_standing_choice_shares_facts_past_and_future_but_not_the_profile_or_what_was_taken_back(ann, bob, work):
    remembered(ann, "invoices are exported as Parquet")
    ann.unshare(id=remembered(ann, "the staging database is called heron"))
    ann.store(text="Ann works from Lyon", about="user")

    ann.sharing(facts=True)
    remembered(ann, "releases go out on Tuesdays")
    work()

    assert sorted(facts(bob)) == ["invoices are exported as Parquet", "releases go out on Tuesdays"]
    assert bob.sessions()["sessions"] == []
    ann.sharing(facts=False)
    assert facts(bob) == []


def test_a_copy_ends_when_its_original_is_replaced(ann, bob, work):
    old = remembered(ann, "tests run with Jest")
    ann.share(id=old)
    work()

    assert ann.store(text="Tests run with Vitest", supersedes=old)["fact"]["private"]
    work()

    assert (facts(bob), facts(bob, status="expired")) == ([], ["tests run with Jest"])


def test_what_the_team_does_to_a_copy_stays_with_the_team(ann, bob, work):
    [shared] = ann.share(id=remembered(ann, "invoices are exported as Parquet"))["shared"]

    bob.forget(id=shared["team_id"])
    ann.says("Something else entirely, about the warehouse")
    work()

    assert (facts(bob), facts(ann)) == ([], ["invoices are exported as Parquet"])


def test_a_summary_is_shared_as_a_document_without_its_citations_and_kept_current(ann, bob, model, work):
    lines = iter(["The export has two gaps", "Both gaps in the export are closed"])
    model.answers("summary", lambda _: {"lines": [{"section": "", "text": next(lines), "cites": [1]}]})
    ann.sharing(summaries=True)
    ann.says(LONG, session="talk")
    work(600), work()

    [document] = bob.documents()["documents"]
    assert bob.read(id=document["id"])["detail"]["text"].endswith("\n- The export has two gaps")
    assert "talk" not in document["title"]
    ann.says(f"Both gaps in the export are closed. {LONG}", session="talk")
    work(7200), work()
    assert "closed" in bob.read(id=document["id"])["detail"]["text"]

    ann.forget(id="talk")
    assert bob.documents()["documents"] == []


def test_without_write_access_nothing_new_is_shared_and_taking_back_still_works(app, ann, bob, work):
    remembered(bob, "invoices are exported as Parquet")
    bob.sharing(facts=True)
    ann.grant(person="bob", level="read")

    later = remembered(bob, "releases go out on Tuesdays")
    work()

    assert facts(ann) == ["invoices are exported as Parquet"]
    with pytest.raises(Forbidden):
        bob.share(id=later)
    with pytest.raises(Forbidden):
        acting(app, "ann", True, project=SHOP).sharing(conversations=True)
    bob.sharing(facts=False)
    assert facts(ann) == []
