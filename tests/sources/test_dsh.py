import json
import tracemalloc
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.sources.dsh import find, read, transcribe
from remora.sources.reading import UnreadableArchive

HEADER = {"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": "/work/商店"}
SEED_END = {"type": "session/end-seed", "seq": 1, "time": 1, "data": {"inherited": True}}
DIGEST = "ab" * 32


def user(text, *blocks, key="m", **source):
    content = [{"type": "text", "text": text}, *blocks]
    data = {"id": key, "role": "user", "content": content, "source": {"kind": "user", **source}}
    return {"type": "user/message", "seq": 1, "time": 5, "data": data}


def lines(*events):
    return b"".join(json.dumps(event, separators=(",", ":")).encode() + b"\n" for event in events)


def frame(*events):
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(lines(*events))


def archive(home, content, name="session.v4.jsonl.zstd"):
    file = home / "sessions" / "project" / "s" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def texts(reading):
    return [message.text for message in reading.transcript.messages] if reading.transcript else []


@pytest.fixture
def homes(shared):
    return shared / "dsh" / "homes"


@pytest.mark.parametrize("name", ["v0", "v3", "v4-plain", "v4-sdk", "v4-web", "damaged"])
def test_archives_written_by_real_releases_read_as_expected(homes, name):
    expected = json.loads((homes / "expected.json").read_text(encoding="utf-8"))[name]
    home = (homes / name).resolve()
    files = [file for file in find(home) if name != "damaged" or file.parent.name == "shop-main"]
    transcripts = {transcript.session: transcript for transcript in (read(file).transcript for file in files)}
    assert transcripts.keys() == expected.keys()
    for session, want in expected.items():
        got = transcripts[session]
        assert [got.workspace, got.parent, got.subagent, got.title] == [
            want[field] for field in ("cwd", "parent", "subagent", "title")
        ]
        assert [(m.role, m.text) for m in got.messages] == [(m["role"], m["text"]) for m in want["messages"]]
        assert len({m.key for m in got.messages}) == len(got.messages)
        assert [(a.kind, a.name, Path(a.path), Path(a.path).exists()) for a in got.attachments] == [
            (a["kind"], a["name"], home / a["path"], a["present"]) for a in want["attachments"]
        ]


def test_compaction_and_the_browsers_zone_are_noted(homes):
    [file] = [file for file in find(homes / "v4-web") if file.parent.name.startswith("session-6653")]
    transcript = read(file).transcript
    assert transcript.messages[3].time < transcript.compacted_at < transcript.messages[4].time
    assert transcript.messages[0].zone == "UTC"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"this is not zstd", "damaged"),
        (frame({**HEADER, "version": 9}), "unknown format.*9"),
        (frame({"hello": 1}), "unknown format"),
        (frame([1]), "damaged"),
        (frame(HEADER) + frame(user("a"))[:-1] + b"?", "damaged"),
        (frame(HEADER, {"type": "user/message", "seq": 1, "data": []}), "damaged"),
        (frame(HEADER, user(7)), "damaged"),
        (frame(HEADER) + zstandard.compress(b'{"type":"user/message","data":' + b"[" * 200_000 + b"\n"), "damaged"),
    ],
    ids=["not zstd", "future", "no header", "no object", "checksum", "shape", "text type", "nesting"],
)
def test_an_unreadable_archive_says_why(tmp_path, content, cause):
    with pytest.raises(UnreadableArchive, match=cause):
        read(archive(tmp_path, content))


@settings(max_examples=150)
@given(place=st.floats(0, 1, exclude_max=True), junk=st.binary(min_size=1, max_size=40), cut=st.booleans())
def test_damage_in_the_middle_costs_only_the_frame_that_it_hits(tmp_path_factory, place, junk, cut):
    hit = frame(user("hit " * 50))
    at = int(place * len(hit))
    broken = hit[:at] + junk + (b"" if cut else hit[at + len(junk) :])
    content = frame(HEADER) + frame(user("before")) + broken + frame(user("after")) + frame(user("last"))
    reading = read(archive(tmp_path_factory.mktemp("home"), content))
    assert [text for text in texts(reading) if text != "hit " * 50] == ["before", "after", "last"]
    assert reading.damage or len(texts(reading)) == 4


@pytest.mark.parametrize("bad", [lines(user("x"))[:-20] + b"\n", lines(user(7))], ids=["torn", "shape"])
def test_a_damaged_archive_is_imported_as_far_as_it_can_be_read_and_stays_reported(owner, tmp_path, bad):
    content = lines(HEADER, user("The kiln fires", key="a")) + bad + lines(user("The walrus stays", key="b"))
    for added, more in (2, b""), (1, lines(user("It goes on", key="c"))):
        archive(tmp_path, content + more, "session.v4.jsonl")
        report = owner.import_dsh(path=str(tmp_path))
        assert report["added"] == added
        assert "The readable part was kept" in report["skipped"][0]["reason"]


