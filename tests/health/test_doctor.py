import json
import shutil
from pathlib import Path

import httpx
import pytest

from remora import __version__, clock
from remora.archive.tables import messages
from remora.errors import Forbidden, Invalid
from remora.health.failures import Failures
from remora.hosts.dsh.install import Dsh
from remora.jobs import queue
from remora.jobs.worker import Worker
from remora.operation import OPERATIONS, Call
from remora.search.searcher import Searcher
from remora.search.tables import vectors


def section(caller, name, **body):
    return "\n".join(" ".join(filter(None, each.values())) for each in caller.doctor(**body)["checks"][name])


def greet(agent, dsh, version=__version__):
    agent.dsh_hello(dsh_home=str(dsh.root), profile="web", version=version, started_at=clock.to_datetime(clock.now()))


@pytest.fixture
def dsh(home, app):
    host = Dsh()
    host.install(home)
    return host


def test_a_healthy_home_is_reported_in_full_and_the_test_message_leaves_no_trace(owner, workspace):
    owner.says("One", "Two", "Three", session="busy", title="Planning")
    owner.says("Only one", session="quiet")
    Path(workspace, "MEMORY.md").write_text("Deploy on Tuesdays.")
    report = owner.reply("doctor")
    assert report.ok
    assert [each.text for each in report.checks["busiest sessions"]] == [
        "3 messages: [busy] Planning",
        "1 message: [quiet] Only one",
    ]
    for expected in ("recalled it", "Last in this project", "4 passages", "kept for good", "MEMORY.md, 19 characters"):
        assert expected in report.render()
    assert "Orphans" not in section(owner, "index")
    assert "2 sessions, 4 messages in 1 project" in section(owner, "memory")


def test_a_mounted_bundle_is_not_yet_proof_that_the_host_loads_it(owner, agent, dsh):
    assert "DeepSeek Harness has never loaded" in section(owner, "hosts")
    greet(agent, dsh, "0.0.1")
    assert "0.0.1 was loaded last" in section(owner, "hosts")
    greet(agent, dsh)
    assert f"web: {__version__} is mounted; last loaded" in section(owner, "hosts")


def test_a_broken_mount_is_a_problem_though_the_service_answers(owner, dsh):
    (dsh.root / "profiles/web/cordis.patch.yml").write_text("- id: remora\n  disabled: true\n")
    assert not owner.doctor()["ok"]
    assert "web: not mounted: the row `remora` is disabled" in section(owner, "hosts")


def test_a_dsh_home_that_the_service_knows_only_from_setup_is_checked(home, owner, tmp_path):
    other = Dsh(tmp_path / "other dsh")
    other.install(home)
    owner.watch_host(host="dsh", path=str(other.history()))
    shutil.rmtree(other.root / "profiles/web/node_modules")
    assert "files are missing" in section(owner, "hosts")


def test_recall_that_finds_nothing_or_breaks_is_a_problem_and_the_other_checks_run(owner, monkeypatch):
    monkeypatch.setattr(Searcher, "relevant", lambda *_: [])
    assert "not recalled" in section(owner, "write and recall")
    monkeypatch.setattr(Searcher, "relevant", lambda *_: 1 / 0)
    report = owner.reply("doctor")
    assert not report.ok
    assert "ZeroDivisionError" in report.render()
    assert report.checks["disk"]


def test_a_failed_job_is_reported_until_it_succeeds(app, owner, agent, monkeypatch):
    outcomes = iter([OSError("cannot open /clients/acme"), None])

    def handler(*_):
        if error := next(outcomes):
            raise error

    monkeypatch.setitem(queue.KINDS, "chore", queue.JobKind(handler, False, lambda _: True))
    with app.db.write() as connection:
        queue.enqueue(connection, "chore")
    Worker(app).drain()
    assert "/clients/acme" in section(owner, "errors")
    assert "`chore` failed" in section(agent, "errors")
    assert "acme" not in json.dumps([agent.doctor(), agent.status()])
    assert "Will try 1 failed job again." in owner.doctor(fix=True)["fixed"]
    Worker(app).drain()
    assert next(outcomes, "used up") == "used up"
    assert owner.status()["last_error"] is None


def test_only_failures_that_nobody_reads_are_kept_and_they_outlive_the_service(app, owner, agent, fake_clock):
    for caller, name, error in (
        (owner, "ingest", Invalid("a person's typo")),
        (agent, "search", Invalid("a model's typo")),
        (agent, "recall", Invalid("bad workspace")),
        (owner, "store", KeyError("remembered text")),
    ):
        with pytest.raises(type(error)), app.part(Failures).watch(OPERATIONS[name], caller.call):
            raise error
    assert owner.status()["last_error"] == "recall: bad workspace; store: KeyError"
    assert list(Failures(app).standing()) == ["recall", "store"]
    fake_clock.advance(days=8)
    assert owner.status()["last_error"] is None


