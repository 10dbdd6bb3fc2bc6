import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from sqlalchemy import JSON, select

from remora import clock
from remora.archive.capture import capture
from remora.archive.transcript import Attached, Said, Transcript
from remora.errors import Conflict, Invalid
from remora.search.tables import passages, vectors
from remora.store.schema import metadata
from remora.store.snapshots import snapshots_in
from tests.safekeeping.conftest import id_of, snapshot, tidy, transcript

KEY = "sk-proj-" + "Zq8Lm2Xv" * 6


def contents(caller):
    """Every table that is not this machine's own, less the numbers that a home gives its passages."""
    tables = {}
    with caller.call.app.db.read() as connection:
        for table in (table for table in metadata.tables.values() if not table.info.get("local")):
            query = select(table)
            if table is passages:
                query = select(*(c for c in table.c if c.name not in ("id", "revision"))).where(table.c.part >= 0)
            if table is vectors:
                named = (passages.c.ref, passages.c.part, table.c.project_id, table.c.model, table.c.data)
                query = select(*named).join_from(table, passages, passages.c.id == table.c.passage_id)
            rows = connection.execute(query)
            tables[table.name] = sorted(
                json.dumps(tuple(row), sort_keys=True, default=repr, ensure_ascii=False)
                for row in rows
                if row._mapping.get("action") not in ("export", "import", "snapshot")
            )
    return tables


@pytest.fixture
def send(tmp_path):
    def send(source, target, **options):
        path = str(tmp_path / "记忆 export.json")
        source.export_json(path=path, overwrite=True, **options)
        return target.import_json(path=path)

    return send


@pytest.fixture
def filled(app, owner, workspace):
    """A home that has been used."""
    owner.says("记住：发布前先备份数据库 🐟", 'a "long" line\r\n\u2028\\ ' * 300)
    owner.says("The kiln fires at night", session="titled", title="The kiln")
    picture = Attached("k", "image", "/files/plan.png", "ab" * 32, 1000, "plan.png")
    capture(app, Transcript("s", workspace, "dsh", messages=[Said("k", "user", "See it", 1000)], attachments=[picture]))
    owner.add_topic(name="Releases", aliases=["发布"])
    old = owner.store(text="Tests run with Jest", tags=["ci"], topics=["Releases"], importance=1)["id"]
    tidy(owner, old, owner.store(text="Tests run with Vitest")["id"])
    owner.store(text="I prefer short answers", scope="user")
    owner.add_rule(text="Run the linter before a commit")
    rule = id_of(owner, "linter", "rule")
    owner.rule_feedback(id=rule, verdict="helpful")
    owner.add_task(text="Renew the office lease", note="The landlord called")
    owner.recall(session="later", query="发布前要备份数据库吗")
    owner.alias_project(project=workspace, alias="store")
    owner.switch(level="session", session="private", capture=False)
    owner.forget(id=id_of(owner, "kiln", "message"))
    owner.forget(id=owner.store(text="The vault hint is zebrafish")["id"], purge=True)
    with app.db.write() as connection:
        for row in connection.execute(select(passages).where(passages.c.part.in_([0, 2]))).all():
            vector = {"project_id": row.project_id, "model": "m", "data": bytes([row.id, 255, 0]), "revision": 1}
            connection.execute(vectors.insert().values(passage_id=row.id, **vector))
    return owner


def made_up(column, project):
    if column.name == "project_id":
        return project
    if isinstance(column.type, JSON):
        return {"b": [1], "a": "值"}
    return {str: column.name, int: 7, float: 0.25, bool: False}[column.type.python_type]


def test_export_and_import_into_an_empty_home_give_equal_data_in_every_table(filled, elsewhere, send):
    project = filled.list_projects()["projects"][0]["id"]
    with filled.call.app.db.write() as connection:
        for table in (metadata.tables[name] for name, rows in contents(filled).items() if not rows):
            connection.execute(table.insert(), {column.name: made_up(column, project) for column in table.c})
    assert all(contents(filled).values())
    send(filled, elsewhere)
    assert contents(elsewhere) == contents(filled)
    assert elsewhere.finds("tests") == ["Tests run with Vitest"]


def test_importing_again_or_into_the_same_home_adds_nothing(filled, elsewhere, send):
    send(filled, elsewhere)
    before = contents(filled)
    for target in (elsewhere, filled):
        assert send(filled, target) == {"added": {}, "updated": 0, "kept_out": 0, "purged": 0, "redacted": 0}
        assert contents(target) == before


def test_a_projects_export_holds_nothing_of_others(filled, elsewhere, send, workspace, tmp_path):
    filled.says("The client is called Quillfeather", workspace=str(tmp_path / "Quillfeather"))
    send(filled, elsewhere, project=workspace)
    assert "Quillfeather" not in str(contents(elsewhere))
    assert "short answers" not in str(contents(elsewhere))
    assert elsewhere.finds("备份")


