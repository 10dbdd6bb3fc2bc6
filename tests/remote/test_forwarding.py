import hashlib

import pytest

from remora import clock
from remora.archive.capture import capture
from remora.archive.transcript import Attached, Said, Transcript
from remora.errors import RemoraError
from remora.interfaces.panel.visit import Visit
from remora.remote.account import account_of

FACT = "The staging database listens on port 6543."
KEY = "sk-ant-api03-" + "Zx8Qw3Rt" * 8


def test_a_teammate_gets_what_was_stored_and_not_what_was_said(laptop, teammate):
    laptop.store(text=FACT)
    laptop.agent.says("I think the staging database is a mess.")
    bob = teammate("read")
    assert bob.finds("staging database") == [FACT]
    assert FACT in bob.agent.recall(query="Which port does the staging database listen on?")["text"]
    with pytest.raises(RemoraError, match="access"):
        bob.add_rule(text="Never use staging on Fridays")
    assert bob.outbox()["entries"] == []


def test_the_server_knows_when_an_agent_is_behind_a_call(laptop):
    stored = laptop.store(text=FACT)["id"]
    with pytest.raises(RemoraError, match="authority"):
        laptop.agent.store(text="The staging database listens on port 1.", supersedes=stored)
    for field in ({"project": "user"}, {"all_projects": True}, {"relayed": {"waited_ms": 5}}):
        with pytest.raises(RemoraError) as refusal:
            laptop.agent.search(query="staging", **field)
        assert refusal.value.status == 403


@pytest.mark.parametrize("away", [False, True])
def test_secrets_and_private_text_reach_neither_the_network_nor_the_outbox(laptop, network, away):
    text = f"The deploy key is {KEY} <private>and my salary is 9000</private> for staging."
    (laptop.folder / "notes.md").write_text(text)
    if away:
        network.cut()
    laptop.agent.says(text, title="Salary of 9000")
    laptop.agent.says("A later turn.", title="Salary of 9000")
    laptop.agent.recall(query=text, previous=text)
    laptop.store(text=text, tags=[KEY])
    laptop.agent.store(path="notes.md")
    laptop.add_task(text="Rotate the key", note=text)
    seen = network.carried + laptop.outbox_text()
    assert seen.count("for staging") >= 4
    assert KEY not in seen and "is 9000" not in seen and "Salary" not in seen


def test_what_is_switched_off_does_not_leave(laptop, network, fake_clock):
    laptop.agent.switch(level="session", capture=False, recall=False)
    fake_clock.advance(seconds=1)
    message = {
        "key": "1",
        "role": "user",
        "text": "Zebra off the record",
        "time": clock.to_datetime(fake_clock.now).isoformat(),
    }
    assert laptop.agent.ingest(messages=[message])["capture_off"]
    assert laptop.agent.recall(query="What about the zebra?")["text"] == ""
    for tool, fields in (("store", {"text": "The zebra is striped."}), ("search", {"query": "zebra"})):
        with pytest.raises(RemoraError, match="switched"):
            laptop.agent.reply(tool, **fields)
    fake_clock.advance(seconds=1)
    laptop.agent.switch(level="session", capture=True)
    laptop.agent.ingest(messages=[message])
    assert "zebra" not in network.carried.lower()


def test_one_connection_serves_many_calls_and_each_is_one_request(laptop, network):
    laptop.store(text=FACT)
    connections = network.connections
    network.requests.clear()
    for number in range(3):
        laptop.agent.says(f"Turn number {number} about staging.")
        laptop.agent.recall(query="Which port does the staging database listen on?")
    assert [name for name, _ in network.requests] == ["keep_transcript", "recall"] * 3
    assert network.connections == connections


def test_looking_something_up_in_a_stray_folder_begins_no_project(laptop):
    laptop.store(text="I like tabs in Makefiles.", scope="user")
    assert laptop.finds("Makefiles", workspace=str(laptop.root)) == ["I like tabs in Makefiles."]
    [project] = laptop.list_projects()["projects"]
    assert project["folders"] == [str(laptop.folder.resolve())]


def test_every_kind_of_thing_reads_as_it_does_on_the_server(laptop):
    laptop.says("We discussed src/app.py and the zebra.")
    laptop.add_topic(name="Zebra")
    laptop.add_page(name="Stripes", question="zebra", trigger="manual")
    laptop.add_rule(text="Always feed the zebra first")
    laptop.add_task(text="Wash the zebra")
    laptop.store(text="The zebra is called Marty.")
    job = laptop.store(title="Runbook", text="Restart the zebra gently.")["job"]["id"]
    ids = [*(hit["id"] for hit in laptop.search(query="zebra")["hits"]), "earlier", "Zebra", "Stripes", job]
    account, kinds = account_of(laptop.app, laptop.app.login), set()
    for id_ in ids:
        theirs = account.ask("read?rendered=1", {"id": id_, "zone": "UTC", "project": laptop.link()["project"]})
        ours = laptop.reply("read", id=id_, zone="UTC")
        assert (ours.render(), ours.model_dump(mode="json")) == (theirs["text"], theirs["data"])
        kinds.add(ours.kind)
    assert kinds >= {"message", "session", "topic", "page", "rule", "task", "fact", "document", "job"}


