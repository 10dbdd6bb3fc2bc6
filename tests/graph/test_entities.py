import time
from contextlib import closing

import pytest
from sqlalchemy import event, func, select

from remora.assembly import open_app
from remora.errors import Forbidden, Invalid, NotFound, Refused
from remora.facts.tables import facts
from remora.graph import indexing, jobs
from remora.graph.tables import entity_mentions, entity_progress
from remora.graph.writing import Entity
from remora.home import Home
from remora.interfaces.panel.visit import Visit
from remora.jobs.worker import Worker
from remora.search.passages import Findable, publish
from tests.conftest import Caller
from tests.graph.conftest import links, message_with, names
from tests.safekeeping.conftest import snapshot
from tests.store.on_postgresql import kept_by

POSTGRES = Entity("PostgreSQL", "database", "Holds the orders.", ["pg", "主库"])


@pytest.fixture
def other(app, tmp_path):
    return Caller(app, workspace=str(tmp_path / "client-b" / "shop"))


def indexed(app):
    with app.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(entity_mentions))


def read_again(app):
    with app.db.write() as connection:
        connection.execute(entity_mentions.delete())
        connection.execute(entity_progress.delete())


def on_disk(home, word):
    return [name for name, data in kept_by(home.root).items() if word.encode() in data]


def test_without_a_model_names_and_subjects_are_linked_as_mentioned_together(owner, workspace):
    owner.says(f"{workspace}/src/auth.ts里的verifyToken导致了#128")
    owner.store(text="Sessions end after an hour, see src/auth.ts", subject="登录")
    assert {each["name"]: each["type"] for each in owner.entities()["entities"]} == {
        "src/auth.ts": "path",
        "verifyToken": "identifier",
        "#128": "issue",
        "登录": "subject",
    }
    assert links(owner, "auth.ts") == {
        ("src/auth.ts", "mentioned with", each) for each in ("verifyToken", "#128", "登录")
    }
    assert "Only mentioned together:" in owner.reply("entity", name="128").render()


def test_a_block_of_code_is_skipped_across_passages(owner):
    code = "\n".join(f"call some_function_{number} here" for number in range(100))
    owner.says(f"Look at first.py\n```\n{code}\n```\nand at last.py")
    assert names(owner) == ["first.py", "last.py"]


def test_a_commit_links_its_files_and_issues(app, owner):
    owner.says("hello there")
    project = owner.search(query="hello")["hits"][0]["project"]
    with app.db.write() as connection:
        publish(connection, project, [Findable("commit", "c-1", "Round up (#12)\n(9fceb02: src/价格.py)", 1)])
    assert links(owner, "#12") == {("#12", "mentioned with", "src/价格.py")}


@pytest.mark.parametrize("name", ["postgresql", "ＰＧ", "主库", " `PostgreSQL` "])
def test_a_name_or_alias_finds_it_in_any_case_or_width(owner, states, name):
    states("Orders live in Postgres", POSTGRES)
    found = owner.entity(name=name)["entity"]
    assert (found["name"], found["type"], found["description"]) == ("PostgreSQL", "database", "Holds the orders.")
    assert sorted(found["aliases"]) == ["pg", "主库"]
    assert owner.entity(name=found["id"])["entity"] == found


def test_a_miss_suggests_near_names(owner, agent, states):
    states("Orders live in Postgres", POSTGRES)
    owner.says("Compare web/index.ts with api/index.ts")
    with pytest.raises(NotFound, match="near name: PostgreSQL"):
        agent.read(id="postgrsql")
    with pytest.raises(NotFound, match=r"(\w+/index.ts[,.] ?){2}"):
        owner.entity(name="index.ts")


def test_an_alias_of_two_entities_joins_neither(owner, states):
    states("Billing is a service", Entity("Billing", aliases=["the API"]))
    states("Shipping is a service", Entity("Shipping", aliases=["the API"]))
    assert names(owner) == ["Billing", "Shipping"]
    with pytest.raises(NotFound, match=r"near name: \w+ing, \w+ing"):
        owner.entity(name="the api")


def test_a_look_up_goes_three_links_deep_and_an_agent_gets_there_by_offset(owner, agent, states):
    chain = [(f"Stage {one}", "feeds", f"Stage {two}") for one, two in zip("ABCD", "BCDE", strict=True)]
    for link in chain:
        states(" ".join(link), link)
    for depth in (1, 2, 3):
        assert links(owner, "stage a", depth=depth) == set(chain[:depth])
        read = agent.read(id="stage a", offset=depth - 1)["detail"]
        assert (len(read["links"]), read["next_offset"]) == (depth, depth if depth < 3 else None)
    with pytest.raises(Invalid, match="depth"):
        owner.entity(name="stage a", depth=4)


