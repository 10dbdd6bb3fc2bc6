import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora.archive.capture import capture
from remora.archive.transcript import Attached, Said, Transcript
from remora.assembly import open_app
from remora.errors import Invalid
from remora.facts.fact import facts_by_id
from remora.facts.storing import fingerprint_of
from remora.graph.writing import Entity, Relation, note_extracted
from remora.jobs.worker import Worker
from remora.projects.exclusions import PURGED
from remora.safekeeping import forget_operations, scrubbing
from remora.safekeeping.jobs import retention
from remora.safekeeping.statements import Statement, without
from remora.sources.tables import archives
from remora.store.snapshots import snapshots_in
from tests.safekeeping.conftest import go_back, id_of, reindex, snapshot, transcript

ENGLISH = ("Remember that the vault hint is zebrafish marmalade", "Got it. I will keep zebrafish marmalade in mind.")
CHINESE = ("记住：保险柜的暗号是青鸾踏雪", "好的，青鸾踏雪这个暗号我记下了。")
OTHER = ("How should invoices be rounded?", "Round invoices half to even.")


@pytest.mark.parametrize("kind", ["fact", "message", "session", "project"])
@pytest.mark.parametrize(("said", "words"), [(ENGLISH, ["zebrafish", "marmalade"]), (CHINESE, ["青鸾", "踏雪"])])
def test_purged_text_is_in_no_file_even_after_its_archive_is_read_again(
    app, home, owner, archive, on_disk, workspace, tmp_path, kind, said, words
):
    kept_in = str(tmp_path / "another") if kind == "project" else workspace
    owner.says(*OTHER, session="unrelated", workspace=kept_in)
    owner.import_dsh(path=archive(*said))
    owner.ingest(session="talk", messages=[], title=said[0][:40])
    taken = snapshot(owner)
    before = [each.id for each in snapshots_in(home.snapshots)]
    places = {"PostgreSQL"} if app.db.shared else {"snapshots", "remora.db-wal"}
    assert {file.split("/")[0] for file in on_disk(*words)} >= places

    if kind == "project":
        owner.purge_project(project=workspace, confirm=True)
    else:
        hits = owner.search(query=words[0], mode="associative")["hits"]
        fact = next(hit["id"] for hit in hits if hit["kind"] == "fact")
        message = owner.read(id="talk")["detail"]["messages"][0]["id"]
        owner.forget(id={"fact": fact, "message": message, "session": "talk"}[kind], purge=True)
    assert on_disk(*words) == []
    assert [each.id for each in snapshots_in(home.snapshots) if each.intact()] == before

    with app.db.write() as connection:
        connection.execute(archives.delete())
    owner.import_dsh(path=archive(*said))
    owner.ingest(session="talk", messages=[], title=said[0][:40])
    reindex(owner)
    assert owner.finds(words[0]) == []
    go_back(owner, taken)
    owner.import_dsh(path=archive(*said))
    Worker(app).drain()
    assert on_disk(*words) == []
    assert len(owner.finds("invoices", workspace=kept_in)) == 2


@pytest.mark.sqlite
def test_the_rest_of_a_message_stays_here_and_in_snapshots(owner, on_disk):
    owner.says("The printer needs toner. The vault hint is zebrafish marmalade. Invoices go out monthly.")
    older_than_the_fact = snapshot(owner)
    owner.forget(id=owner.store(text="The vault hint is zebrafish marmalade")["id"], purge=True)
    rest = ["The printer needs toner. [purged]. Invoices go out monthly."]
    assert (transcript(owner, "earlier"), on_disk("zebrafish")) == (rest, [])
    owner.restore_snapshot(id=older_than_the_fact)
    assert transcript(owner, "earlier") == rest


def test_wording_that_lies_across_two_passages_is_found(owner, on_disk):
    secret = "the vault hint is zebrafish marmalade on rye"
    owner.says(*(f"{'lorem ipsum ' * count}{secret} and more {'dolor sit ' * 80}" for count in range(20, 120, 1)))
    owner.forget(id=owner.store(text=secret)["id"], purge=True)
    assert on_disk("zebrafish", "marmalade") == []


