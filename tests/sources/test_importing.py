import json
import os

import pytest

from remora import clock
from remora.errors import NotFound
from remora.jobs.worker import Worker
from remora.sources.watching import watch


class Archive:
    def __init__(self, dsh_home, workspace, session="talk"):
        self.file = dsh_home / "sessions" / "--shop--" / session / "session.v4.jsonl"
        self.file.parent.mkdir(parents=True)
        self.count = 0
        self.append(
            {"type": "session", "version": 4, "id": session, "cwd": workspace, "createdAt": 1, "isSeeded": False}
        )

    def append(self, record):
        with self.file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

    def say(self, text, time=None):
        self.count += 1
        data = {
            "id": f"m{self.count}",
            "role": "user",
            "content": [{"type": "text", "text": text}],
            "source": {"kind": "user"},
        }
        self.append({"type": "user/message", "seq": self.count, "time": time or clock.now(), "data": data})


@pytest.fixture
def dsh_home(tmp_path):
    return tmp_path / "dsh"


@pytest.mark.parametrize("name", ["v0", "v3", "v4-plain", "v4-sdk", "v4-web", "damaged"])
def test_real_archives_come_in_as_expected_and_only_once(owner, shared, name):
    homes = shared / "dsh" / "homes"
    expected = json.loads((homes / "expected.json").read_text(encoding="utf-8"))[name]
    own = {session: facts for session, facts in expected.items() if not facts["subagent"]}
    first = owner.import_dsh(path=str(homes / name))
    assert first["added"] == sum(len(facts["messages"]) for facts in own.values())
    for session, facts in own.items():
        page = owner.read(workspace=facts["cwd"], id=session)["detail"]
        assert [(m["role"], m["text"]) for m in page["messages"]] == [(m["role"], m["text"]) for m in facts["messages"]]
        assert page["title"] == facts["title"]
    again = owner.import_dsh(path=str(homes / name))
    assert (again["added"], again["changed"], again["skipped"]) == (0, 0, first["skipped"])
    assert len(first["skipped"]) == (2 if name == "damaged" else 0)


def test_a_grown_archive_gives_only_its_new_turns_and_a_bad_one_is_reported(owner, dsh_home, workspace):
    archive = Archive(dsh_home, workspace)
    archive.say("Invoices are numbered per year")
    Archive(dsh_home, workspace, "bad").file.write_text("not an archive\n", encoding="utf-8")
    report = owner.import_dsh(path=str(dsh_home))
    assert report["added"] == 1
    assert "bad" in report["skipped"][0]["path"]
    archive.say("Refunds take five days")
    assert owner.import_dsh(path=str(dsh_home))["added"] == 1
    assert owner.finds("refunds")[0] == "Refunds take five days"


def test_a_folder_without_archives_is_an_error(owner, workspace):
    with pytest.raises(NotFound, match="no dsh archives"):
        owner.import_dsh(path=workspace)


def test_catching_up_leaves_out_the_history_until_it_is_imported(app, owner, dsh_home, workspace):
    archive = Archive(dsh_home, workspace)
    archive.say("Invoices are numbered per year", clock.now() - clock.DAY)
    archive.say("Refunds take five days")
    watch(app, "dsh", dsh_home, clock.now() - clock.HOUR)
    Worker(app).drain()
    assert owner.finds("invoices refunds") == ["Refunds take five days"]
    assert owner.import_dsh(path=str(dsh_home))["added"] == 1


def test_turns_around_a_period_with_capture_off_come_in_and_those_within_do_not(owner, dsh_home, workspace, fake_clock):
    archive = Archive(dsh_home, workspace)
    archive.say("zebra before")
    fake_clock.advance(seconds=1)
    owner.switch(capture=False)
    archive.say("zebra during")
    assert owner.import_dsh(path=str(dsh_home))["capture_off"] == 1
    fake_clock.advance(seconds=1)
    owner.switch(capture=True)
    archive.say("zebra after")
    owner.import_dsh(path=str(dsh_home))
    assert sorted(owner.finds("zebra")) == ["zebra after", "zebra before"]


def test_a_message_from_just_after_setup_comes_in_though_the_files_time_lags(app, owner, dsh_home, workspace):
    archive, setup = Archive(dsh_home, workspace), clock.now()
    archive.say("Invoices are numbered by year.", time=setup + 1)
    os.utime(archive.file, (setup / 1000 - 2,) * 2)
    watch(app, "dsh", dsh_home, setup)
    Worker(app).drain()
    assert owner.finds("invoices") == ["Invoices are numbered by year."]
