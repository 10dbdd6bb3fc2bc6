import json

import pytest
from sqlalchemy.exc import IntegrityError

from remora.operation import OPERATIONS
from tests.panel.test_overview import fail_job
from tests.people.team import acting
from tests.repository.repos import Repo
from tests.safekeeping.conftest import entries, id_of, snapshot, tidy

# These change nothing that is remembered: at most they note what was shown, or where a folder or a host is.

READING = {
    *("glance", "activity", "list_hosts", "list_jobs", "log_tail", "list_recalls", "show_config"),
    *("ask", "first_answer", "list_tidyings"),
    *("why", "documents", "job"),
    *("whoami", "list_people", "granted_projects", "members", "whose"),
    *("look_up", "list_messages", "list_sessions", "list_speakers", "page_layers"),
    *("sessions", "media", "agent_media", "list_facts", "conflicts", "status", "doctor", "probe", "list_rules"),
    *("recall", "brief", "context", "review", "search", "read", "list_topics", "suggest_topics", "list_audit"),
    *("export_audit", "forgotten", "lock_status", "list_projects", "list_snapshots", "list_tasks", "due_tasks"),
    *("dsh_hello", "watch_host", "list_fact_changes"),
    *("list_pages", "preview_page", "page_source", "page_history"),
    *("entity", "entities", "review_due"),
    *("model_status", "try_model", "usage", "extraction_status", "extract_now"),
    *("export_text", "repository_holdings", "texts_to_anchor", "list_anchors", "why_named"),
    *("export_records", "purge_wording"),
    *("dsh_model_wait", "dsh_model_take", "dsh_model_answer"),
}
# These are other ways in to `capture`, which `ingest` and `import_dsh` stand for.
CAPTURING = {"dsh_events", "hook_event", "import_claude_code", "import_codex"}
# These need a server and a machine that is logged in to it. tests/remote looks at their entries.
REMOTE = {
    *("log_in", "log_out", "link", "outbox", "upload", "bring_along", "keep_transcript", "keep_attachment_text"),
    *("keep_file", "keep_repository", "keep_anchors"),
}