def test_echoes_in_other_conversations_lose_only_what_they_repeat(owner, on_disk):
    fact = owner.store(text="The staging host is called Quillfeather")["id"]
    answers = [
        "Quillfeather.",
        "I pushed the build to Quillfeather and restarted nginx.",
        "Staging looks healthy today.",
    ]
    owner.recall(session="later", query="what is the staging host called?")
    owner.says(*answers, role="assistant", session="later")
    owner.forget(id=fact, purge=True)
    assert transcript(owner, "later") == ["I pushed the build to [purged] and restarted nginx.", answers[2]]
    assert on_disk("Quillfeather") == []


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize(
    ("fact", "answer"),
    [
        ("My manager dislikes Kubernetes", "I suggest Kubernetes with three replicas."),
        ("The staging database listens on port 5433", "The query returned 5433 rows."),
        ("Invoices are sent by the billing worker", "Invoices are not sent by the billing worker."),
    ],
)
def test_an_answer_that_only_shares_words_by_chance_is_untouched(owner, fact, answer, purge):
    id_ = owner.store(text=fact)["id"]
    owner.says(answer, role="assistant")
    assert owner.forget(id=id_, purge=purge)["removed"] == 1
    assert transcript(owner, "earlier") == [answer]


def test_a_long_number_goes_from_every_later_answer(owner, on_disk):
    id_ = owner.store(text="房东的电话是 13900417726")["id"]
    owner.says("短信已经发到 13900417726，等对方回复。", role="assistant")
    owner.forget(id=id_, purge=True)
    assert on_disk("13900417726") == []


def test_what_the_user_said_apart_stays_and_is_named(owner):
    fact = owner.store(text="The staging host is called Quillfeather")["id"]
    owner.says("Order a new fan for Quillfeather")
    assert owner.forget(id=fact, purge=True)["sharing"] == [id_of(owner, "fan", "message")]


def test_a_purged_session_takes_the_echoes_of_what_recall_showed_of_it(owner, on_disk):
    owner.says("The staging host is called Quillfeather")
    assert "Quillfeather" in owner.recall(session="later", query="what is the staging host called?")["text"]
    owner.says("Your build is now running on Quillfeather behind nginx.", role="assistant", session="later")
    owner.forget(id="earlier", purge=True)
    assert on_disk("Quillfeather") == []
    assert owner.finds("nginx")


def test_subjects_tags_notes_and_descriptions_that_repeat_it_are_cleared(owner, on_disk):
    secret = "the vault hint is zebrafish marmalade"
    old = owner.store(text=secret, subject="zebrafish hint", tags=["marmalade", "office"])["id"]
    new = owner.store(text="We use a key card now", supersedes=old)["id"]
    task = owner.add_task(text="Renew the office lease", note=f"Landlord asked; {secret}")
    owner.add_topic(name="Office", description=f"Doors and keys: {secret}")
    longer = owner.store(text=f"Cleaners come weekly and {secret}")["id"]
    owner.forget(id=old, purge=True)
    assert on_disk("zebrafish", "marmalade") == []
    assert owner.read(id=new)["detail"]["fact"]["tags"] == ["office"]
    assert owner.read(id=longer)["detail"]["fact"]["text"] == "Cleaners come weekly and [purged]"
    assert "Renew the office lease" in str(task) and owner.finds("landlord")


@pytest.mark.parametrize("operation", ["add_rule", "add_task"])
def test_rules_and_tasks_can_be_purged(owner, on_disk, operation):
    getattr(owner, operation)(text="Always ask Quillfeather before a release")
    snapshot(owner)
    owner.forget(id=id_of(owner, "Quillfeather", operation.removeprefix("add_")), purge=True)
    assert on_disk("Quillfeather") == []


def test_entities_and_relations_go_with_their_fact(app, owner, on_disk):
    id_ = owner.store(text="The landlord is Quillfeather")["id"]
    with app.db.write() as connection:
        fact = facts_by_id(connection, owner.list_projects()["projects"][0]["id"], [id_])[id_]
        entity = Entity("Quillfeather", "person", "Keeps a zebrafish")
        note_extracted(connection, fact, [entity], [Relation("Quillfeather", "marmalade supplier of", "Shop")])
    snapshot(owner)
    assert on_disk("zebrafish")
    owner.forget(id=id_, purge=True)
    assert on_disk("Quillfeather", "zebrafish", "marmalade") == []


