"""The settings' operations."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remora.configuration.masking import Masked
from remora.errors import Conflict, Invalid
from remora.settings import load_settings

KEY = "plainwords"


def test_saving_keeps_comments_unknown_keys_and_a_backup(owner, home):
    before = "# 我的\r\nRecall-Chars = 900 # small\r\nfuture_option = 3\r\n\r\n[team]\r\nsize = 4\r\n".encode(
        "utf-8-sig"
    )
    home.config.write_bytes(before)
    saved = owner.set_config(values={"recall_chars": "1000", "capture": "off", "port": 7001})
    assert (saved["changed"], saved["after_restart"]) == (["capture", "recall_chars", "port"], ["port"])
    text = home.config.read_text(encoding="utf-8")
    assert all(part in text for part in ("# 我的", "Recall-Chars = 1000 # small", "future_option = 3", "size = 4"))
    assert (home.config_backup.read_bytes(), owner.show_config()["unknown"]) == (before, ["future_option", "team"])
    assert owner.says("must not be kept")["capture_off"]
    assert owner.set_config(values={"capture": None})["changed"] == ["capture"]


@pytest.mark.parametrize("values", [{"recall_chars": 5}, {"captur": False}, {"llm": "other"}, {"notes": "[oops"}])
def test_a_bad_value_changes_nothing(owner, home, values):
    with pytest.raises(Invalid, match=next(iter(values))):
        owner.set_config(values=values)
    assert not home.config.exists()


@pytest.mark.parametrize(
    "line",
    ["captur = false", "gti = 'off'", "capture_enabled = false", "REMORA_RECALL = false", "[privacy]\ncapture = false"],
)
def test_a_near_miss_of_a_real_name_is_refused(app, home, line):
    home.config.write_text(line)
    with pytest.raises(Invalid, match="did you mean"):
        load_settings(home)


def test_each_value_names_its_source(owner, home):
    home.config.write_text("recall_chars = 900")
    owner.switch(capture=False)
    owner.switch(level="session", session="chat", recall=False)
    sources = {each["name"]: each["source"] for each in owner.show_config(session="chat")["settings"]}
    names = ("port", "recall_chars", "embedding_model", "capture", "recall")
    assert [sources[name] for name in names] == ["default", "file", "environment", "project", "host"]
    with pytest.raises(Conflict, match="REMORA_EMBEDDING_MODEL"):
        owner.set_config(values={"embedding_model": "other"})


def test_a_key_does_not_follow_to_another_server(owner, home):
    owner.set_config(values={"llm_url": "http://127.0.0.1:1/v1", "llm_key": KEY})
    assert owner.set_config(values={"llm_url": "http://127.0.0.1:1/v2"})["changed"] == ["llm_url"]
    owner.set_config(values={"llm_url": "http://127.0.0.1:2/v1"})
    assert load_settings(home).llm_key is None


@pytest.mark.parametrize(
    "text",
    [
        f'llm_key = "{KEY}"',
        f'LLM-Key="{KEY}',
        f"llm_key = {KEY}",
        f"llm_key: {KEY}",
        f'llm_key =\n"{KEY}"',
        f'llm_key = """\n# {KEY}\n"""',
        f'llm_kye = "{KEY}"',
        f'# llm_key = "{KEY}"',
        f'llm_key = "{KEY}"\n# it was {KEY} before too',
        f'capture = true llm_key = "{KEY}"',
        f'llm_url = "http://me:{KEY}@127.0.0.1:1"',
        f'llm_url = "http://127.0.0.1:1?k={KEY}"',
        f'database_url = "postgresql://me:{KEY}@db/remora"\n# was {KEY}',
        f'# database_url = "postgresql://me:a/ {KEY}@db/remora"',
        f'database_url = "postgresql://db/remora?password={KEY}"',
        f'metrics_token = "{KEY}"',
        f'[other]\nauth = {{ value = "{KEY}" }}',
        KEY,
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_no_secret_is_shown_however_the_file_is_broken(owner, home, text, encoding):
    home.config.write_text(f"# 配置\n{text}\n", encoding=encoding)
    assert KEY not in json.dumps(owner.show_config()).replace("\\u0000", "")


@given(
    st.lists(st.sampled_from(["llm_key", "capture", "notes", "x", " = ", '"', '"""', "#", "[", "]", "\n", " ", KEY]))
)
def test_placeholders_give_back_the_file(pieces):
    masked = Masked("".join(pieces))
    assert masked.restore(masked.text) == "".join(pieces)


def test_the_editor_keeps_secrets_and_overwrites_an_invalid_file_only_when_told(owner, home):
    home.config.write_text(f'# mine\nllm_kye = "{KEY}"\nnotes = [\n  "a.md",\n]\ncapture = flase\n')
    shown = owner.show_config()
    assert shown["text"] == '# mine\nllm_kye = "<hidden 1>"\nnotes = [\n  "a.md",\n]\ncapture = flase\n'
    mended = {"text": shown["text"].replace("flase", "false").replace("kye", "key"), "version": shown["version"]}
    for change, error, cause in (
        ({}, Conflict, "Confirm"),
        ({"text": shown["text"], "confirm": True}, Invalid, "line 6"),
        ({"text": 'llm_model = "<hidden 1>"', "confirm": True}, Invalid, "where it was"),
        ({"version": "1", "confirm": True}, Conflict, "has changed"),
    ):
        with pytest.raises(error, match=cause):
            owner.write_config(**mended | change)
    owner.write_config(**mended, confirm=True)
    assert (load_settings(home).llm_key.get_secret_value(), load_settings(home).capture) == (KEY, False)


def test_the_command_line_does_the_same(cli, home, tmp_path):
    cli("config", "set", "recall_chars", "900")
    cli("config", "set", "llm_key", stdin=f"{KEY}\r\n")
    listed = cli("config").stdout
    assert ("recall_chars = 900  (file)" in listed, KEY in listed) == (True, False)
    assert cli("config", "get", "recall_chars").stdout == "900\n"
    cli("stop")

    home.config.write_text("capture = flase")
    assert "remora config edit" in cli("config", check=False).stderr
    (script := tmp_path / "editor.py").write_text("import sys; open(sys.argv[1], 'w').write('capture = false')")
    editor = {"VISUAL": f'"{sys.executable}" "{script}"'}
    assert cli("config", "edit", env=editor, stdin="n\n", check=False).returncode == 1
    cli("config", "edit", env=editor, stdin="y\n")
    assert (load_settings(home).capture, home.config_backup.read_text()) == (False, "capture = flase")
