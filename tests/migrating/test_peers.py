"""What each server's memory becomes."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import Caller
from tests.migrating.conftest import counts, facts, reasons, save
from tests.migrating.stand_ins import WHEN, Answer


def test_hindsight_comes_over_page_by_page_with_its_evidence(move, hindsight, owner):
    hindsight.document("b", "notes/端口 1", "The gateway listens on 8443.", tags=["Ops"])
    hindsight.document("b", "unkept", None)
    hindsight.conversation("b", "s1", ("user", "Why is it slow?"), ("action", "read x"), ("assistant", "No cache."))
    for number in range(230):
        hindsight.memory("b", f"Service {number} is in Lyon")
    seen = hindsight.memory("b", "Gateways use high ports", fact_type="observation")
    port = hindsight.memory("b", "The gateway's port is 8443", document_id="notes/端口 1", entities="Gateway, Envoy")
    seen["source_memory_ids"] = [port["id"], "gone"]
    hindsight.memory("b", "The gateway's port is 80", state="invalidated", invalidated_at="2025-04-01T00:00:00Z")
    report = move(hindsight)
    assert counts(report) == {"message": {"added": 2}, "document": {"added": 1, "left_out": 1}, "fact": {"added": 233}}
    found = facts(owner)
    assert found["The gateway's port is 80"]["status"] == "expired" and found["Gateways use high ports"]["proof"] == 1
    assert found[port["text"]]["recorded_at"].startswith("2025-03-01")
    assert port["text"] in owner.reply("entity", name="Envoy").render()
    (document,) = owner.documents(tags=["ops"])["documents"]
    owner.forget(id=document["id"])
    assert {port["text"], seen["text"]}.isdisjoint(facts(owner))
    assert {method for method, _ in hindsight.requests} == {"GET"}


def test_mental_models_are_pages_and_directives_are_rules(move, hindsight, owner):
    model = {"id": "mm-1", "name": "Decisions", "source_query": "What was decided?", "max_tokens": 4096}
    model |= {"content": "## Storage\nWe keep orders in TiDB.", "trigger": {"refresh_cron": "0 3 * * *"}}
    hindsight.bank("b")["mental-models"].append(model | {"tags": ["knowledge:decision"]})
    directives = [("Cite the ticket", True, []), ("Answer in French", False, []), ("Be formal with Bob", True, ["bob"])]
    hindsight.bank("b")["directives"] += [
        {"id": text, "content": text, "is_active": active, "tags": tags} for text, active, tags in directives
    ]
    move(hindsight)
    (page,) = owner.list_pages()["pages"]
    owner.refresh_page(page=page["id"])
    assert page["name"].endswith("Decisions") and "orders in TiDB" in owner.reply("read", id=page["id"]).render()
    assert {each["text"]: each["status"] for each in owner.list_rules(all=True)["rules"]} == {
        "Cite the ticket": "active",
        "Answer in French": "retired",
        "Be formal with Bob": "proposed",
    }
    owner.delete_page(page=page["id"])
    assert counts(move(hindsight))["page"] == {"left_out": 1}


def test_each_bank_goes_to_its_own_project(move, hindsight, owner, app, tmp_path, user_folder):
    (mapped := tmp_path / "billing").mkdir()
    save(user_folder / ".hindsight/coding-agent.json", {"apiUrl": hindsight.url, "mapPathToBank": {str(mapped): "b7"}})
    hindsight.bank("coding-agent::shop", aliases=["storefront"])
    for bank in ("coding-agent::shop", "b7", "个人"):
        hindsight.memory(bank, f"Zebras are kept in {bank}")
    planned = move(hindsight, chosen=False, dry_run=True)
    assert not owner.list_projects()["projects"]
    report = move(hindsight, chosen=False)
    where = [("shop", True), ("billing", True), ("个人", False)]
    assert [[(each.project, each.has_folder) for each in run.banks] for run in (planned, report)] == [where, where]
    assert (
        owner.finds("Zebras")
        == owner.finds("Zebras", project="storefront")
        == ["Zebras are kept in coding-agent::shop"]
    )
    assert Caller(app, workspace=str(mapped)).finds("Zebras") == ["Zebras are kept in b7"]
    assert 'remora project relink "个人"' in report.render()


def test_an_empty_bank_leaves_no_project(move, hindsight, owner):
    hindsight.bank("coding-agent::scratch")
    assert move(hindsight, chosen=False).render().endswith("nothing") and not owner.list_projects()["projects"]


def test_one_memory_for_all_folders_can_stay_so(move, honcho, app, tmp_path):
    honcho.message("dsh", "s", "user", "The okapi lives in the forest")
    honcho.conclusion("dsh", "shared-knowledge", "user", "The user studies the okapi", session_id="s")
    move(honcho, chosen=False, project="user")
    assert len(Caller(app, by_agent=True, workspace=str(tmp_path / "any"), agent="dsh").finds("okapi")) == 2


def test_a_bank_stays_with_the_project_that_was_chosen_for_it(move, hindsight, owner):
    hindsight.memory("notes", "Zebras sleep standing")
    hindsight.memory("other", "Zebras eat grass")
    move(hindsight, banks=["notes"])
    hindsight.memory("notes", "Zebras have stripes")
    assert counts(move(hindsight, banks=["notes"], chosen=False)) == {"fact": {"added": 1, "known": 1}}
    assert sorted(owner.finds("Zebras")) == ["Zebras have stripes", "Zebras sleep standing"]


def test_honcho_keeps_perspectives_cards_summaries_and_long_messages(move, honcho, owner, agent, app, workspace):
    for number in range(150):
        honcho.message("dsh", "dsh-s1", "user", f"Message number {number}")
    for part, text in enumerate(("The first half", "and the second half"), 1):
        honcho.message("dsh", "dsh-s1", "deepseek", f"[part {part}/2] {text}", dsh_message_id="long", role="assistant")
    honcho.conclusion("dsh", "deepseek", "user", "The user likes terse zebra answers", session_id="dsh-s1")
    honcho.conclusion("dsh", "shared-knowledge", "shared-knowledge", "The zebra service is in Go")
    honcho.conclusion("dsh", "user", "user", "The user works on zebra backends", level="inductive", source_ids=["c1"])
    honcho.workspace("dsh")["cards"]["deepseek", "user"] = ["IDENTITY: lives in Chengdu"]
    honcho.workspace("dsh")["summaries"]["dsh-s1"] = "They counted to one hundred and fifty."
    assert counts(move(honcho)) == {"message": {"added": 151}, "document": {"added": 1}, "fact": {"added": 4}}
    assert owner.finds("half")[0] == "The first half\nand the second half"
    assert {text: (each["observer"], each["about"], each["basis"]) for text, each in facts(owner).items()} == {
        "The user likes terse zebra answers": ("dsh", "user", None),
        "The zebra service is in Go": ("shared", None, None),
        "The user works on zebra backends": ("shared", "user", "pattern"),
        "IDENTITY: lives in Chengdu": ("dsh", "user", None),
    }
    other = Caller(app, by_agent=True, workspace=workspace, session="c", agent="codex")
    assert (len(agent.finds("zebra")), len(other.finds("zebra"))) == (3, 2)
    owner.forget(id="dsh-s1")
    assert not owner.finds("terse") and not owner.finds("counted")
    assert all(path.endswith("/list") for method, path in honcho.requests if method != "GET")


def test_other_people_in_a_workspace_do_not_speak_for_the_user(move, honcho, owner, user_folder):
    save(user_folder / ".honcho/config.json", {"baseUrl": honcho.url, "peerName": "lin"})
    honcho.message("app", "s", "lin", "Remember that we deploy with Nomad.")
    honcho.message("app", "s", "visitor", "Remember that we deploy with Kubernetes.", role="user")
    move(honcho)
    assert ["Nomad" in text for text in facts(owner)] == [True]
    assert "visitor" in owner.reply("read", id="s").render() and owner.finds("Kubernetes")


def test_a_key_for_one_honcho_workspace_reads_the_configured_one(move, honcho, user_folder):
    honcho.key, honcho.interfere = "narrow", lambda path: Answer(401, {}) if path == "/v3/workspaces/list" else None
    honcho.conclusion("mine", "user", "user", "The user writes Rust")
    own = {"baseUrl": f"{honcho.url}/v3", "auth": {"apiKey": "narrow"}, "hosts": {"dsh": {"workspace": "mine"}}}
    save(user_folder / ".honcho/config.json", own)
    assert counts(move(honcho)) == {"fact": {"added": 1}}


def test_exomind_entities_keep_their_aliases_and_relations(move, exomind, owner):
    links = [{"type": "used_by", "entity": f"服务{number}"} for number in range(25)]
    exomind.entity("Redis", "内存键值数据库", aliases=["缓存库"], relationships=links)
    exomind.entity("CI/CD", "Continuous delivery")
    for day in ("01", "02"):
        exomind.page(f"sessions/{day}.md", "DSH 会话", f"第{day}天排查了雪崩", "Redis", mtime=1740819600.5)
    exomind.mentions["Redis"].append("raw/gone.md")
    mine = owner.store(title="Redis", text="My own notes on eviction")["id"]
    report = move(exomind)
    assert counts(report)["document"] == {"added": 4, "left_out": 1} and report.ok
    assert reasons(report)["raw/gone.md"] == "the source no longer has it"
    entity = owner.entity(name="缓存库")
    assert (entity["entity"]["name"], entity["entity"]["description"]) == ("Redis", "内存键值数据库")
    assert "Redis --used by--> 服务24" in owner.reply("entity", name="服务24").render()
    assert [hit["time"][:7] for hit in owner.search(query="雪崩")["hits"]] == ["2025-03"] * 2
    assert "eviction" in owner.reply("read", id=mine).render()
    exomind.pages["sessions/01.md"]["body"] = "后来发现是穿透"
    assert counts(move(exomind))["document"] == {"updated": 1, "known": 3, "left_out": 1}
    assert len(owner.finds("雪崩")) == len(owner.finds("穿透")) == 1


ODD = (
    st.none() | st.integers() | st.text(st.characters(), max_size=4) | st.sampled_from([WHEN, [], [None, 1], {"a": 1}])
)


@settings(max_examples=12)
@given(st.data())
def test_a_server_that_sends_anything_in_any_field_stops_no_import(move, hindsight, honcho, exomind, data):
    def spoiled(item):
        return item.update(data.draw(st.dictionaries(st.sampled_from(sorted(item.keys() - {"id", "state"})), ODD)))

    hindsight.banks, honcho.workspaces = {}, {}
    hindsight.document("b", "chat:1", json.dumps({"role": "user", "content": data.draw(ODD), "timestamp": "soon"}))
    spoiled(hindsight.memory("b", "A fact to keep", id=f"m{data.draw(st.integers())}"))
    honcho.message("w", "s", "user", "A message to keep")
    honcho.conclusion("w", "a", "b", "A conclusion to keep", id=f"c{data.draw(st.integers())}")
    exomind.entity("E", "An entity to keep", relationships=[])
    own = honcho.workspaces["w"]
    for item in (own["sessions"]["s"][0], own["conclusions"][0], exomind.entities["E"], exomind.pages["entities/E.md"]):
        spoiled(item)
    assert all(move(peer).ok for peer in (hindsight, honcho, exomind))
