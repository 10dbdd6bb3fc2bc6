import hashlib
import threading
from pathlib import Path

import pytest

from remora.errors import Conflict, NotFound
from remora.jobs.worker import Worker
from remora.safekeeping.jobs import daily_snapshot
from remora.safekeeping.snapshotting import snapshot_before_import
from remora.store.snapshots import snapshots_in
from tests.safekeeping.conftest import entries, id_of, snapshot, transcript

pytestmark = pytest.mark.sqlite


def reasons(home):
    return [each.reason for each in snapshots_in(home.snapshots)]


def test_a_daily_snapshot_is_taken_only_when_something_changed(app, home, owner, fake_clock, tmp_path):
    daily_snapshot(app, "")
    assert reasons(home) == []
    owner.store(text="Deploys happen on Tuesdays")
    daily_snapshot(app, "")
    owner.store(text="Invoices go out monthly")
    fake_clock.advance(hours=23)
    daily_snapshot(app, "")
    assert reasons(home) == ["daily"]
    for _ in range(3):
        fake_clock.advance(days=1)
        daily_snapshot(app, "")
        owner.export_json(path=str(tmp_path / "all.json"), overwrite=True)
        snapshot_before_import(app)
    assert reasons(home) == ["daily", "daily"]


def test_five_rotate_in_order_even_when_the_clock_goes_back(home, owner, fake_clock):
    taken = []
    for number in range(7):
        owner.store(text=f"Rack {number} holds the build server")
        taken.append(snapshot(owner))
        fake_clock.advance(hours=-1)
    listed = owner.list_snapshots()["snapshots"]
    assert [each["id"] for each in listed] == taken[:1:-1]
    assert listed[0]["sha256"] == hashlib.sha256(snapshots_in(home.snapshots)[-1].file.read_bytes()).hexdigest()
    # The snapshot before the restore rotates this one away.
    owner.store(text="Rack 7 holds the build server")
    owner.restore_snapshot(id=taken[2])
    assert owner.list_facts()["total"] == 3


def test_a_restore_goes_back_and_can_be_taken_back(app, owner):
    old = owner.store(text="Tests run with Jest")["id"]
    taken = snapshot(owner)
    owner.store(text="Tests run with Vitest", supersedes=old)
    assert owner.finds("tests") == ["Tests run with Vitest"]
    audited = entries(app)
    before = owner.restore_snapshot(id=taken)["before"]
    assert owner.finds("tests") == ["Tests run with Jest"]
    assert entries(app)[: len(audited)] == audited
    owner.store(text="Invoices go out monthly")
    assert owner.finds("vitest") == []
    owner.restore_snapshot(id=before)
    assert (owner.finds("tests"), owner.finds("invoices")) == (["Tests run with Vitest"], [])


def test_a_restore_obeys_what_was_forgotten_and_unforgotten_since(owner):
    hidden, back = (owner.store(text=text)["id"] for text in ("Deploys happen on Tuesdays", "Invoices go out monthly"))
    owner.forget(id=back)
    taken = snapshot(owner)
    owner.forget(id=hidden)
    owner.unforget(id=back)
    owner.restore_snapshot(id=taken)
    assert (owner.finds("deploys"), owner.finds("invoices")) == ([], ["Invoices go out monthly"])
    owner.unforget(id=hidden)
    assert owner.finds("deploys")


def test_archives_are_read_again_after_a_restore_and_markers_made_since_hold(app, owner, archive, fake_clock, tmp_path):
    fake_clock.now = 1_600_000_000_000
    owner.store(text="Deploys happen on Tuesdays", workspace=str(tmp_path / "other"))
    taken = snapshot(owner)
    path = archive("Remember that the host is Quillfeather", "Fine.", "Invoices go out monthly")
    archive("The kiln fires at night", session="forgotten")
    archive("The vault hint is zebrafish", session="off")
    owner.switch(level="session", session="off", capture=False)
    owner.watch_host(host="dsh", path=path)
    fake_clock.now = 1_800_000_000_000
    owner.switch(level="session", session="off", capture=True)
    Worker(app).drain()
    fact = id_of(owner, "Quillfeather", "fact")
    owner.forget(id=fact)
    owner.forget(id="forgotten")

    owner.restore_snapshot(id=taken)
    assert (owner.finds("invoices"), owner.forgotten()["forgotten"]) == ([], [])
    Worker(app).drain()
    assert "Invoices go out monthly" in owner.finds("invoices")
    assert [owner.finds(word) for word in ("Quillfeather", "kiln", "zebrafish")] == [[], [], []]
    owner.unforget(id=fact)
    assert len(transcript(owner, "talk")) == 3