def test_the_command_fails_while_a_hosts_requests_do(cli, home, workspace, tmp_path):
    cli("start")
    address = json.loads(home.agent_address.read_bytes())

    def send(version):
        header = {"version": version, "id": "one", "cwd": workspace}
        return httpx.post(
            f"{address['url']}/v1/dsh_events",
            json={"dsh_home": str(tmp_path), "header": header, "events": []},
            headers={"authorization": f"Bearer {address['token']}"},
            trust_env=False,
        )

    assert send(9).is_error
    failed = cli("doctor", check=False)
    assert failed.returncode == 1
    assert "`dsh_events` failed 1 time" in failed.stdout
    assert "unknown format" in cli("status").stdout
    assert send(4).is_success
    assert "Memory works" in cli("doctor").stdout


def test_skipped_archives_and_missing_attachments_are_named_to_the_user_alone(owner, agent, shared):
    owner.import_dsh(path=str(shared / "dsh/homes/damaged"))
    assert "session.v9.jsonl.zstd: unknown format" in section(owner, "archives")
    assert "gone for 2 of them" in section(owner, "attachments")
    assert "1 archive skipped (unknown format)" in section(agent, "archives")
    assert "0 images" in section(agent, "attachments")
    told = json.dumps(agent.doctor())
    assert "shop-" not in told
    assert "Remind me" not in told


def test_under_the_read_lock_it_still_works_but_quotes_nothing(owner, monkeypatch):
    owner.says("Zebra plans")
    monkeypatch.setattr(Call, "locked", True)
    assert section(owner, "busiest sessions") == "ok 1 message: [earlier]"
    assert owner.status()["last_capture"]


def test_an_agent_cannot_repair_and_sees_no_titles_where_recall_is_off(owner, agent):
    owner.says("Zebra plans")
    assert "Zebra" in section(agent, "busiest sessions")
    owner.switch(recall=False, level="project")
    assert "Zebra" not in json.dumps(agent.doctor())
    assert "recall is off here" in section(agent, "capture")
    with pytest.raises(Forbidden):
        agent.doctor(fix=True)


def test_fix_removes_orphans_and_rebuilds_a_damaged_index_without_losing_history(app, home, owner, shared, tmp_path):
    owner.import_dsh(path=str(shutil.copytree(shared / "dsh/homes/v4-plain", tmp_path / "deleted")))
    shutil.rmtree(tmp_path / "deleted")
    owner.says("The walrus stays", "The narwhal lost its row")
    assert owner.finds("walrus")
    app.part(Searcher).close()
    damaged = [file for file in home.index.rglob("*") if file.is_file()]
    for file in damaged:
        file.write_bytes(b"damaged")
    (home.index / ("0" * 16)).mkdir()
    with app.db.write() as connection:
        connection.execute(messages.delete().where(messages.c.session == "earlier", messages.c.position == 1))
        connection.execute(vectors.insert().values(passage_id=9999, project_id="p", model="m", data=b"", revision=1))
    assert "1 unowned text, 1 vector, 1 deleted archive's record, 1 index folder" in section(owner, "index")
    assert "Orphans" not in section(owner, "index", fix=True)
    assert damaged
    assert not any(file.exists() and file.read_bytes() == b"damaged" for file in damaged)
    assert owner.finds("walrus") == ["The walrus stays"]
    assert owner.finds("旧接口", all_projects=True)


def test_a_model_that_cannot_load_is_a_problem_with_advice(cli, tmp_path):
    (tmp_path / "model").mkdir()
    cli("start", env={"REMORA_EMBEDDING_MODEL": str(tmp_path / "model")})
    while cli.json("status")["embedding"] == "loading":
        pass
    report = json.loads(cli("doctor", "--json", check=False).stdout)
    [finding] = report["checks"]["embedding model"]
    assert (report["ok"], finding["state"]) == (False, "problem")
    assert finding["advice"]


def test_mending_leaves_what_is_written_on_a_page_findable(owner):
    owner.add_page(name="Refunds")
    owner.edit_page(page="Refunds", add="Two people approve each zebra.")
    assert "Orphans" not in section(owner, "index")
    owner.doctor(fix=True)
    assert owner.finds("zebra") == ["Two people approve each zebra."]
