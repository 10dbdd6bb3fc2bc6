"""Memory from before the login on its way to the server, and a person's memory on its way out again."""

import pytest

from remora.errors import RemoraError

SECRET = "旧的数据库密码提示是紫色犀牛"


def on_disk(laptop, words):
    files = (file for file in laptop.app.home.root.rglob("*") if file.is_file())
    return [file.name for file in files if words.encode() in file.read_bytes()]


def only_fact(laptop):
    [fact] = laptop.list_facts()["facts"]
    return fact["id"]


def test_uploading_again_undoes_nothing_that_was_done_on_the_server(laptops, alice):
    laptop, other = laptops(), laptops(alice)
    laptop.store(text=SECRET)
    laptop.store(title="Runbook", text="Restart the zebra gently.")
    laptop.add_task(text="Wash the zebra")
    laptop.enter(alice)
    laptop.upload(confirm=True)
    other.link(to=laptop.link()["project"])
    other.forget(id=only_fact(other), purge=True)
    other.store(title="Runbook", text="Restart the zebra twice.")
    other.complete_task(id=other.list_tasks()["tasks"][0]["id"])
    laptop.restart()
    assert laptop.upload(confirm=True)["projects"][0]["problems"] == []
    assert (laptop.list_facts()["facts"], laptop.list_tasks()["tasks"]) == ([], [])
    assert "twice" in laptop.finds("restart")[0]


def test_topics_pages_and_earlier_versions_go_along_and_what_is_personal_stays_private(laptops, alice, person):
    laptop, bob = laptops(), person()
    laptop.add_topic(name="财务")
    laptop.add_topic(name="支付", parent="财务")
    old = laptop.store(text="结算周期是每周一", valid_from="2020-01-01", topics=["支付"])["id"]
    wrong = laptop.store(text="结算周期是每周三", valid_from="2021-01-01", supersedes=old)["id"]
    laptop.store(text="结算周期是每周五", supersedes=wrong, correction=True)
    first = laptop.store(text="Invoices go by post", valid_from="2020-01-01")["id"]
    laptop.store(text="Invoices go by email", supersedes=first)
    laptop.store(text="Is allergic to quokkas", about="user")
    laptop.agent.store(text="The user seems tired of quokkas", own_view=True)
    laptop.add_page(name="结算", question="什么时候结算？", size=300)
    laptop.edit_page(page="结算", add="退款需要两人审批")
    laptop.enter(alice)
    for _ in range(2):
        assert laptop.upload(confirm=True)["projects"][0]["problems"] == []
    laptop.grant(project=laptop.link()["project"], person=bob.name, level="read")
    other = laptops(bob)
    other.link(to="shop")
    assert (len(laptop.finds("quokkas", agent="dsh")), other.finds("quokkas", agent="dsh")) == (2, [])
    current = {each["text"]: each["id"] for each in other.list_facts()["facts"]}
    assert set(current) == {"结算周期是每周五", "Invoices go by email"}
    assert "by post" in other.reply("read", id=current["Invoices go by email"]).render()
    assert other.finds("结算周期", mode="historical", at="2020-06-01") == ["结算周期是每周一"]
    assert "每周五" in other.reply("read", id="财务").render()
    assert other.reply("read", id="结算").render().count("退款需要两人审批") == 1


def test_forgetting_an_uploaded_fact_reaches_its_original(laptops, alice):
    laptop = laptops()
    laptop.store(text=SECRET)
    laptop.enter(alice)
    laptop.upload(confirm=True)
    laptop.forget(id=only_fact(laptop))
    laptop.log_out()
    assert laptop.finds("犀牛") == []


@pytest.mark.sqlite
def test_a_purge_reaches_its_words_from_before_the_login_and_in_rejected_writes(laptops, alice, network):
    laptop = laptops()
    laptop.store(text=SECRET)
    laptop.says(f"{SECRET}。商标是绿色的。")
    laptop.take_snapshot()
    laptop.enter(alice)
    id_ = laptop.store(text=SECRET)["id"]
    network.fault = lambda name: (403, {"remora-version": "0"}) if name == "keep_transcript" else None
    laptop.agent.says(f"再说一遍，{SECRET}。门是蓝色的。", session="later")
    network.cut()
    laptop.store(text=SECRET, topics=["No such topic"])
    laptop.forget(id=id_, purge=True)
    network.mend()
    [left] = laptop.outbox()["entries"]
    assert "门是蓝色的" in left["about"] and "犀牛" not in left["about"]
    assert on_disk(laptop, "犀牛") == []
    laptop.log_out()
    assert (laptop.finds("犀牛"), len(laptop.finds("商标"))) == ([], 1)


def test_a_purge_that_is_refused_leaves_this_machine_alone(laptop, laptops, person):
    id_, bob, other = laptop.store(text=SECRET)["id"], person(), laptops()
    laptop.grant(project=laptop.link()["project"], person=bob.name, level="write")
    other.store(text=SECRET)
    other.enter(bob)
    other.link(to="shop")
    with pytest.raises(RemoraError, match="needs admin"):
        other.forget(id=id_, purge=True)
    other.log_out()
    assert other.finds("犀牛") == [SECRET]


def test_a_person_takes_out_all_that_they_may_read_and_no_more(laptop, teammate, tmp_path):
    other, file = teammate(), tmp_path / "all.json"
    other.says("Remember that my quokka is a secret")
    rule = other.add_rule(text="Always feed the zebra first")["rules"][0]["id"]
    other.agent.rule(action="helpful", id=rule, session="on-the-quokka")
    old = other.store(text="The zebra is in Lyon", valid_from="2020-01-01")["id"]
    laptop.store(text="The zebra is in Paris", supersedes=old)
    laptop.store(text="I like zebra tabs.", scope="user")
    laptop.says("We picked zebra stripes for the logo.")
    laptop.add_page(name="Animals")
    laptop.edit_page(page="Animals", add="Mind the zebra.")
    laptop.update_task(id=laptop.add_task(text="Wash the zebra")["tasks"][0]["id"], note="Bought soap")
    before = sorted(laptop.finds("zebra"))
    laptop.export_json(path=str(file))
    assert "quokka" not in file.read_text(encoding="utf-8")
    laptop.log_out()
    laptop.import_json(path=str(file))
    assert sorted(laptop.finds("zebra")) == before
    assert laptop.finds("zebra", mode="historical", at="2020-06-01") == ["The zebra is in Lyon"]
    assert "Bought soap" in laptop.reply("read", id=laptop.list_tasks()["tasks"][0]["id"]).render()


def test_what_comes_along_with_a_link_leaves_no_trace_for_the_team(laptop, laptops, person):
    bob, project = person(), laptop.link()["project"]
    laptop.grant(project=project, person=bob.name, level="write")
    other, second = laptops(bob), laptops(bob)
    id_, stand_in = other.store(text=SECRET)["id"], other.link()["project"]
    second.link(to=stand_in)
    other.link(to=project)
    assert id_ not in str(laptop.list_audit(project=project)) and id_ in str(other.list_audit(project=project))
    assert stand_in not in str(laptop.list_projects())
    assert second.finds("犀牛") == [SECRET]


def test_a_model_that_fails_on_the_server_is_no_outage(laptop, network):
    laptop.add_page(name="Animals")
    network.fault = lambda name: (503, {"remora-version": "0"}, "bad_reply") if name == "refresh_page" else None
    with pytest.raises(RemoraError, match="Staged"):
        laptop.refresh_page(page="Animals")
    assert not laptop.agent.store(text=SECRET).get("waiting")