def test_a_restore_undoes_a_merge_and_keeps_what_was_forgotten_after_it(owner, workspace, tmp_path):
    other = str(tmp_path / "other")
    owner.store(text="Deploys happen on Tuesdays")
    owner.store(text="Invoices go out monthly", workspace=other)
    fact = owner.store(text="The kiln fires at night", workspace=other)["id"]
    taken = snapshot(owner)
    owner.merge_projects(project=other, into=workspace)
    owner.forget(id=fact)
    owner.restore_snapshot(id=taken)
    assert (owner.finds("invoices"), owner.finds("kiln", workspace=other)) == ([], [])
    assert owner.finds("invoices", workspace=other)


def test_writes_and_searches_during_a_restore_meet_no_error(owner):
    owner.says(*(f"Rack {number} holds a server" for number in range(200)))
    taken, done, errors = snapshot(owner), threading.Event(), []

    def work():
        while not done.is_set():
            try:
                owner.says(f"Shelf {len(owner.finds('rack'))} is free", session="meanwhile")
            except Exception as error:
                errors.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        for _ in range(3):
            owner.restore_snapshot(id=taken)
    finally:
        done.set()
        thread.join()
    assert errors == []
    assert len(owner.finds("rack", limit=500)) == 200


def test_a_damaged_or_unknown_snapshot_is_refused(home, owner):
    owner.store(text="Deploys happen on Tuesdays")
    taken = snapshot(owner)
    owner.store(text="Invoices go out monthly")
    file = snapshots_in(home.snapshots)[0].file
    file.write_bytes(file.read_bytes().replace(b"Tuesdays", b"Thursday"))
    assert not owner.list_snapshots()["snapshots"][0]["intact"]
    with pytest.raises(Conflict, match="SHA-256"):
        owner.restore_snapshot(id=taken)
    with pytest.raises(NotFound):
        owner.restore_snapshot(id="../remora")
    assert owner.finds("invoices")


@pytest.mark.parametrize("start", [0, 8192], ids=["header", "pages"])
def test_a_database_too_damaged_to_open_is_set_aside_and_markers_still_hold(cli, home, on_disk, start):
    kept, hidden, purged = (
        cli.json("store", text)["id"]
        for text in ("Deploys happen on Tuesdays", "The kiln fires at night", "The vault hint is zebrafish")
    )
    taken = cli.json("snapshot", "take")["snapshots"][0]["id"]
    cli("forget", hidden)
    cli("forget", purged, "--purge")
    cli("switch", "--no-capture")
    cli("stop")
    sound = home.database.read_bytes()
    damaged = sound[:start] + b"\xff" * (len(sound) - start)
    home.database.write_bytes(damaged)

    assert "remora snapshot restore" in cli("search", "deploys", check=False).stderr
    assert taken in cli("snapshot", "list").stdout
    assert "no snapshot" in cli("snapshot", "restore", "1999", check=False).stderr
    aside = cli.json("snapshot", "restore", taken)["set_aside"]
    assert Path(aside, "remora.db").read_bytes() == damaged
    assert [hit["id"] for hit in cli.json("search", "deploys kiln zebrafish")["hits"]] == [kept]
    assert not cli.json("switch")["capture"]
    assert cli.json("forget", hidden, "--purge")["discarded"] == [aside]
    assert on_disk("kiln", "zebrafish") == []