def test_a_look_up_is_bounded(owner):
    owner.says(*(f"hub.py calls n{number}.py" for number in range(50)))
    owner.says(*(f"n{number}.py calls x{number}.py, y{number}.py" for number in range(50)))
    found = owner.entity(name="hub.py", depth=3)
    assert (len(found["links"]), found["truncated"]) == (50, True)


def test_a_relation_holds_while_its_fact_does(owner, states, fake_clock):
    fake_clock.set("2026-03-01T00:00:00Z")
    jest, vitest, trial = ("Shop", "tests with", "Jest"), ("Shop", "tests with", "Vitest"), ("Shop", "tries", "Bun")
    old = states("Tests run with Jest", jest, Entity("Jest", "tool", "The test runner."))
    fake_clock.set("2026-05-01T00:00:00Z")
    new = states("We moved to Vitest", vitest, supersedes=old)
    states("Bun is on trial", trial, valid_to="2026-06-01")
    assert links(owner, "shop") == {vitest, trial}
    fake_clock.set("2026-07-01T00:00:00Z")
    now = owner.entity(name="shop")
    assert [(each["target"], each["evidence"]) for each in now["links"]] == [("Vitest", [new])]
    assert {each["target"] for each in now["ended"]} == {"Jest", "Bun"}
    assert links(owner, "shop", at="2026-04-01") == {jest}
    assert links(owner, "shop", at="2026-01-01") == set()
    assert [owner.entity(name="jest", at=at)["entity"]["description"] for at in ("2026-04-01", None)] == [
        "The test runner.",
        "",
    ]


def test_a_merge_and_its_undoing_are_audited_and_outlast_reading_again(app, owner):
    owner.says("order_svc calls pay.py", "OrderService owns #12")
    owner.merge_entities(name="order_svc", into="OrderService")
    read_again(app)
    assert {target for _, _, target in links(owner, "order_svc")} == {"pay.py", "#12"}
    assert names(owner) == ["#12", "OrderService", "pay.py"]
    with pytest.raises(Invalid, match="already"):
        owner.merge_entities(name="OrderService", into="order_svc")
    with pytest.raises(Invalid, match=r"other names of OrderService \(order_svc\)"):
        owner.split_entity(name="OrderService")
    owner.split_entity(name="order_svc")
    assert links(owner, "order_svc") == {("order_svc", "mentioned with", "pay.py")}
    assert {"merge entity", "split entity"} <= {each["action"] for each in owner.list_audit()["entries"]}


def test_a_model_cannot_join_again_what_a_person_split(owner, states):
    states("The backend is in Java", Entity("Java", aliases=["JavaScript"]))
    states("The site is in JavaScript", Entity("JavaScript", aliases=["Java"]))
    (joined,) = owner.entities()["entities"]
    owner.split_entity(name=joined["aliases"][0])
    states("Java needs version 21", Entity("Java", aliases=["JavaScript"]), Entity("JavaScript", aliases=["Java"]))
    assert names(owner) == ["Java", "JavaScript"]


def test_evidence_can_be_split_off_to_another_name(app, owner, states):
    states("Mercury sends the mail", ("Mercury", "sends", "mail"))
    drawn = ("Mercury bank holds our payroll", ("Mercury", "holds", "payroll"))
    bank = states(*drawn)
    owner.says("Log in to `Mercury` for the statement")
    with pytest.raises(Invalid, match="does not name mail"):
        owner.split_entity(name="mail", evidence=[bank], to="post")
    owner.split_entity(name="mercury", evidence=[bank, message_with(owner, "statement")], to="Mercury Bank")
    assert states(*drawn) == bank
    read_again(app)
    assert links(owner, "mercury") == {("Mercury", "sends", "mail")}
    assert links(owner, "mercury bank") == {("Mercury Bank", "holds", "payroll")}
    assert [len(owner.entity(name=name)["mentions"]) for name in ("mercury", "mercury bank")] == [1, 2]


def test_nothing_crosses_projects(owner, other, states):
    owner.says("auth.ts uses alpha_key", "login.ts is old")
    other.says("auth.ts uses beta_key", "login.ts is new")
    states("Orders live in Postgres", POSTGRES)
    owner.merge_entities(name="login.ts", into="auth.ts")
    assert names(other) == ["auth.ts", "beta_key", "login.ts"]
    assert links(other, "auth.ts") == {("auth.ts", "mentioned with", "beta_key")}
    assert len(other.read(id="auth.ts", all_projects=True)["detail"]["links"]) == 1
    assert "auth.ts uses alpha_key" not in other.finds("auth.ts", mode="associative")
    for name in ("alpha_key", "pg"):
        with pytest.raises(NotFound) as miss:
            other.entity(name=name)
        assert "alpha_key" not in miss.value.hint
        assert "Postgre" not in miss.value.hint


