import pytest

from remora.errors import Invalid
from remora.settings import load_settings, save_settings


def write(home, data):
    home.create()
    home.config.write_bytes(data)


@pytest.mark.parametrize(
    "data", [b"capture = false", b"\xef\xbb\xbfcapture = false\r\n", b"# mine\n\nCapture = false\n", b'capture = "off"']
)
def test_the_file_reads_the_same_however_it_was_saved(home, data):
    write(home, data)
    assert load_settings(home).capture is False


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"capture = flase", "line 1"),
        (b"captrue = false", "no setting named captrue"),
        (b"recall_deadline_ms = 5000", "recall_deadline_ms"),
        ("# 配置\ncapture = false".encode("gbk"), "not UTF-8"),
    ],
)
def test_a_broken_file_stops_capture_instead_of_becoming_defaults(owner, home, data, cause):
    write(home, data)
    with pytest.raises(Invalid, match=cause):
        owner.says("must not be kept")


def test_the_environment_beats_the_file(home, monkeypatch):
    write(home, b"recall_chars = 1000")
    monkeypatch.setenv("REMORA_RECALL_CHARS", "2000")
    assert load_settings(home).recall_chars == 2000


def test_saving_keeps_comments_and_replaces_a_key_however_it_is_spelt(home):
    write(home, "# 我的设置\nCapture = false\nrecall = false\n".encode())
    save_settings(home, capture=True)
    assert "# 我的设置" in home.config.read_text(encoding="utf-8")
    assert (load_settings(home).capture, load_settings(home).recall) == (True, False)
