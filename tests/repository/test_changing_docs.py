import pytest


def stored(owner):
    [doc] = [each for each in owner.documents()["documents"] if each["path"] == "a.md"]
    return owner.read(id=doc["id"])["detail"]["text"]


@pytest.mark.parametrize(
    "edited",
    [
        "# Ops\nThe vault code is zq81narwhal, says Ann.\nCarts expire daily.\n",
        "# Ops\nCarts expire daily.\nThe vault code is zq81narwhal, says Ann.\n",
        "# Ops\nType zq81narwhal to get in.\nCarts expire daily.\n",
    ],
    ids=["in place", "moved", "rewritten"],
)
def test_words_that_a_purge_cut_out_of_a_doc_do_not_return_with_an_edit(owner, repo, sync, on_disk, edited):
    repo.commit("Begin", {"a.md": "# Ops\nThe vault code is zq81narwhal, says Ann.\nCarts expire daily.\n"})
    sync()
    owner.forget(id=owner.store(text="The vault code is zq81narwhal")["id"], purge=True)
    for addition in ("Okapis ship on Monday.", "Tapirs ship on Friday."):
        repo.commit("Edit", {"a.md": f"{edited}\n## Later\n{addition}"})
        sync()
        text = stored(owner)
        assert addition in text and "Carts expire daily." in text and "[purged]" in text
        assert on_disk("zq81narwhal") == []


def test_a_doc_that_has_the_mark_of_a_cut_itself_is_read_whole(owner, repo, sync):
    for text in ("A cut reads [purged] here.", "Nothing is cut."):
        repo.commit("Write", {"a.md": f"# Ops\n{text}"})
        sync()
        assert text in stored(owner)
