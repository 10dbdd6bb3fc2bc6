import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from remora.errors import Invalid
from remora.projects.anchor_tables import anchors
from remora.repository.names import defined_by, names_in, readings
from tests.repository.repos import Repo

CART = "import math\n\n\ndef load_cart(user):\n    items = fetch(user)\n    return sorted(items)\n"


@pytest.fixture(autouse=True)
def shop(repo):
    files = {"src/cart.py": CART, "src/支付.py": "pay = 1\n", "src/old/a.py": "a = 1\n"}
    return repo.commit("Add carts", files, date="2024-01-01T00:00:00Z")


@pytest.fixture
def note(owner, sync):
    def note(id_):
        sync()
        return owner.read(id=id_)["detail"]["fact"]["code_note"]

    return note


def test_an_anchor_has_its_branch_and_commit(app, owner, sync, shop):
    owner.store(
        text="购物车的逻辑在src/cart.py里，入口是 load_cart，退款见src/支付.py。Node.js and/or made_up are no files."
    )
    sync()
    with app.db.read() as connection:
        rows = connection.execute(select(anchors)).all()
    assert {(row.name, row.path) for row in rows} == {
        *(("src/cart.py", "src/cart.py"), ("load_cart", "src/cart.py"), ("src/支付.py", "src/支付.py"))
    }
    assert {(row.branch, row.commit) for row in rows} == {("main", shop)}


def test_what_is_gone_is_flagged_everywhere_and_ranks_lower(owner, agent, repo, turn):
    stale = owner.store(text="Discounts are rounded in cart.py")["id"]
    rule = owner.add_rule(text="Keep src/cart.py free of SQL")
    owner.store(text="Discounts on gift cards are rounded down by the finance service")
    turn()
    assert owner.search(query="discounts rounded", kinds=["fact"])["hits"][0]["id"] == stale
    repo.commit("Drop carts", {"src/cart.py": None})
    turn()
    fresh, flagged = owner.search(query="discounts rounded", kinds=["fact"])["hits"]
    assert (fresh["possibly_stale"], flagged["possibly_stale"], flagged["id"]) == (False, True, stale)
    for reply in (
        agent.reply("recall", query="Where are discounts rounded?", session="new"),
        agent.reply("read", id=stale),
        agent.reply("brief"),
        owner.reply("list_facts"),
        owner.reply("review"),
    ):
        assert "possibly stale: cart.py is gone" in reply.render()
    for name in ("list_rules", "brief", "review"):
        assert "possibly stale: src/cart.py is gone" in owner.reply(name).render(), rule
    repo.git("revert", "HEAD")
    assert owner.review()["stale"] == []


def test_a_page_is_flagged_too(owner, repo, turn):
    owner.store(text="We decided to round discounts in src/cart.py", page="Discounts")
    owner.add_page(name="Notes", question="What is worth knowing?")
    owner.edit_page(page="Notes", text="- Sorting happens in load_cart().")
    turn()
    repo.commit("Drop carts", {"src/cart.py": None})
    assert {each["kind"] for each in owner.review()["stale"]} == {"fact", "page"}
    assert "possibly stale: load_cart is gone" in owner.reply("read", id="Notes").render()
    assert "possibly stale: src/cart.py is gone" in owner.reply("read", id="Discounts").render()


def test_a_person_can_say_that_it_still_holds(owner, repo, note):
    id_ = owner.store(text="Never bring src/cart.py back")["id"]
    with pytest.raises(Invalid, match="not flagged"):
        owner.dismiss(id=id_)
    repo.commit("Drop carts", {"src/cart.py": None})
    assert [each["id"] for each in owner.review()["stale"]] == [id_]
    owner.dismiss(id=id_)
    repo.commit("Move on")
    assert (note(id_), owner.review()["stale"]) == (None, [])


def test_an_anchor_follows_files_and_folders_through_renames(owner, repo, note):
    id_ = owner.store(text="Totals are in src/cart.py and leftovers in src/old/")["id"]
    assert note(id_) is None
    repo.git("mv", "src/cart.py", "src/basket.py")
    repo.git("mv", "src/old", "legacy")
    repo.commit("Rename")
    repo.commit("Rewrite", {"src/basket.py": "everything = 'else'\n"})
    repo.git("mv", "src/basket.py", "src/篮子.py")
    repo.commit("Rename again")
    assert note(id_) == "src/cart.py is now src/篮子.py; src/old/ is now legacy/"
    assert id_ in [hit["id"] for hit in owner.why(path="src/篮子.py")["decisions"]]


def test_an_anchor_follows_a_symbol_until_it_is_gone(owner, repo, note):
    id_ = owner.store(text="Always go through `load_cart` for carts")["id"]
    assert note(id_) is None
    repo.commit("Move", {"src/cart.py": "import math\n", "src/store.py": f"import os\n{CART}"})
    assert note(id_) is None
    repo.commit("Rename", {"src/store.py": f"import os\n{CART}".replace("load_cart", "read_cart")})
    assert note(id_) == "load_cart is now read_cart"
    repo.commit("Replace", {"src/store.py": "# read_cart was here\ndef send_mail(user):\n    post(user)\n"})
    assert note(id_) == "possibly stale: load_cart is gone"