def test_a_user_wide_fact_is_purged_from_every_project(owner, on_disk, tmp_path):
    fact = owner.store(text="My doctor is called Quillfeather", scope="user")["id"]
    owner.says("My doctor is called Quillfeather", workspace=str(tmp_path / "one"))
    owner.recall(session="earlier", query="what is my doctor called?", workspace=str(tmp_path / "two"))
    owner.says("You see Quillfeather on Monday.", role="assistant", workspace=str(tmp_path / "two"))
    snapshot(owner)
    owner.forget(id=fact, purge=True)
    assert on_disk("Quillfeather") == []


def test_a_purge_leaves_other_projects_alone(owner, tmp_path):
    other = str(tmp_path / "other")
    owner.says("The vault hint is zebrafish", workspace=other)
    owner.says("The vault hint is zebrafish")
    taken = snapshot(owner)
    owner.forget(id=id_of(owner, "zebrafish", "message"), purge=True)
    go_back(owner, taken)
    assert (owner.finds("zebrafish"), owner.finds("zebrafish", workspace=other)) == (
        [],
        ["The vault hint is zebrafish"],
    )


def test_a_forks_copy_and_an_agents_rewording_go_with_a_message(app, owner, agent, workspace, on_disk):
    said = [Said("k", "user", "pin 4471", 1000), Said("l", "user", "my landlord is Quillfeather", 2000)]
    capture(app, Transcript("current", workspace, "codex", messages=said))
    capture(app, Transcript("fork", workspace, "codex", parent="current", messages=said))
    agent.store(text="Quillfeather is the landlord")
    for message in owner.read(id="current")["detail"]["messages"]:
        owner.forget(id=message["id"], purge=True)
    assert on_disk("Quillfeather", "pin 4471") == []


def test_an_attachment_goes_with_its_message(app, owner, workspace, on_disk):
    attached = Attached("k", "image", "/files/zebrafish.png", "ab" * 32, 1000, "zebrafish.png")
    said = [Said("k", "user", "See this picture", 1000)]
    capture(app, Transcript("s", workspace, "dsh", messages=said, attachments=[attached]))
    assert on_disk("zebrafish")
    owner.forget(id=id_of(owner, "picture", "message"), purge=True)
    assert on_disk("zebrafish") == []


def test_a_forgotten_thing_can_be_purged_but_only_by_its_whole_id(owner, archive, on_disk):
    owner.import_dsh(path=archive(f"{ENGLISH[0]}. Invoices go out monthly by courier."))
    fact = id_of(owner, "zebrafish", "fact")
    owner.forget(id=fact)
    snapshot(owner)
    with pytest.raises(Invalid, match="whole id"):
        owner.forget(id=fact[:8], purge=True)
    owner.forget(id=fact, purge=True)
    assert (on_disk("zebrafish"), owner.forgotten()["forgotten"]) == ([], [])
    assert owner.finds("courier")


@pytest.mark.sqlite
def test_a_purge_reaches_a_snapshot_from_before_its_project_was_merged(owner, on_disk, tmp_path, workspace):
    old = str(tmp_path / "old")
    owner.says("The vault hint is zebrafish", workspace=old)
    owner.says(*OTHER, session="other")
    snapshot(owner)
    owner.merge_projects(project=old, into=workspace)
    owner.purge_project(project=workspace, confirm=True)
    assert on_disk("zebrafish", "invoices") == []


@pytest.mark.sqlite
def test_a_project_goes_on_after_its_purge(owner, workspace, fake_clock, on_disk):
    owner.says("The vault hint is zebrafish")
    owner.add_topic(name="Marmalade")
    fake_clock.advance(seconds=1)
    owner.purge_project(project=workspace, confirm=True)
    fake_clock.advance(seconds=1)
    owner.says("Invoices go out monthly")
    taken = snapshot(owner)
    owner.forget(id=owner.store(text="Deploys happen on Tuesdays")["id"], purge=True)
    go_back(owner, taken)
    assert (transcript(owner, "earlier"), on_disk("zebrafish", "marmalade")) == (["Invoices go out monthly"], [])