def test_what_is_user_wide_is_seen_everywhere_and_merged_projects_share_entities(owner, other, workspace):
    owner.store(text="I keep my aliases in ~/.zshrc", scope="user")
    owner.says("auth.ts uses alpha_key")
    other.says("auth.ts uses beta_key")
    assert names(other) == ["auth.ts", "beta_key", "~/.zshrc"]
    owner.merge_projects(project=other.context["workspace"], into=workspace)
    assert {target for _, _, target in links(owner, "auth.ts")} == {"alpha_key", "beta_key"}


def test_an_agent_sees_neither_another_assistants_facts_nor_another_sessions(app, owner, agent, states):
    own = states("Retrying flaky_job helps", Entity("flaky_job", aliases=["the flake"]))
    with app.db.write() as connection:
        connection.execute(facts.update().filter_by(id=own).values(observer="codex"))
    owner.store(text="Use scratch_db for now", scope="session", session="another")
    assert agent.read(id="the flake", agent="codex")["kind"] == "entity"
    assert agent.read(id="scratch_db", session="another")["kind"] == "entity"
    for name in ("flaky_job", "the flake", "scratch_db"):
        with pytest.raises(NotFound, match=r"'\.$"):
            agent.read(id=name)
    assert agent.finds("flaky_job", mode="associative") == []


def test_agents_obey_the_switches_and_cannot_edit(owner, agent):
    owner.says("a.py calls b.py")
    with pytest.raises(Forbidden):
        agent.merge_entities(name="a.py", into="b.py")
    owner.switch(level="project", recall=False, capture=False)
    owner.says("c.py is new")
    with pytest.raises(Refused):
        agent.read(id="a.py")
    assert names(owner) == ["a.py", "b.py"]


def test_an_entity_goes_with_its_last_evidence_and_returns_with_undo(owner, states):
    owner.says("cart.py needs a review today", "Yesterday cart.py broke checkout")
    fact = states("Orders live in Postgres", POSTGRES, ("Shop", "stores in", "pg"))
    first, second = message_with(owner, "review"), message_with(owner, "checkout")
    owner.forget(id=first)
    assert [each["id"] for each in owner.entity(name="cart.py")["mentions"]] == [second]
    owner.forget(id=second)
    owner.forget(id=fact)
    assert names(owner) == []
    for name in ("cart.py", "pg", "shop"):
        with pytest.raises(NotFound, match=r"'\.$"):
            owner.entity(name=name)
    owner.unforget(id=first)
    owner.unforget(id=fact)
    assert names(owner) == ["PostgreSQL", "Shop", "cart.py"]
    assert links(owner, "shop") == {("Shop", "stores in", "PostgreSQL")}


def test_a_purge_leaves_no_name_or_description_in_any_file(app, home, owner, states):
    owner.says("cart.py reads from qz_vault every night", "We should tidy cart.py soon")
    drawn = Entity("Wombatco", "supplier", "Sells numbats.", ["Quollworks"]), ("cart.py", "invoices", "Wombatco")
    fact = states("Our supplier sends a bill monthly", *drawn)
    owner.merge_entities(name="qz_vault", into="cart.py")
    owner.review_rate(id="Wombatco")
    snapshot(owner)
    words = ("qz_vault", "Wombatco", "numbats", "Quollworks", "invoices")
    assert all(on_disk(home, word) for word in words)
    owner.forget(id=message_with(owner, "night"), purge=True)
    owner.forget(id=fact, purge=True)
    assert [file for word in words for file in on_disk(home, word)] == []
    assert [(each["name"], each["aliases"]) for each in owner.entities()["entities"]] == [("cart.py", [])]
    assert (indexed(app), links(owner, "cart.py")) == (1, set())


def test_a_name_that_a_purge_cut_out_of_a_message_goes_and_the_rest_stays(home, owner):
    owner.says("The dump is in src/q_z.py on that host. Apart from this, we should tidy cart.py soon.")
    fact = owner.store(text="The dump is in src/q_z.py on that host")["id"]
    assert names(owner) == ["cart.py", "src/q_z.py"]
    owner.forget(id=fact, purge=True)
    assert (on_disk(home, "q_z.py"), names(owner)) == ([], ["cart.py"])


def test_a_fact_that_a_purge_cuts_into_loses_what_was_drawn_from_it(home, owner, states):
    drawn = Entity("Bo", "person", "Has a q_z."), ("Bo", "owns", "cart.py")
    states("The spare key is with Bo next door. Apart from this, we should tidy cart.py soon.", *drawn)
    fact = owner.store(text="The spare key is with Bo next door")["id"]
    snapshot(owner)
    owner.forget(id=fact, purge=True)
    assert (on_disk(home, "q_z"), names(owner), links(owner, "cart.py")) == ([], ["cart.py"], set())