def test_the_same_folder_under_another_id_becomes_one_project(owner, elsewhere, send):
    for caller, own in ((owner, "Deploys happen on Tuesdays"), (elsewhere, "Invoices go out monthly")):
        caller.says("Remember that the kiln fires at night", own)
    assert send(owner, elsewhere)["added"] == {"messages": 1}
    assert [each.reason for each in snapshots_in(elsewhere.call.app.home.snapshots)] == ["before-import"]
    send(elsewhere, owner)
    for caller in (owner, elsewhere):
        assert len(caller.list_projects()["projects"]) == caller.list_facts()["total"] == 1
        assert len(transcript(caller, "earlier")) == 3
    assert send(owner, elsewhere)["added"] == {}


def test_changes_on_both_sides_are_merged(owner, elsewhere, send):
    old = owner.store(text="Tests run with Jest")["id"]
    owner.add_task(text="Renew the office lease")
    task = id_of(owner, "lease", "task")
    send(owner, elsewhere)
    owner.store(text="Tests run with Vitest", supersedes=old)
    owner.update_task(id=task, note="The landlord called")
    elsewhere.edit_fact(id=old, pinned=True)
    elsewhere.update_task(id=task, text="Renew the warehouse lease")
    send(owner, elsewhere)
    send(elsewhere, owner)
    for caller in (owner, elsewhere):
        assert caller.finds("tests") == ["Tests run with Vitest"]
        assert caller.read(id=old)["detail"]["fact"]["pinned"]
        assert caller.finds("warehouse") and not caller.finds("office")
        assert "landlord" in str(caller.read(id=task))
    assert contents(owner) == contents(elsewhere)


def test_an_automatic_change_that_was_undone_on_one_side_is_undone_on_both(owner, elsewhere, send):
    old, new = (owner.store(text=f"The API uses {store}")["id"] for store in ("Postgres", "Redis for caching"))
    change = tidy(owner, old, new)
    send(owner, elsewhere)
    owner.undo_fact_change(id=change)
    send(elsewhere, owner)
    send(owner, elsewhere)
    assert len(owner.finds("API")) == 2
    assert contents(owner) == contents(elsewhere)


@pytest.mark.sqlite
def test_an_export_brings_back_the_changes_that_a_restore_took_away(owner, tmp_path):
    owner.add_task(text="Renew the office lease")
    taken = snapshot(owner)
    owner.update_task(id=id_of(owner, "lease", "task"), text="Renew the warehouse lease")
    owner.export_json(path=(path := str(tmp_path / "all.json")))
    owner.restore_snapshot(id=taken)
    assert [owner.import_json(path=path)["updated"] for _ in range(2)] == [1, 0]
    assert owner.finds("lease") == ["Renew the warehouse lease"]


def test_markers_from_both_sides_are_obeyed(owner, elsewhere, send, on_disk):
    words = ("zebrafish", "marmalade", "kiln", "invoices")
    ids = {word: owner.store(text=f"The topic of the week is {word}")["id"] for word in words}
    send(owner, elsewhere)
    elsewhere.says("Sure: the topic of the week is zebrafish", role="assistant")
    owner.forget(id=ids["zebrafish"], purge=True)
    owner.forget(id=ids["kiln"])
    elsewhere.forget(id=ids["marmalade"], purge=True)
    elsewhere.forget(id=ids["invoices"])
    merged = send(owner, elsewhere)
    assert (merged["kept_out"], merged["purged"]) == (1, 2)
    send(elsewhere, owner)
    for caller in (owner, elsewhere):
        assert caller.finds("topic of the week") == []
        assert on_disk("zebrafish", "marmalade", root=caller.call.app.home.root) == []

    owner.unforget(id=ids["kiln"])
    send(elsewhere, owner)
    send(owner, elsewhere)
    assert owner.finds("week") == elsewhere.finds("week") == ["The topic of the week is kiln"]


def test_an_old_export_does_not_undo_a_purge(filled, workspace, tmp_path, on_disk, fake_clock):
    path = str(tmp_path / "old.json")
    filled.export_json(path=path)
    fake_clock.advance(hours=1)
    filled.purge_project(project=workspace, confirm=True)
    filled.import_json(path=path)
    assert on_disk("Vitest", "备份", "landlord", "Releases", "kiln", "plan.png") == []


def test_their_purge_of_a_project_spares_what_only_we_had(owner, elsewhere, send, workspace, fake_clock):
    owner.says("The vault hint is zebrafish")
    send(owner, elsewhere)
    elsewhere.says("Invoices go out monthly", session="ours")
    fake_clock.advance(hours=1)
    owner.purge_project(project=workspace, confirm=True)
    send(owner, elsewhere)
    assert (elsewhere.finds("zebrafish"), elsewhere.finds("invoices")) == ([], ["Invoices go out monthly"])


