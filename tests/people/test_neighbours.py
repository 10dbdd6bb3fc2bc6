"""What one person does on a server is theirs to answer for, and costs the others nothing."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from remora import clock
from remora.errors import RemoraError
from remora.llm.provider import obstacle
from remora.operation import OPERATIONS
from remora.recall import record
from remora.remote import receipts
from remora.settings import save_settings
from remora.store.database import Database
from remora.store.tables import audit
from tests.people.team import SHOP, acting


class Crash(BaseException):
    pass


@pytest.mark.parametrize("commits", [1, 2], ids=["before the effect", "just after it"])
def test_a_write_that_is_sent_again_after_a_crash_counts_once(app, ann, monkeypatch, commits):
    task, write, left = ann.add_task(text="Wash the zebra")["tasks"][0]["id"], Database.write, [commits]
    declared = OPERATIONS["update_task"]

    def crashing(db):
        if not left[0]:
            raise Crash
        left[0] -= 1
        return write(db)

    def handler(call, request):
        with app.db.write() as connection:
            connection.execute(select(audit).limit(1))
        declared.handler(call, request)
        raise Crash

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(Database, "write", crashing)
        patch.setitem(OPERATIONS, "update_task", type(declared)(**vars(declared) | {"handler": handler}))
        ann.update_task(id=task, note="Bought soap", relayed={"once": "w-1"})
    try:
        ann.update_task(id=task, note="Bought soap", relayed={"once": "w-1"})
    except RemoraError as error:
        assert error.code == "already_done"
    assert ann.reply("read", id=task).render().count("Bought soap") == 1


def test_a_vote_that_two_nodes_have_both_begun_counts_once(ann):
    rule = ann.add_rule(text="Always feed the zebra first")["rules"][0]["id"]

    def vote():
        return ann.reply("rule_feedback", id=rule, verdict="helpful")

    def overtaken():
        with ThreadPoolExecutor() as other_node:
            other_node.submit(receipts.Receipt(ann.call, "w-1").once, vote).result()
        return vote()

    with pytest.raises(RemoraError, match="already"):
        receipts.Receipt(ann.call, "w-1").once(overtaken)
    assert ann.list_rules()["rules"][0]["helpful"] == 1


def test_the_audit_names_who_stored_a_document_or_edited_a_page(app, ann, bob):
    ann.store(title="Runbook", text="Restart the zebra gently.")
    bob.keep_file(file={"title": "Notes", "titled": True, "text": "On zebras", "time": 1})
    ann.add_page(name="Animals")
    bob.edit_page(page="Animals", add="Mind the zebra.")
    acting(app, "ann", True, project=SHOP).store(text="The zebra eats at noon", page="Animals")
    ann.clear_page(page="Animals")
    entries = [each for each in ann.list_audit()["entries"] if each["action"] in ("store document", "write page")]
    assert [each["actor"] for each in reversed(entries)] == ["@ann", "@bob", "@bob", "agent@ann", "@ann"]


def test_peoples_purges_share_one_compaction_an_hour_and_leave_the_log(app, ann, work, fake_clock, monkeypatch):
    fake_clock.now += clock.HOUR - fake_clock.now % clock.HOUR
    compacted, entry = [], "2027-01-02 10:00:00,123 ERROR remora.jobs.worker: Job extract failed\n"
    place = '  File "/app/remora/jobs/worker.py", line 9, in _attempt\n'
    scrub = app.db.scrub
    monkeypatch.setattr(app.db, "scrub", lambda seconds: compacted.append(1) or scrub(seconds))
    app.home.log.parent.mkdir(exist_ok=True)
    app.home.log.write_text(f"{entry}{place}ValueError: The quokka\nis kept in Lyon\n")
    for text in ("The quokka is kept in Lyon", "The tapir is kept in Paris"):
        reply = ann.reply("forget", id=ann.store(text=text, private=True)["id"], purge=True)
        assert "within an hour" in reply.render()
        work(1200)
    assert (compacted, app.home.log.read_text()) == ([], entry + place)
    work(1201)
    assert compacted == [1]


def test_a_busy_person_pushes_out_only_their_own_recall_records(app, ann, bob):
    log = app.part(record.RecallLog)
    log.note(f"{SHOP}@bob", "his", time.monotonic(), "nothing")
    for number in range(record.KEPT + 300):
        log.note(f"{SHOP}@ann", "hers", time.monotonic(), "nothing")
        if number % 100 == 0:
            log.close()
    assert len(bob.list_recalls()["recalls"]) == 1
    assert ann.list_recalls(offset=record.KEPT + 200)["recalls"] == []


def test_pending_counts_only_what_the_person_waits_for(ann, bob, model, work):
    work(0)
    ann.says("The ledger is signed before each release, by the whole team.")
    assert ann.status()["pending"] > 0 == bob.status()["pending"]
    work(0)
    assert ann.status()["pending"] == 0


def test_a_server_with_people_gives_no_prompt_to_a_host(app, home, agent, ann):
    save_settings(home, llm="host")
    assert agent.dsh_model_wait() == {"lend_model": False, "work": False}
    assert "URL" in obstacle(app)


def test_a_project_named_like_an_id_does_not_stand_in_for_it(app, ann, bob):
    ann.open_project(id="p-aaaaaaaaaaaaaa", name=SHOP)
    ann.grant(project="p-aaaaaaaaaaaaaa", person="bob", level="write")
    ann.grant(person="bob", level="none")
    with pytest.raises(RemoraError, match="no project"):
        bob.store(text="The quokka is kept in Lyon")
