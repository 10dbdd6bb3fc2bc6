"""Whatever a host's file holds, it is imported or reported, and what came in breaks nothing that reads it later."""

import json
import random
from contextlib import suppress
from datetime import datetime
from importlib import import_module
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora import clock
from remora.errors import Invalid, NotFound
from remora.facts.storing import stated_validity
from remora.jobs.tables import jobs
from remora.jobs.worker import Worker
from remora.migrating import cognition
from remora.pages.triggers import read_trigger
from remora.repository.log import read_commits
from remora.safekeeping.export_file import read_export
from remora.search.dates import zone_of
from remora.search.moments import read_moment
from remora.settings import load_settings
from remora.sources.reading import UnreadableArchive
from tests.agents.transcripts import ClaudeTranscript, CodexRollout, stamp
from tests.input import awkward
from tests.input.awkward import THOROUGH
from tests.migrating.test_cognition import history, rule
from tests.sources.test_dsh import DIGEST, HEADER, frame, lines, user

SAID = "Remember that the kiln fires on Monday, 下周三之前要修好"


def dsh(workspace, _):
    attachment = {"attachmentId": f"sha256:{DIGEST}", "name": "a.txt", "mediaType": "text/plain", "bytes": 5}
    answer = {"message": {"id": "n", "content": [{"type": "text", "text": "The kiln is noted"}]}}
    return [
        HEADER | {"id": "<id>", "cwd": workspace, "parentSession": "p", "seedLength": 0},
        user(SAID, {"type": "file", "attachment": attachment}, clientTimeZone="Asia/Shanghai"),
        {"type": "assistant/message", "seq": 2, "time": 6, "data": answer},
        {"type": "session/title", "seq": 3, "time": 7, "data": {"title": "Kiln"}},
        {"type": "compaction/summary", "seq": 4, "time": 8, "data": {}},
    ]


def claude_code(workspace, folder):
    chat = ClaudeTranscript(folder, workspace)
    chat.id = "<id>"
    chat.user(SAID, gitBranch="main", uuid="<id>-1").assistant("The kiln is noted", uuid="<id>-2")
    return chat.record("custom-title", customTitle="Kiln").compact().records()


def codex(workspace, folder):
    chat = CodexRollout(folder, workspace, id="<id>", git={"branch": "main"})
    return chat.record("turn_context", {"timezone": "Asia/Shanghai"}).user(SAID).assistant("Noted").compact().records()


HOSTS = pytest.mark.parametrize("host", [dsh, claude_code, codex])


def take(owner, host, file, content):
    file.write_bytes(content)
    return owner.reply(f"import_{host.__name__}", path=str(file))


def read_everything(app, owner, fake_clock, folder):
    fake_clock.advance(hours=1)
    Worker(app).drain()
    with app.db.read() as connection:
        assert [row for row in connection.execute(jobs.select()) if row.attempts] == []
    for zone in ("+14:00", "-12:00"):
        for name in ("list_facts", "list_sessions", "list_speakers", "brief", "context", "activity", "review"):
            owner.reply(name, zone=zone).render()
        for name in ("sessions", "media"):
            owner.reply(name, zone=zone, limit=1000, all_projects=True).render()
        owner.reply("search", zone=zone, query="kiln last week", limit=1000, all_projects=True).render()
    for each in owner.sessions(limit=1000)["sessions"]:
        owner.reply("read", id=each["id"]).render()
    owner.export_markdown(path=str(folder / "all.md"))
    owner.export_json(path=str(folder / "all.json"))


@HOSTS
def test_an_awkward_value_anywhere_in_an_archive_harms_nothing(app, owner, workspace, tmp_path, fake_clock, host):
    def replacements(name, value):
        odd = awkward.like(name, value) + awkward.SHAPES + ["x" * 5000] * isinstance(value, str)
        return [f"{workspace}/{each}" if name == "cwd" and isinstance(each, str) else each for each in odd]

    copies = [each for each in awkward.swapped(host(workspace, tmp_path), replacements) if isinstance(each, list)]
    faults = []
    for number, records in enumerate(random.Random(THOROUGH).sample(copies, min(len(copies), 15 * THOROUGH))):
        content = lines(*records).replace(b"<id>", b"s%d" % number)
        try:
            take(owner, host, tmp_path / f"{number}.jsonl", content).render()
        except Exception as error:
            faults.append(f"{ascii(error)[:200]}")
    assert not faults, "\n".join(faults)
    read_everything(app, owner, fake_clock, tmp_path)


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        pieces = [
            chance.randbytes(1),
            b"",
            content[other : other + 40],
            b"\n",
            b'"',
            b"9" * 30,
            b"[" * 2000,
            b"\\ud800",
        ]
        content[at : at + chance.choice([0, 1, 8])] = chance.choice(pieces)
    return bytes(content)


@HOSTS
def test_damaged_bytes_in_an_archive_are_reported_or_passed_over(workspace, tmp_path, host):
    reader, records, chance = (
        import_module(f"remora.sources.{host.__name__}"),
        host(workspace, tmp_path),
        random.Random(0),
    )
    forms = {"a.jsonl": lines(*records)} | ({"a.zstd": b"".join(map(frame, records))} if host is dsh else {})
    for name, content in list(forms.items()) * 100 * THOROUGH:
        (tmp_path / name).write_bytes(damaged(content, chance))
        with suppress(UnreadableArchive):
            reading = reader.read(tmp_path / name)
            assert reading.offset <= (tmp_path / name).stat().st_size
            for each in reading.transcript.messages if reading.transcript else ():
                assert each.text.encode().strip() and each.key.encode() and clock.to_datetime(each.time)