def test_what_was_said_while_capture_was_off_here_stays_out(owner, elsewhere, send, fake_clock):
    elsewhere.switch(level="session", session="private", capture=False)
    fake_clock.advance(seconds=1)
    owner.says("Remember that the vault hint is zebrafish", session="private", title="The vault hint is zebrafish")
    owner.says("Invoices go out monthly")
    assert send(owner, elsewhere)["kept_out"] == 2
    assert "zebrafish" not in str(contents(elsewhere)) and elsewhere.finds("invoices")


def test_the_other_machines_settings_do_not_switch_capture_off_here(owner, elsewhere, send, fake_clock):
    elsewhere.says("Deploys happen on Tuesdays")
    owner.switch(level="global", capture=False)
    fake_clock.now = clock.now() + clock.HOUR
    send(owner, elsewhere)
    fake_clock.advance(seconds=1)
    assert elsewhere.says("Invoices go out monthly")["added"] == 1


def test_imported_text_is_screened_for_secrets(home, owner, elsewhere, send, on_disk):
    home.config.write_text("screen_secrets = false", encoding="utf-8")
    owner.says(f"{'filler words ' * 200} the key is {KEY}", title=f"key {KEY}")
    owner.store(text=f"The billing key is {KEY}")
    owner.add_task(text="Rotate the billing key", note=f"it is {KEY}")
    assert on_disk(KEY)
    assert send(owner, elsewhere)["redacted"]
    assert on_disk(KEY[10:30], root=elsewhere.call.app.home.root) == []
    assert "The billing key is [redacted]" in elsewhere.finds("billing")


SPOILED = {
    "cut off": (lambda data: data[: len(data) // 2], "not whole JSON"),
    "empty": (lambda data: b"", "not whole JSON"),
    "UTF-16": (lambda data: data.decode().encode("utf-16"), "not whole JSON in UTF-8"),
    "other JSON": (lambda data: b'[{"a": 1}]', "not a file that"),
    "newer": (lambda data: data.replace(b'export": "0', b'export": "9'), "newer Remora"),
    "reworded": (lambda data: data.replace(b"Vitest", b"Mocha"), "edited or damaged"),
    "wrong type": (lambda data: data.replace(b'"pinned":false', b'"pinned":"no"'), "in facts, pinned"),
    "huge number": (lambda data: data.replace(b'"priority":', b'"priority":99999999999999999999'), "Cannot import"),
    "lost column": (lambda data: data.replace(b'"pinned":false,', b""), "in facts, pinned"),
    "unknown table": (lambda data: data.replace(b'"name": "facts"', b'"name": "jobs"'), "'jobs'"),
    "nested": (lambda data: data.replace(b'"tags":[]', b'"tags":' + b"[" * 5000 + b"]" * 5000), "Cannot import"),
}


@pytest.mark.parametrize(("spoil", "cause"), SPOILED.values(), ids=SPOILED)
def test_a_damaged_or_edited_file_gets_a_clear_error_and_changes_nothing(filled, elsewhere, tmp_path, spoil, cause):
    file = tmp_path / "all.json"
    filled.export_json(path=str(file))
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(Invalid, match=cause):
        elsewhere.import_json(path=str(file))
    assert not any(contents(elsewhere).values())


def test_a_file_saved_again_by_an_editor_reads_the_same(filled, elsewhere, tmp_path):
    file = tmp_path / "all.json"
    filled.export_json(path=str(file))
    text = json.dumps(json.loads(file.read_bytes()), indent=2, sort_keys=True).replace(": 1.0,", ": 1,")
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    elsewhere.import_json(path=str(file))
    assert contents(elsewhere) == contents(filled)


@pytest.mark.parametrize("operation", ["export_json", "export_markdown", "export_audit"])
def test_no_file_is_overwritten_unasked(home, owner, tmp_path, operation):
    export, file = getattr(owner, operation), tmp_path / "mine"
    file.write_text("precious")
    with pytest.raises(Conflict, match="--overwrite"):
        export(path=str(file))
    for path in (home.database, tmp_path, tmp_path / "absent" / "file", "relative"):
        with pytest.raises(Invalid):
            export(path=str(path), overwrite=True)
    assert file.read_text() == "precious"
    export(path=str(file), overwrite=True)
    assert file.read_text() != "precious"


def test_markdown_shows_text_as_text_and_leaves_out_what_is_forgotten(filled, tmp_path):
    tricky = "# <script>x</script> ![a](http://h/i.png) **b** `c` \\* &amp; [d]: e"
    message = f"````\n{tricky}\n~~~\n```\n<img src=x>"
    filled.says(message, session="markup", title=tricky)
    filled.store(text=tricky)
    filled.add_task(text=tricky)
    filled.export_markdown(path=(path := str(tmp_path / "all.md")))
    text = Path(path).read_text(encoding="utf-8")
    tokens = MarkdownIt().parse(text)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert sum(children[0].content.endswith(tricky) for children in inline) == 3
    assert f"{message}\n" in [token.content for token in tokens if token.type == "fence"]
    assert all(
        words in text for words in ("发布前先备份数据库", "Run the linter", "Renew the office lease", "Releases")
    )
    assert "kiln" not in text