def test_an_empty_archive_holds_no_conversation_yet(tmp_path):
    reading = read(archive(tmp_path, b""))
    assert (reading.transcript, reading.offset) == (None, 0)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    batches=st.lists(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=3), max_size=5),
    cuts=st.lists(st.floats(0, 1), max_size=6),
    compressed=st.booleans(),
    forked=st.booleans(),
)
def test_reading_a_growing_file_gives_each_message_once(tmp_path_factory, batches, cuts, compressed, forked):
    pack, name = (frame, "session.v4.jsonl.zstd") if compressed else (lines, "session.v4.jsonl")
    content = pack({**HEADER, "isSeeded": forked}) + (pack(user("inherited")) + pack(SEED_END) if forked else b"")
    content += b"".join(pack(*map(user, batch)) for batch in batches)
    home, seen, offset = tmp_path_factory.mktemp("home"), [], 0
    for cut in [*sorted(cuts), 1]:
        reading = read(archive(home, content[: int(cut * len(content))], name), offset)
        seen, offset = seen + texts(reading), reading.offset
    assert seen == [text for batch in batches for text in batch]
    assert offset == len(content)


def test_a_torn_frame_that_dsh_replaces_is_never_read(tmp_path):
    whole = frame(HEADER) + frame(user("kept"))
    first = read(archive(tmp_path, whole + frame(user("torn"))[:-2]))
    second = read(archive(tmp_path, whole + frame(user("rewritten"))), first.offset)
    assert (texts(first), texts(second)) == (["kept"], ["rewritten"])


def test_a_file_that_shrank_is_read_from_its_start(tmp_path):
    assert texts(read(archive(tmp_path, frame(HEADER, user("again"))), 10_000)) == ["again"]


@pytest.mark.parametrize("filler", [b"a", b"\n"])
def test_a_hugely_expanding_archive_is_refused_in_bounded_memory(tmp_path, filler):
    packer = zstandard.ZstdCompressor().compressobj()
    bomb = b"".join(packer.compress(filler * (1 << 20)) for _ in range(1024)) + packer.flush()
    file = archive(tmp_path, frame(HEADER) + bomb)
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableArchive, match="too large"):
            read(file)
        assert tracemalloc.get_traced_memory()[1] < 256 << 20
    finally:
        tracemalloc.stop()


def test_a_plain_archive_saved_on_windows_reads_the_same(tmp_path):
    content = b"\xef\xbb\xbf" + lines(HEADER, user("你好")).replace(b"\n", b"\r\n\r\n")
    assert texts(read(archive(tmp_path, content, "session.v4.jsonl"))) == ["你好"]


def test_only_the_highest_version_is_found_from_any_level(tmp_path):
    for name in ("session.jsonl.zstd", "session.v4.jsonl.zstd", "session.lock", "session.v11.jsonl.zstd.tmp"):
        archive(tmp_path, b"", name)
    newest = archive(tmp_path, b"", "session.v10.jsonl.zstd")
    for start in (newest, *newest.parents[:4]):
        assert list(find(start)) == [newest]
    assert list(find(tmp_path / "absent")) == []


def test_only_a_persons_messages_count_as_the_users(tmp_path):
    events = [user("recalled", kind="plugin:dsh-remora"), user("typed"), user("reminder", kind="something-new")]
    assert [message.text for message in transcribe(HEADER, events, tmp_path).messages] == ["typed"]


def test_half_a_surrogate_pair_becomes_a_replacement_character(tmp_path):
    assert texts(read(archive(tmp_path, frame(HEADER, user("cut \ud83d"))))) == ["cut \ufffd"]


@pytest.mark.parametrize("name", ["../../../../x", "/etc/x", "..", "C:\\x", "a\\..\\b"])
def test_an_attachments_name_cannot_lead_out_of_the_store(tmp_path, name):
    block = {"type": "file", "attachment": {"attachmentId": f"sha256:{DIGEST}", "name": name, "bytes": 1}}
    [attached] = transcribe(HEADER, [user("", block)], tmp_path).attachments
    assert Path(attached.path) == tmp_path / "attachments" / "v1" / "file-objects" / "ab" / DIGEST


def test_an_image_nested_in_an_old_tool_result_is_found(tmp_path):
    image = {"type": "image", "attachment": {"attachmentId": f"sha256:{DIGEST}", "mediaType": "image/png"}}
    message = {"id": "t", "content": [{"type": "tool-result", "content": [image]}]}
    event = {"type": "tool/result", "seq": 1, "time": 1, "data": {"message": message}}
    [attached] = read(archive(tmp_path, frame({**HEADER, "version": 3}, event))).transcript.attachments
    assert (attached.key, attached.digest, attached.media_type) == ("t", DIGEST, "image/png")