@pytest.mark.parametrize("host", [dsh, codex])
@pytest.mark.parametrize("zone", ["Etc/Unknown", "China Standard Time"])
def test_a_zone_that_is_unknown_here_does_not_keep_a_conversation_out(
    app, owner, workspace, tmp_path, fake_clock, host, zone
):
    content = lines(*host(workspace, tmp_path)).replace(b"Asia/Shanghai", zone.encode())
    assert take(owner, host, tmp_path / "a.jsonl", content).added == 2
    assert SAID in owner.finds("kiln", kinds=["message"])
    read_everything(app, owner, fake_clock, tmp_path)


@pytest.mark.parametrize("time", [10**15, -(10**15), 10**30])
def test_a_message_from_outside_the_calendar_is_reported_and_the_rest_come_in(
    app, owner, workspace, tmp_path, fake_clock, time
):
    content = lines(*dsh(workspace, tmp_path), user("The kiln is far away", key="far") | {"time": time})
    reply = take(owner, dsh, tmp_path / "a.jsonl", content)
    assert reply.added == 2 and "time" in reply.skipped[0].reason
    read_everything(app, owner, fake_clock, tmp_path)


def test_a_path_that_the_system_turns_down_is_refused_and_holds_up_no_other_host(app, owner, workspace, tmp_path):
    with pytest.raises((Invalid, NotFound)):
        owner.import_dsh(path=str(tmp_path / ("x" * 300)))
    owner.watch_host(host="claude-code", path=str(tmp_path / ("x" * 300)))
    owner.watch_host(host="codex", path=str(tmp_path / "codex"))
    CodexRollout(tmp_path / "codex", workspace).user(SAID, timestamp=stamp(seconds=5))
    Worker(app).drain()
    assert SAID in owner.finds("kiln", kinds=["message"])


def test_a_damaged_export_is_refused_or_is_the_same(owner, tmp_path):
    owner.says(SAID)
    owner.export_json(path=str(file := tmp_path / "all.json"))
    content, whole, chance = file.read_bytes(), list(read_export(file)), random.Random(0)
    copies = list(awkward.swapped(json.loads(content), lambda name, value: awkward.like(name, value) + awkward.SHAPES))
    copies = [json.dumps(each).encode() for each in chance.sample(copies, min(len(copies), 100 * THOROUGH))]
    for copy in [*copies, *(damaged(content, chance) for _ in range(100 * THOROUGH))]:
        file.write_bytes(copy)
        with suppress(Invalid):
            assert list(read_export(file)) == whole


def test_damaged_cognition_files_give_records_or_notes(tmp_path):
    lists = {"facts": history(), "entries": [rule(1, "Fire slowly")], "tasks": [{"id": 1, "description": "Mend it"}]}
    lists["topics"] = [{"id": "t_002", "name": "Pots", "aliases": ["Jars"], "createdAt": 5}]
    file, chance = tmp_path / "export.json", random.Random(0)
    copies = list(awkward.swapped(lists, lambda name, value: awkward.like(name, value) + awkward.SHAPES))
    copies = [json.dumps(each).encode() for each in chance.sample(copies, min(len(copies), 100 * THOROUGH))]
    for copy in [*copies, *(damaged(json.dumps(lists).encode(), chance) for _ in range(100 * THOROUGH))]:
        file.write_bytes(copy)
        assert [each.model_dump_json() for each in cognition.read(file)]


def test_damaged_output_of_git_gives_commits_within_the_calendar():
    output, chance = b"\0" + b"a" * 40 + " 17 18 \0Dev\0修复 #12\r\n\0\na.py\0文档/b.md\0".encode(), random.Random(0)
    for _ in range(200 * THOROUGH):
        text = damaged(output * 3, chance).decode(errors="replace")
        for commit in read_commits(SimpleNamespace(log=lambda *_, text=text, **__: text, boundary=()), []):
            assert commit.id and clock.to_datetime(commit.time) and all(commit.files)


def test_a_damaged_config_is_read_or_refused(home):
    home.create()
    content, chance = (
        'capture = false\nnotes = ["笔记.md"]\nidle_minutes = 1.5\n[a]\nb = 1\n'.encode(),
        random.Random(0),
    )
    for _ in range(60 * THOROUGH):
        home.config.write_bytes(damaged(content, chance))
        with suppress(Invalid):
            assert load_settings(home).idle_minutes > 0


def test_a_damaged_cron_is_read_or_refused():
    chance = random.Random(0)
    for cron in [b"0 3 * * *", b"*/15 1-5 L jan,feb mon#2", b"0 0 LW 2 5L"] * 60 * THOROUGH:
        with suppress(Invalid):
            assert len(read_trigger(damaged(cron, chance).decode(errors="replace")).split()) == 5


_PIECES = (
    "0 1 12 31 99 2024 9999 0001 - / . : T Z + 年 月 日 号 点 半 个 周 天 前 后 上 下 十 两 零 千 到 底 季度 小时 ² ٣ İ"
)
_PIECES += " in for until from last next ago the of end days weeks years hours May Feb Friday pm st h d w q1"


@settings(max_examples=100 * THOROUGH)
@given(
    st.lists(st.sampled_from([*_PIECES.split(), *" " * 12]), max_size=8).map("".join),
    st.sampled_from([1000, 2024, 8999]),
)
def test_pieces_of_dates_and_durations_are_read_or_refused(text, year):
    now = datetime(year, 12, 31, 23, tzinfo=zone_of("+14:00"))
    assert len(stated_validity(f"The kiln is shut {text}", now)) == 2
    for end in (False, True):
        with suppress(Invalid):
            assert clock.to_datetime(clock.to_millis(read_moment("at", text, now, end=end)), zone_of("-12:00"))