def test_an_export_carries_relations_merges_and_schedules(owner, states, tmp_path):
    states("Orders live in Postgres, says db.py", POSTGRES, ("Shop", "stores in", "pg"))
    owner.merge_entities(name="db.py", into="pg")
    owner.review_rate(id="shop")
    file = str(tmp_path / "memory.json")
    owner.export_json(path=file)
    with closing(open_app(Home(str(tmp_path / "second home")))) as app:
        second = Caller(app, **owner.context)
        second.import_json(path=file)
        assert second.entity(name="db.py") == owner.entity(name="db.py")
        assert second.review_due() == owner.review_due()


@pytest.mark.sqlite
def test_the_graph_follows_a_restore(owner):
    owner.says("early.py is first")
    taken = snapshot(owner)
    owner.says("late.py is second")
    assert names(owner) == ["early.py", "late.py"]
    owner.restore_snapshot(id=taken)
    assert names(owner) == ["early.py"]


def test_associative_search_walks_the_graph(owner, states):
    states("结账页面由支付服务负责", ("结账页面", "依赖", "支付服务"))
    states("Ledger is called for each charge", ("支付服务", "calls", "Ledger"))
    states("Mondays it is down for upkeep", Entity("Ledger"))
    owner.store(text="Lunch is at noon")
    assert owner.finds("结账页面为什么慢") == ["结账页面由支付服务负责"]
    hits = owner.search(query="结账页面为什么慢", mode="associative")["hits"]
    assert {hit["text"]: hit.get("via") for hit in hits} == {
        "结账页面由支付服务负责": None,
        "Ledger is called for each charge": "entity 支付服务",
        "Mondays it is down for upkeep": "link 支付服务 calls Ledger",
    }


def test_associative_search_gives_the_passage_that_names_the_entity_and_obeys_filters(owner):
    owner.says("Refunds are rounded in money.py", session="first")
    owner.says("Some filler here. " * 60 + "Never put floats into money.py.")
    related = owner.search(query="refunds", mode="associative")["hits"][1]
    assert (related["via"], related["text"].endswith("money.py.")) == ("entity money.py", True)
    assert owner.finds("money.py", mode="associative", kinds=["fact"]) == []


def test_a_look_up_reads_only_so_much_and_the_job_reads_the_rest(app, owner, monkeypatch):
    monkeypatch.setattr(indexing, "_SLICES_ON_REQUEST", 1)
    owner.says(*(f"see n{number}.py" for number in range(1200)))
    assert (owner.entities()["complete"], indexed(app)) == (False, 500)
    while jobs.index_entities(app, "") is not None:
        pass
    assert (indexed(app), owner.entities()["complete"]) == (1200, True)


def test_the_job_gives_way_to_the_panel_but_not_to_its_status_bar(app, owner, monkeypatch):
    monkeypatch.setattr(jobs, "PAUSE_SECONDS", 3600)
    visit = Visit(app, {}, "en")
    owner.says("a.py calls b.py")
    visit.ask("glance")
    assert (jobs.index_entities(app, ""), indexed(app)) == (None, 2)
    owner.says("c.py too")
    visit.ask("list_projects")
    assert (jobs.index_entities(app, ""), indexed(app)) == (3600, 2)


def test_the_job_follows_writes_and_then_is_idle(app, owner, monkeypatch):
    monkeypatch.setattr(jobs, "PAUSE_SECONDS", 0.01)
    jobs.index_entities(app, "")
    owner.says("a.py calls b.py")
    assert indexed(app) == 0
    deadline = time.monotonic() + 20
    while not indexed(app) and time.monotonic() < deadline:
        time.sleep(0.02)
        Worker(app).drain()
    assert indexed(app) == 2
    commits = []
    event.listen(app.db.engine, "commit", commits.append)
    assert jobs.index_entities(app, "") is None
    assert (owner.status()["pending"], commits) == (0, [])


@pytest.mark.parametrize(
    ("part", "found"),
    [
        ("USER", [("load_user", 2), ("user_cache.py", 1)]),
        ("ｃａｃｈｅ", [("user_cache.py", 1)]),
        ("账", [("对账任务", 1)]),
        ("resu", []),
    ],
)
def test_the_quick_list_finds_what_the_full_one_does_by_any_part_of_a_name(owner, part, found):
    owner.says("load_user reads user_cache.py", "load_user calls save_order")
    owner.store(text="每天凌晨运行", subject="对账任务")
    for busiest in (True, False):
        listed = owner.entities(query=part, busiest=busiest)["entities"]
        assert [(each["name"], each["mentions"]) for each in listed] == found