def test_the_panel_shows_the_servers_memory(laptop):
    laptop.store(text=FACT)
    laptop.says("We moved staging to Frankfurt.")
    views = ("overview", "memories", "sessions", "playbook", "pages", "graph", "review", "recalled", "projects")
    pages = {view: Visit(laptop.app, {}, "en").show("views", view) for view in (*views, "settings", "diagnostics")}
    assert {view: status for view, (status, _) in pages.items() if status != 200} == {}
    assert "6543" in pages["memories"][1]


def test_files_are_read_and_written_here(laptop, teammate, tmp_path):
    (laptop.folder / "docs").mkdir()
    (laptop.folder / "docs" / "zebra.md").write_text("# Zebras\n\nThey are striped.")
    assert laptop.import_files(path=str(laptop.folder))["added"] == 1
    assert laptop.import_files(path=str(laptop.folder))["unchanged"] == 1
    with pytest.raises(RemoraError, match="inside its workspace"):
        laptop.agent.store(path=str(laptop.app.home.login))
    laptop.add_page(name="Stripes", question="zebra", trigger="manual")
    (tmp_path / "page.md").write_text("Count the stripes twice.")
    laptop.edit_page(page="Stripes", file=str(tmp_path / "page.md"))
    laptop.says("My own doubts about zebras.")
    for number, (who, sees) in enumerate(((laptop, True), (teammate(), False))):
        who.export_markdown(path=str(file := tmp_path / f"{number}.md"))
        assert "They are striped" in file.read_text() and "Count the stripes" in file.read_text()
        assert ("doubts" in file.read_text()) == sees


def test_an_attachment_is_searchable_everywhere_and_exported_where_it_is(laptop, laptops, alice, tmp_path):
    data, now = f"The quota is 40 requests. Key: {KEY}".encode(), clock.now()
    (file := tmp_path / "quota.txt").write_bytes(data)
    attached = Attached("1", "file", str(file), hashlib.sha256(data).hexdigest(), now, "quota.txt")
    said = Said("1", "user", "See the file.", now)
    capture(laptop.app, Transcript("s", str(laptop.folder), "dsh", messages=[said], attachments=[attached]))
    laptop.work()
    other = laptops(alice)
    other.link(to=laptop.link()["project"])
    assert "40 requests" in other.finds("quota requests")[0]
    assert KEY not in laptop.network.carried
    [here], [there] = (each.media(export=str(each.root / "out"))["attachments"] for each in (laptop, other))
    assert (here["path"], here["exists"], there["exists"], there["exported"]) == (str(file), True, False, None)
    assert [each.read_bytes() for each in (laptop.root / "out").iterdir()] == [data]


def test_what_cannot_work_through_a_server_says_so(laptop, tmp_path):
    path = str(tmp_path / "export.json")
    for name, fields in {
        "export_audit": {"path": path},
        "import_json": {"path": path},
        "add_person": {"name": "x"},
    }.items():
        with pytest.raises(RemoraError, match="does not work while logged in"):
            laptop.reply(name, **fields)


def test_a_home_that_is_no_server_takes_no_data_meant_for_one(owner):
    with pytest.raises(RemoraError, match="logged in here"):
        owner.keep_file(file={"title": "T", "titled": True, "text": "Words", "time": 1})


def test_the_panels_settings_open_while_the_server_is_away(laptop, network):
    network.cut()
    assert Visit(laptop.app, {}, "en").show("views", "settings")[0] == 200
    assert "cannot be reached" in Visit(laptop.app, {}, "en").show("views", "overview")[1]


def test_a_project_that_is_switched_off_by_name_is_off_in_every_folder_linked_to_it(laptop, laptops, alice):
    project, other = laptop.link()["project"], laptops(alice)
    folders = [str(other.folder), str(other.root / "clone")]
    other.switch(project=project, capture=False)
    other.link(to=project)
    other.link(to=project, workspace=folders[1])
    assert not other.switch()["capture"]
    other.switch(project="shop", recall=False)
    assert [other.switch(workspace=folder)["recall"] for folder in folders] == [False, False]


def test_purging_a_project_reaches_the_server_the_outbox_and_the_copy_from_before(laptops, alice, network):
    laptop = laptops()
    laptop.says("The zebra from before.")
    laptop.enter(alice)
    laptop.says("The zebra on the server.", session="later")
    network.fault = lambda name: "drop" if name == "keep_transcript" else None
    laptop.says("The zebra that waits.", session="later")
    laptop.purge_project(project=str(laptop.folder), confirm=True)
    network.mend()
    assert (laptop.outbox_text(), laptop.finds("zebra")) == ("", [])
    laptop.log_out()
    assert laptop.finds("zebra") == []
