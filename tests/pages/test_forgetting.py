"""Forgetting and purging evidence reach a page and its history, and nothing else of it."""

import pytest

from remora.errors import NotFound
from tests.pages.conftest import writes
from tests.safekeeping.conftest import snapshot

OWN = "Ask the duty engineer."


@pytest.fixture(params=["digest", "model"])
def secret(request, desk, owner):
    """A page with several versions that hold the fact, and a person's own line."""
    if request.param == "model":
        written = writes(("The vault sits in Zanzibar.", "Zanzibar"), ("It opens at nine.", "nine"))
        request.getfixturevalue("model").answers("page", written)
    fact = desk.store("The vault is kept in Zanzibar")
    desk.store("The vault opens at nine")
    owner.add_page(name="Vault", size=400)
    desk.work()
    owner.edit_page(page="Vault", add=OWN)
    assert "Zanzibar" in desk.text("Vault")
    return fact


def everything(desk):
    return f"{desk.text('Vault')} {desk.history('Vault')} {desk.owner.finds('vault Zanzibar')}"


def test_forgetting_takes_the_words_out_at_once_and_undoing_brings_them_back(desk, owner, secret):
    before = desk.text("Vault")
    owner.forget(id=secret)
    assert "Zanzibar" not in everything(desk)
    assert all(words in desk.text("Vault") for words in (OWN, "nine"))
    owner.refresh_page(page="Vault")
    assert "Zanzibar" not in everything(desk)
    owner.unforget(id=secret)
    assert sorted(desk.text("Vault").splitlines()) == sorted(before.splitlines())


def test_purging_takes_them_off_the_disk_and_spares_settings_and_edits(desk, owner, secret, on_disk):
    snapshot(owner)
    owner.forget(id=secret, purge=True)
    assert on_disk("Zanzibar") == []
    assert all(words in desk.text("Vault") for words in (OWN, "nine"))
    assert owner.set_page(page="Vault")["settings"]["size"] == 400


def test_a_text_saved_from_before_the_forgetting_does_not_bring_the_words_back(desk, owner, secret):
    source = owner.page_source(page="Vault")["text"]
    owner.forget(id=secret)
    owner.edit_page(page="Vault", text=source + "\nMore of mine.")
    assert "Zanzibar" not in everything(desk)


@pytest.mark.parametrize("purge", [False, True])
def test_a_line_on_the_message_behind_a_fact_goes_with_the_fact(model, desk, owner, on_disk, purge):
    desk.say("Remember: the vault is kept in Zanzibar. Also the printer on the second floor is out of toner.")
    model.answers("page", writes(("The safe stands on a spice island.", "Remember:")))
    owner.add_page(name="Vault", kinds=["message"])
    desk.work()
    assert "spice island" in everything(desk)
    owner.forget(id=owner.list_facts()["facts"][0]["id"], purge=purge)
    assert "spice island" not in everything(desk)
    assert bool(on_disk("spice island")) != purge


def test_words_that_the_model_borrowed_without_citing_go_too(model, desk, owner):
    fact = desk.store("The vault is kept in Zanzibar harbour")
    desk.store("The vault opens at nine")
    model.answers("page", writes(("At nine the doors open on Zanzibar harbour.", "nine")))
    owner.add_page(name="Vault")
    desk.work()
    owner.forget(id=fact)
    assert "Zanzibar" not in everything(desk)


def test_a_forgotten_page_is_gone_until_that_is_undone(desk, owner, secret):
    page = owner.read(id="Vault")["id"]
    owner.forget(id=page)
    desk.store("The vault is grey")
    desk.work()
    assert desk.names(all=True) == []
    assert owner.finds("duty engineer") == []
    with pytest.raises(NotFound):
        owner.read(id="Vault")
    owner.unforget(id=page)
    assert OWN in desk.text("Vault")