def test_switching_branches_sets_off_no_alarm(owner, repo, note):
    repo.git("branch", "older")
    repo.commit("Add tax", {"src/tax.py": "rate = 1\n"})
    on_main = owner.store(text="Rates are in src/tax.py")["id"]
    repo.git("switch", "-c", "feature")
    repo.commit("Swap tax for gifts", {"src/gift.py": "def wrap_gift(): ...\n", "src/tax.py": None})
    on_feature = owner.store(text="wrap_gift() is in src/gift.py")["id"]
    for target in (["feature"], ["main"], ["older"], ["--detach", "older"], ["feature"], ["main"]):
        repo.git("switch", *target)
        assert (note(on_main), note(on_feature)) == (None, None), target
    repo.git("branch", "-m", "feature", "gifts")
    assert note(on_feature) is None
    repo.git("merge", "--squash", "gifts")
    repo.commit("Gifts")
    assert (note(on_main), note(on_feature)) == ("possibly stale: src/tax.py is gone", None)
    repo.commit("No more gifts", {"src/gift.py": None})
    assert note(on_feature) == "possibly stale: src/gift.py, wrap_gift are gone"


def test_a_rule_is_not_tied_to_the_branch_that_happens_to_be_checked_out(owner, repo):
    owner.add_rule(text="Keep src/cart.py free of SQL")
    repo.git("switch", "-c", "trial")
    repo.commit("Try it without carts", {"src/cart.py": None})
    assert owner.review()["stale"] == []
    repo.git("branch", "--force", "main", "trial")
    assert [each["kind"] for each in owner.review()["stale"]] == ["rule"]


def test_work_that_is_not_committed_sets_off_no_alarm(owner, repo, note):
    repo.write({"src/new.py": "x = 1\n"})
    id_ = owner.store(text="src/new.py will take over from src/cart.py")["id"]
    assert note(id_) is None
    repo.git("stash", "--include-untracked")
    repo.commit("Something else")
    repo.write({"src/cart.py": None})
    assert note(id_) is None
    repo.git("restore", ".")
    repo.git("stash", "pop")
    repo.commit("Add it")
    repo.commit("Drop it", {"src/new.py": None})
    assert note(id_) == "possibly stale: src/new.py is gone"


def test_an_old_statement_is_read_against_the_code_of_its_day(owner, repo, note):
    repo.commit("Drop carts", {"src/cart.py": None}, date="2024-06-01T00:00:00Z")
    before = owner.store(text="load_cart() sorts the items", valid_from="2024-03-01")["id"]
    after = owner.store(text="We deleted src/cart.py on purpose")["id"]
    assert (note(before), note(after)) == ("possibly stale: load_cart is gone", None)


def test_a_partial_clone_is_not_judged_by_files_that_it_lacks(owner, repo, sync, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repo(tmp_path / "clone", repo, "--filter=blob:none")
    here = {"workspace": str(clone.top)}
    owner.store(text="load_cart() sorts the items", **here)
    sync(clone.top)
    repo.commit("Edit", {"src/cart.py": f"{CART}# more"})
    clone.git("switch", "-c", "side")
    clone.git("fetch", "origin", "main:main")
    assert owner.review(**here)["stale"] == []


def test_anchors_go_with_a_purged_fact(app, owner, sync):
    id_ = owner.store(text="Totals are in src/cart.py")["id"]
    sync()
    owner.forget(id=id_, purge=True)
    sync()
    with app.db.read() as connection:
        assert connection.execute(select(anchors)).all() == []


def test_why_gives_what_is_behind_a_file(owner, repo, sync):
    decision = owner.store(text="load_cart() must keep its order")["id"]
    owner.says("Let us split src\\cart.py soon", "Look at src/cart.pyc and old_cart.py", "Is cart.py too slow?")
    forgotten = owner.store(text="src/cart.py belongs to the okapi team")["id"]
    owner.forget(id=forgotten)
    repo.commit("Document it", {"docs/design.md": "See src/cart.py."})
    sync()
    repo.git("mv", "src/cart.py", "src/basket.py")
    repo.commit("Call it a basket")
    sync()
    why = owner.why(path="src/basket.py")
    assert (why["former_paths"], [hit["id"] for hit in why["decisions"] if hit["kind"] == "fact"]) == (
        ["src/cart.py"],
        [decision],
    )
    assert {hit["text"] for hit in why["conversations"]} == {"Let us split src\\cart.py soon", "Is cart.py too slow?"}
    assert [hit["text"].partition("\n")[0] for hit in why["commits"]] == ["Call it a basket", "Add carts"]
    assert "docs/design.md" in why["documents"][0]["title"]
    assert len(owner.why(path="src")["commits"]) == 2
    assert owner.reply("why", path="nothing.py").render() == "Nothing is known about nothing.py."
    with pytest.raises(Invalid, match="inside"):
        owner.why(path="../outside.py")


@pytest.mark.parametrize(
    "line",
    [
        "    async def the_name(self):",
        "export default async function the_name() {",
        "export const the_name = () => {",
        "func (s *Shop) the_name(a int) error {",
        "pub(crate) fn the_name<T>(a: T) {",
        "    public static List<Item> the_name(String a) throws IOException {",
        "static int *the_name(void) {",
        "the_name: int = 3",
    ],
)
def test_definitions_are_told_from_uses(line):
    assert defined_by(line) == "the_name"
    assert {defined_by(use) for use in ("    the_name(a);", "if (the_name) {", "    return the_name(a)")} == {None}


@given(
    st.sampled_from(["", "见", "(", "`", "看一下", "see ./"]), st.sampled_from(["", "里面", ".", ":12", "`", "，好"])
)
def test_a_path_is_found_among_any_words(before, after):
    words = names_in(f"{before}src/支付/a-b.test.ts{after}").paths
    assert "src/支付/a-b.test.ts" in [reading for word in words for reading in readings(word)]