@pytest.mark.sqlite
def test_a_reader_that_holds_the_log_delays_the_purge_and_is_reported(app, home, owner, on_disk, monkeypatch):
    monkeypatch.setattr(scrubbing, "PATIENCE_SECONDS", 0.1)
    fact = owner.store(text="The vault hint is zebrafish")["id"]
    with app.db.read() as reader:
        reader.exec_driver_sql("SELECT count(*) FROM facts").all()
        reply = owner.reply("forget", id=fact, purge=True)
        assert reply.on_disk and "not yet off the disk" in reply.render()
        owner.store(text="Writing goes on meanwhile")
    Worker(app).drain()
    assert on_disk("zebrafish") == []


@pytest.mark.sqlite
def test_a_purge_cut_short_by_a_crash_is_finished_at_the_next_start(app, home, owner, archive, on_disk, monkeypatch):
    owner.import_dsh(path=archive(*ENGLISH))
    snapshot(owner)
    monkeypatch.setattr(forget_operations, "scrub", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        owner.forget(id=id_of(owner, "zebrafish", "fact"), purge=True)
    app.close()
    assert on_disk("zebrafish")
    with closing(open_app(home)) as again:
        Worker(again).drain()
        assert on_disk("zebrafish") == []


@pytest.mark.sqlite
def test_logs_drafts_and_unreadable_copies_do_not_keep_the_text(home, owner, on_disk):
    fact = owner.store(text="The vault hint is zebrafish")["id"]
    taken = snapshot(owner)
    (damaged,) = snapshots_in(home.snapshots)
    (home.snapshots / ".remora-crashed.tmp").write_bytes(damaged.file.read_bytes())
    damaged.file.write_bytes(damaged.file.read_bytes() + b"\0")
    home.log.write_text("ValueError: The vault hint is zebrafish", encoding="utf-8")
    assert owner.forget(id=fact, purge=True)["discarded"] == [taken]
    assert on_disk("zebrafish") == []


@pytest.mark.sqlite
def test_a_snapshot_without_the_text_is_left_untouched(home, owner):
    owner.says(*OTHER)
    snapshot(owner)
    before = snapshots_in(home.snapshots)
    owner.forget(id=owner.store(text="The vault hint is zebrafish")["id"], purge=True)
    assert snapshots_in(home.snapshots) == before


@pytest.mark.sqlite
def test_freed_space_is_given_back(home, owner):
    owner.says(*(f"line {number} " * 2000 for number in range(40)))
    owner.forget(id="earlier", purge=True)
    with closing(sqlite3.connect(home.database)) as database:
        assert database.execute("PRAGMA freelist_count").fetchone()[0] < 5


def test_retention_purges_old_conversations_and_keeps_their_facts(app, home, owner, archive, on_disk):
    path = archive("Remember that deploys happen on Tuesdays", "Fine.", "The zebrafish tank leaks")
    owner.import_dsh(path=path)
    owner.says("Invoices go out monthly")
    taken = snapshot(owner)
    home.config.write_text("retention_days = 30", encoding="utf-8")
    retention(app, "")
    Worker(app).drain()
    assert on_disk("zebrafish") == []
    go_back(owner, taken)
    assert owner.import_dsh(path=path)["added"] == 0
    assert owner.finds("deploys") and owner.finds("invoices")


@given(st.text(min_size=10), st.text(), st.text())
def test_no_wording_survives_being_cut_out(secret, before, after):
    statement = Statement(secret, 0)
    text = f"{before} {secret} {after}"
    spans = statement.verbatim(text)
    assert bool(spans) == (statement.wording is not None)
    assert all(not statement.verbatim(piece) for piece in without(text, spans).split(PURGED))


def test_a_fact_whose_value_only_begins_the_same_is_untouched(owner):
    owner.store(text="We pin Python 3.1.2")
    owner.forget(id=owner.store(text="We pin Python 3.1")["id"], purge=True)
    assert owner.finds("Python") == ["We pin Python 3.1.2"]


def test_a_fact_that_a_purge_cuts_into_keeps_no_digest_of_its_old_words(owner, on_disk):
    longer = "The vault code is zq81narwhal, and Ann changes it in spring"
    owner.store(text=longer)
    assert on_disk(fingerprint_of(longer))
    owner.forget(id=owner.store(text="The vault code is zq81narwhal")["id"], purge=True)
    assert on_disk(fingerprint_of(longer)) == []
    assert [each["text"] for each in owner.list_facts()["facts"]] == [f"{PURGED}, and Ann changes it in spring"]
