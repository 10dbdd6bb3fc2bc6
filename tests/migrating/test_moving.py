"""What holds for every importer."""

import json

import pytest

from remora.errors import Invalid, RemoraError, Unavailable
from remora.migrating import moving, server
from tests.migrating.conftest import counts, facts, reasons, save
from tests.migrating.stand_ins import Answer, Hindsight
from tests.safekeeping.conftest import entries


@pytest.fixture
def bank(hindsight):
    for number in range(5):
        hindsight.document("b", f"d{number}", f"Runbook {number} explains the failover.")
    hindsight.memory("b", "The zebra cluster is in Frankfurt", document_id="d0")
    hindsight.conversation("b", "s1", ("user", "Where does the okapi live?"), ("assistant", "In the Ituri forest."))
    return hindsight


def test_a_dry_run_counts_the_same_and_writes_nothing(move, bank, app, owner, home):
    planned = move(bank, dry_run=True)
    assert not entries(app) and not owner.list_projects()["projects"] and not (home.root / "imports").exists()
    assert counts(planned) == counts(move(bank))
    before = entries(app)
    assert counts(move(bank, dry_run=True)) == {"message": {"known": 2}, "document": {"known": 5}, "fact": {"known": 1}}
    assert entries(app) == before


@pytest.mark.parametrize("purge", [False, True])
def test_what_was_forgotten_or_purged_does_not_come_back(move, bank, owner, purge):
    move(bank)
    for query in ("Frankfurt", "Ituri", "Runbook 3"):
        owner.forget(id=owner.search(query=query)["hits"][0]["id"], purge=purge)
    bank.memory("b", "Failover takes nine minutes", document_id="d3")
    report = move(bank)
    assert not any("added" in fates for fates in counts(report).values()) and "rests on" in reasons(report)["b-1"]
    assert not owner.finds("Frankfurt") and not owner.finds("Ituri") and not owner.finds("nine minutes")
    assert not any("Runbook 3" in text for text in owner.finds("Runbook"))


def test_a_new_version_of_a_document_does_not_bring_back_purged_words(move, bank, owner):
    text = "The office opens at nine on weekdays and closes at six. The zebra cluster is in Frankfurt."
    bank.document("b", "d0", text)
    move(bank)
    owner.forget(id=facts(owner)["The zebra cluster is in Frankfurt"]["id"], purge=True)
    bank.document("b", "d0", f"{text} Parking is free.")
    assert "purged" in reasons(move(bank))["b/d0"] and owner.finds("weekdays") and not owner.finds("Frankfurt")


def test_a_purged_project_takes_only_what_is_newer(move, bank, owner):
    move(bank)
    owner.purge_project(project="shop", confirm=True)
    bank.memory("b", "An old zebra that was never imported")
    bank.memory("b", "A zebra from after the purge", mentioned_at="2999-01-01T00:00:00Z")
    move(bank)
    assert owner.finds("zebra okapi Runbook") == ["A zebra from after the purge"]


def test_a_fact_forgotten_here_stays_out_under_the_sources_id_too(move, bank, owner):
    owner.forget(id=owner.store(text="The zebra cluster is in Frankfurt.")["id"])
    assert counts(move(bank))["fact"] == {"left_out": 1}


def test_what_remora_had_from_the_host_is_not_doubled_or_revived(move, honcho, owner, tmp_path):
    said = [{"key": key, "role": "user", "text": f"The {key} is in the yard"} for key in ("okapi", "tapir")]
    owner.ingest(session="s1", messages=said)
    owner.forget(id=owner.search(query="tapir")["hits"][0]["id"], purge=True)
    for key in ("okapi", "tapir", "zebu"):
        honcho.message("dsh", "dsh-s1", "user", f"The {key} is in the yard", dsh_message_id=key)
    elsewhere = str(tmp_path / "elsewhere")
    assert counts(move(honcho, workspace=elsewhere)) == {"message": {"added": 2, "left_out": 1}}
    assert counts(move(honcho))["message"] == {"added": 1, "known": 1, "left_out": 1}


def test_nothing_comes_in_while_capture_is_off(move, bank, owner):
    owner.switch(capture=False)
    report = move(bank)
    assert counts(report) == {"document": {"left_out": 5}, "message": {"left_out": 2}, "fact": {"left_out": 1}}
    assert "capture is off" in report.render() and not facts(owner)
    owner.switch(capture=True)
    assert counts(move(bank))["message"] == {"added": 2}