@pytest.mark.sqlite
def test_every_writing_operation_leaves_an_entry_and_none_holds_text(app, owner, agent, elsewhere, archive, tmp_path):
    ran = set()

    def run(name, /, caller=owner, **body):
        before = len(entries(app))
        reply = getattr(caller, name)(**body)
        assert len(entries(app)) > before, f"{name} left no entry"
        ran.add(name)
        return reply

    run("ingest", session="s", title="Zebra title", messages=[{"key": "zebra", "role": "user", "text": "Zebra said"}])
    stripes = Repo(tmp_path / "stripes")
    stripes.commit("Zebra in a commit", {"README.md": "Zebra in a doc"})
    run("import_git", path=str(stripes.top))
    run("import_files", path=str(stripes.top / "README.md"), title="Zebra file")
    run("import_destination", bank="zebra bank")
    run("import_records", source="cognition", records=[{"kind": "fact", "key": "zebra", "text": "Zebra moved in"}])
    run("import_dsh", path=archive("Zebra from an archive"))
    one = run("store", text="Zebra builds with Gradle", subject="zebra build", tags=["zebra"])["id"]
    owner.store(text="Zebra builds with Maven", subject="zebra build")
    run("add_person", name="ann")
    run("revoke_token", id=run("issue_token", person="ann")["id"])
    ann = acting(app, "ann", project="herd")
    run("open_project", ann, id="p-0123456789abcd", name="herd")
    private = ann.store(text="Zebra foals stand within an hour", private=True)["id"]
    run("share", ann, id=private)
    run("unshare", ann, id=private)
    run("sharing", ann, facts=True)
    owner.store(text="Zebra stripes differ", workspace=str(tmp_path / "plains"))
    run("give_project", project="plains", person="ann")
    run("grant", project="herd", person="ann", level="admin")
    run("remove_person", person="ann")
    run("edit_fact", id=one, tags=["zebra two"])
    run("settle", id=one)
    earlier, later = (owner.store(text=f"Zebra lives in {town}")["id"] for town in ("Lyon", "Oslo"))
    run("undo_fact_change", id=tidy(owner, earlier, later))
    owner.says("Thanks!")
    run("undo_tidying", id=run("tidy", apply=True)["messages_change"])
    run("dream", action="tidy", confirm=True)
    run("add_topic", name="Zebra", description="Zebra things")
    run("edit_topic", topic="Zebra", aliases=["zebras"])
    run("file_in_topic", topic="Zebra", ids=[one])
    run("unfile_from_topic", topic="Zebra", ids=[one])
    run("add_rule", text="Always feed the zebra before a release")
    rule = id_of(owner, "feed", "rule")
    owner.add_rule(text="Never feed the zebra before a release")
    run("dismiss", id=rule, other=next(e.ref for e in reversed(entries(app)) if e.ref != rule))
    run("extend_rule", id=rule, valid_to="2099-01-01")
    run("rule_feedback", id=rule, verdict="helpful")
    run("retire_rule", id=rule)
    for verdict, text in (("accept_rule", "Brush the zebra on Mondays"), ("reject_rule", "Paint zebra fences green")):
        run("rule", agent, action="propose", text=text)
        run(verdict, id=entries(app)[-1].ref)
    run("add_task", text="Wash the zebra")
    task = id_of(owner, "wash", "task")
    run("update_task", id=task, note="Zebra note")
    run("complete_task", id=task)
    run("task", agent, action="create", text="Count the zebra stripes")
    run("add_page", name="Zebra page", question="zebra", trigger="manual")
    run("set_page", page="Zebra page", size=200)
    run("page_defaults", depth="low")
    run("edit_page", page="Zebra page", add="Zebra words")
    for name in ("clear_page", "refresh_page", "delete_page"):
        run(name, page="Zebra page")
    run("extraction_mission", text="Zebra decisions")
    run("use_model", provider="host")
    run("extract_history", confirm=True)
    run("use_model", provider="off")
    shown = agent.recall(query="Where does Zebra live?", session="asking")["ids"][0]
    run("mark_recall", recall=owner.list_recalls()["recalls"][0]["id"], id=shown, verdict="wrong")
    run("set_config", values={"recall_chars": 2000})
    run("write_config", text="recall_chars = 2500", version=owner.show_config()["version"])
    fail_job(app, "fade")
    run("retry_job", kind="fade")
    run("switch", recall=False)
    run("switch", level="global", recall=False)
    taken = run("take_snapshot")["snapshots"][0]["id"]
    run("forget", id=one)
    run("unforget", id=one)
    run("forget", id=one, purge=True)
    run("restore_snapshot", id=taken)
    run("export_json", path=str(tmp_path / "zebra.json"))
    run("export_markdown", path=str(tmp_path / "zebra.md"))
    elsewhere.store(text="Zebra crossing ahead", workspace=str(tmp_path / "zebra"))
    elsewhere.export_json(path=str(tmp_path / "zebra.json"), overwrite=True)
    run("import_json", path=str(tmp_path / "zebra.json"))
    run("rename_project", project="shop", name="Zebra shop")
    run("alias_project", project="Zebra shop", alias="zebra store")
    run("relink_project", project="Zebra shop", folder=str(tmp_path / "zebra moved"))
    run("merge_projects", project="zebra", into="Zebra shop")
    run("purge_project", project="Zebra shop", confirm=True)
    run("store", text="The zebra_queue feeds zebra_worker")
    run("merge_entities", name="zebra_queue", into="zebra_worker")
    run("split_entity", name="zebra_queue")
    run("review_rate", id="zebra_queue")
    for name in ("set_lock", "unlock", "lock", "remove_lock"):
        run(name, **({} if name == "lock" else {"passphrase": "zebra passphrase"}))

    assert OPERATIONS.keys() - READING - CAPTURING - REMOTE - ran == set(), "run it here, or list it as reading"
    assert "zebra" not in str(entries(app)).lower()


@pytest.mark.parametrize(
    "change", ["DELETE FROM audit", "UPDATE audit SET actor = 'x'", "REPLACE INTO audit SELECT * FROM audit"]
)
@pytest.mark.sqlite
def test_entries_cannot_be_changed_or_removed_also_after_a_restore(app, owner, change):
    owner.store(text="Deploys happen on Tuesdays")
    owner.restore_snapshot(id=snapshot(owner))
    with pytest.raises(IntegrityError, match="append-only"), app.db.write() as connection:
        connection.exec_driver_sql(change)


def test_the_audit_is_exported_as_json_lines_in_order(owner, workspace, tmp_path):
    fact = owner.store(text="Deploys happen on Tuesdays")["id"]
    owner.store(text="Invoices go out monthly", workspace=str(tmp_path / "other"))
    owner.forget(id=fact, purge=True)
    file = tmp_path / "audit.jsonl"
    assert owner.export_audit(path=str(file), project=workspace)["records"] == 2
    lines = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    assert [(line["actor"], line["action"], line["ref"]) for line in lines] == [
        ("owner", "store", fact),
        ("owner", "purge", fact),
    ]
    assert owner.list_audit(limit=1)["entries"] == lines[-1:]
