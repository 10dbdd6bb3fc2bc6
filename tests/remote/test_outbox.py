import pytest

from remora.archive.messages import message_id
from remora.errors import RemoraError
from remora.remote.server import Server
from remora.store.ids import derived_id

FACT = "The staging database listens on port 6543."
OURS = {"remora-version": "0"}


@pytest.mark.parametrize("fault", ["drop", (503, OURS), (500, OURS), (429, {}), (404, {}), (200, {})], ids=str)
def test_writes_wait_across_a_restart_and_arrive_in_order(laptop, network, fault):
    laptop.status()
    network.fault = lambda _: fault
    assert laptop.agent.says("We moved staging to Frankfurt.")["waiting"] == 1
    assert laptop.agent.store(text=FACT, topics=[])["waiting"]
    laptop.add_topic(name="Staging")
    laptop.add_task(text="Check the staging firewall", topics=["Staging"])
    laptop.restart()
    network.mend()
    assert laptop.outbox() == {"waiting": 0, "rejected": 0, "away": None, "entries": []}
    assert {FACT, "We moved staging to Frankfurt."} < set(laptop.finds("staging"))
    assert laptop.list_tasks()["tasks"][0]["topics"] == ["Staging"]


def test_a_write_whose_reply_was_lost_is_carried_out_once(laptop, network):
    task = laptop.add_task(text="Wash the zebra")["tasks"][0]["id"]
    network.fault = lambda name: "lose reply" if name == "update_task" else None
    assert laptop.update_task(id=task, note="Bought soap")["waiting"]
    network.mend()
    assert laptop.outbox()["entries"] == []
    assert laptop.reply("read", id=task).render().count("Bought soap") == 1


def test_a_write_that_waited_means_what_it_meant_when_it_was_made(laptop, network, fake_clock):
    today = fake_clock.now
    fake_clock.set("2024-03-04T12:00:00Z")
    network.cut()
    laptop.add_task(text="Wash the zebra", due="in 3 days", zone="UTC")
    fake_clock.now = today
    network.mend()
    assert laptop.list_tasks(zone="UTC")["tasks"][0]["due_at"].startswith(("2024-03-07", "2024-03-08T00:00"))


def test_a_rejected_write_is_kept_and_reported_and_blocks_nothing(laptop, network):
    network.cut()
    laptop.add_task(text="Wash the zebra", topics=["Animals"])
    laptop.store(text=FACT)
    network.mend()
    [entry] = laptop.outbox()["entries"]
    assert "Animals" in entry["problem"]
    assert laptop.finds("staging") == [FACT]
    assert (laptop.glance()["trouble"], laptop.status()["rejected"], laptop.doctor()["ok"]) == ("rejected", 1, False)
    laptop.add_topic(name="Animals")
    assert laptop.outbox(retry=True)["entries"] == []
    assert laptop.list_tasks()["total"] == 1


def test_a_write_that_keeps_breaking_the_server_is_set_aside(laptop, network):
    network.fault = lambda name: (500, OURS) if name == "add_task" else None
    laptop.add_task(text="Wash the zebra")
    laptop.store(text=FACT)
    assert any(laptop.outbox()["rejected"] for _ in range(5))
    assert laptop.finds("staging") == [FACT]


def test_a_conversation_that_the_server_refuses_is_kept(laptop, network):
    network.fault = lambda name: (403, OURS) if name == "keep_transcript" else None
    laptop.agent.says("We moved staging to Frankfurt.")
    network.mend()
    assert laptop.outbox()["rejected"] == 1
    assert laptop.outbox(discard=True)["rejected"] == 0
    assert laptop.outbox_text() == ""


def test_a_purge_takes_what_waits_off_the_disk_and_it_is_never_sent(laptop, network):
    secret = "The merger is with Initech."
    network.cut()
    laptop.agent.says(secret, "The logo is green.")
    laptop.agent.says("Layoffs come in May.", session="other")
    waiting = laptop.store(text="Bonuses are cancelled this year.")["id"]
    for id_ in (message_id("earlier", derived_id("key", "user", secret)), "other"):
        laptop.forget(id=id_, purge=True)
    assert laptop.forget(id=waiting)["removed"] == 1
    network.mend()
    network.requests.clear()
    left = laptop.outbox_text()
    assert laptop.outbox()["entries"] == []
    laptop.agent.says(secret)
    assert not any(word in left + network.carried for word in ("Initech", "Layoffs", "Bonuses"))
    assert laptop.finds("logo") == ["The logo is green."]


def test_what_is_forgotten_while_it_waits_arrives_hidden(laptop, network):
    network.cut()
    laptop.agent.says("The merger is with Initech.")
    laptop.forget(id="earlier")
    network.mend()
    assert laptop.finds("merger") == []
    laptop.unforget(id="earlier")
    assert laptop.finds("merger") == ["The merger is with Initech."]


def test_an_agent_cannot_withdraw_the_users_write(laptop, network):
    network.cut()
    laptop.agent.forget(id=laptop.store(text=FACT)["id"])
    assert "6543" in laptop.outbox_text()


def test_while_the_server_is_away_a_turn_asks_it_nothing_and_keeps_its_brief(laptop, network):
    laptop.add_rule(text="Always run the linter first")
    (laptop.folder / "MEMORY.md").write_text("Deploy on Tuesdays.")
    brief = laptop.agent.brief()["text"]
    assert "linter" in brief and "Tuesdays" in brief
    network.cut()
    assert laptop.agent.recall(query="Which port does staging use?")["text"] == ""
    network.requests.clear()
    laptop.agent.says("Carry on with the staging work.")
    assert laptop.agent.recall(query="Which port does staging use?")["text"] == ""
    assert laptop.agent.brief()["text"] == brief
    assert "Tuesdays" in laptop.agent.brief(session="new")["text"]
    with pytest.raises(RemoraError, match="cannot be reached"):
        laptop.agent.search(query="staging")
    assert laptop.glance()["trouble"] == "server"
    assert network.requests == []
    assert "cannot be reached" in laptop.status()["server"]
    assert not laptop.doctor()["ok"]


def test_a_host_hears_once_that_the_server_is_away_and_once_that_it_is_back(laptop, network):
    def prompt():
        event = {"host": "codex", "event": "UserPromptSubmit", "folder": str(laptop.folder)}
        return laptop.agent.hook_event(**event)["news"]

    network.cut()
    laptop.agent.says("We moved staging to Frankfurt.")
    laptop.work()
    assert "cannot be reached" in prompt()
    assert prompt() is None
    network.mend()
    laptop.outbox()
    assert (prompt(), prompt()) == ("The server answers again.", None)


def test_a_damaged_entry_is_reported_and_the_rest_are_sent(laptop, network):
    network.cut()
    laptop.add_task(text="Wash the zebra")
    laptop.store(text=FACT)
    min(laptop.app.home.remote.glob("*/outbox/*")).write_text("{")
    network.mend()
    assert "damaged" in laptop.outbox()["entries"][0]["problem"]
    assert laptop.finds("staging") == [FACT]


def test_a_server_that_hangs_is_waited_for_once(laptop, network, patient, monkeypatch):
    laptop.store(text=FACT)
    monkeypatch.setattr(Server, "_exchange", patient)
    network.fault = lambda _: "hang"
    for _ in range(3):
        assert laptop.agent.recall(query="Which port does staging use?", deadline_ms=1)["text"] == ""
    assert [name for name, _ in network.requests].count("recall") <= 1
    assert laptop.glance()["trouble"] == "server"