def test_a_busy_source_is_waited_for(move, bank, waits, fake_clock):
    fake_clock.set("2026-01-01T00:00:00+00:00")
    asked = [{"retry-after": "7"}, {}, {"retry-after": "Thu, 01 Jan 2026 00:00:30 GMT"}, {"retry-after": "soon"}]
    bank.interfere = lambda path: Answer(429, {}, asked.pop(0)) if asked and path.endswith("/d2") else None
    assert counts(move(bank))["document"] == {"added": 5} and waits == [7, 2, 30, 8]


def test_a_stopped_run_keeps_what_it_read_and_goes_on_from_there(move, bank, owner, waits, home):
    bank.interfere = lambda path: Answer(429, {}, {"retry-after": "3600"}) if path.endswith("/d3") else None
    stopped = move(bank)
    assert not stopped.ok and not waits and "60 minutes" in stopped.render() and len(owner.finds("Runbook")) == 3
    bank.interfere, bank.requests = lambda path: None, []
    resumed = move(bank)
    assert resumed.ok and counts(resumed)["document"] == {"added": 2}
    assert not any(path.endswith("/d0") for _, path in bank.requests)
    assert not list((home.root / "imports").iterdir())
    owner.forget(id=owner.search(query="Runbook 0")["hits"][0]["id"])
    assert not facts(owner)


def test_ctrl_c_keeps_what_was_read(move, bank, owner, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(server, "sleep", interrupt)
    bank.interfere = lambda path: Answer(429, {}) if path.endswith("/d3") else None
    assert move(bank).stopped == "Interrupted." and len(owner.finds("Runbook")) == 3


def test_one_failing_document_does_not_stop_the_rest(move, bank):
    bank.interfere = lambda path: Answer(500, {}) if path.endswith("/d1") else None
    report = move(bank)
    assert not report.ok and reasons(report) == {"d1": "the source answered 500"} and counts(report)["fact"]


def test_small_batches_give_the_same(move, bank, owner, monkeypatch):
    monkeypatch.setattr(moving, "_BATCH_RECORDS", 1)
    assert counts(move(bank)) == {"document": {"added": 5}, "message": {"added": 2}, "fact": {"added": 1}}


def test_a_redirect_is_not_followed_with_the_key(move, bank):
    with Hindsight() as other:
        bank.interfere = lambda path: Answer(307, {}, {"location": other.url + path})
        with pytest.raises(Invalid, match="redirects to"):
            move(bank, key="sesame")
    assert not other.requests


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (Answer(200, b"<html>"), "did not answer in JSON"),
        (Answer(200, {"hello": 1}), "has no list 'banks'"),
        (Answer(400, {"detail": "bad key sesame"}), r"answered 400.*bad key \[key\]"),
        (Answer(200, {"banks": []}, {"remora-version": "1"}), "is Remora itself"),
    ],
)
def test_a_wrong_address_is_an_error_and_never_an_empty_success(move, bank, answer, says):
    bank.interfere = lambda path: answer
    with pytest.raises(RemoraError, match=says):
        move(bank, key="sesame")


def test_a_source_that_stays_busy_is_given_up(move, bank, waits):
    bank.interfere = lambda path: Answer(503, {})
    with pytest.raises(Unavailable, match="busy"):
        move(bank)
    assert waits == [1, 2, 4, 8, 16, 32, 64]


def test_the_commands_use_the_callers_environment_and_leave_no_key_behind(cli, bank, home, tmp_path):
    cli("start")
    bank.key = "open-sesame-1234"
    assert "wants a key" in cli("import", "hindsight", bank.url, check=False).stderr
    variables = {"HINDSIGHT_API_URL": bank.url, "HINDSIGHT_API_TOKEN": bank.key}
    assert "documents: 5 added" in cli("import", "hindsight", env=variables).stdout
    state = save(tmp_path / "old/cognition-state.json", {"facts": [{"id": "a", "content": "发版前先跑测试"}]})
    assert json.loads(cli("import", "cognition", state.parent, "--json").stdout)["added"] == 1
    assert [hit["text"] for hit in cli.json("search", "发版")["hits"]] == ["发版前先跑测试"]
    cli("stop")
    assert not [file for file in home.root.rglob("*") if file.is_file() and bank.key.encode() in file.read_bytes()]
