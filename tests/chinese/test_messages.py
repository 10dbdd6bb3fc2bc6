"""Errors and findings in Chinese. A new or reworded message needs its line in interfaces/chinese/messages.toml."""

import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from remora.errors import Invalid
from remora.interfaces.chinese import catalogue, in_chinese
from remora.interfaces.panel.templating import FOLDER
from remora.operation import OPERATIONS, Call
from remora.settings import Settings, parse_settings
from tests.chinese.messages import SOURCE, messages, source
from tests.panel import sample


def english_in(text):
    """Two English words in a row, outside of what is typed, quoted or named."""
    plain = re.sub(r"`[^`]*`|'[^']*'|\S*[/\\]\S*( home)?|\[talk-.*|\[today.*", "", text)
    return re.findall(r"\b[A-Za-z][a-z]+ [a-z]+\b", plain)


def test_every_error_and_finding_has_its_chinese():
    lacking = [f'"{text}" = ""  # {file}' for text, file in messages().items() if text not in catalogue()]
    assert not lacking, "\n".join([__doc__, *lacking])


def test_no_chinese_is_left_over_from_an_old_wording():
    code = re.sub(r'"\s*\n\s*f?"', "", "".join(source().values()))
    ours = tomllib.loads((SOURCE / "interfaces/chinese/messages.toml").read_text(encoding="utf-8"))
    gone = [text for text in ours if max(re.split(r"{#?}", text), key=len).strip(" .:") not in code]
    assert not gone, __doc__


def test_each_wording_is_recognised_as_itself_and_keeps_all_that_fills_it():
    for english, chinese in catalogue().items():
        blanks = [f"{7000 + at}" for at in range(len(re.findall("{#?}", english)))]
        if sum(map(str.isalpha, english)) < 8 and "{}" in english:
            continue
        said = in_chinese(english.replace("{#}", "{}").format(*blanks))
        assert said == chinese.format(*blanks), english
        assert all(each in said for each in blanks), english


def test_whatever_is_wrong_with_a_field_or_a_setting_is_said_in_chinese(app):
    templates = "".join(each.read_text(encoding="utf-8") for each in FOLDER.rglob("*.html"))
    shapes = [each.request for name, each in OPERATIONS.items() if f'"{name}"' in templates]
    problems = set()
    for shape in (*shapes, Settings):
        for value in (None, "", "x", "\0", "x" * 5000, "1.5", "nan", 1.5, -1, 10**12, [], ["x"] * 2000, {}):
            try:
                shape.model_validate({} if value is None else dict.fromkeys(shape.model_fields, value))
            except ValidationError as error:
                problems |= {each["msg"] for each in error.errors()}
    assert len(problems) > 20
    assert [each for each in problems if english_in(in_chinese(f"name: {each}"))] == []


@pytest.mark.parametrize(
    "text",
    [
        *("capture = flase", "capture", 'git = "off', "git = 'off", "notes = [1", "[a", "port = 1 2", "port=1\nport=2"),
        *("=", 'tls_key = "C:\\Users"', 'tls_key = "C:\\keys"', "captur = false", "port = -1\nrecall_chars = 'x'"),
    ],
)
def test_a_mistake_in_the_settings_file_is_said_in_chinese(text):
    with pytest.raises(Invalid) as refusal:
        parse_settings(text)
    assert english_in(in_chinese(str(refusal.value))) == []


def test_the_doctors_report_is_all_chinese(app, owner, workspace, tmp_path, request):
    sample.fill(app, workspace, tmp_path)
    request.getfixturevalue("model")
    (tmp_path / "plan.txt").unlink()
    owner.switch(capture=False)
    report = OPERATIONS["doctor"].run(Call(app), {"workspace": workspace, "fix": True}).render()
    assert len(english_in(report)) > 30
    assert english_in(in_chinese(report)) == []


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("r-1 is a rule, not a task.", "r-1 是规则，不是任务。"),
        ("The name 'Field required' is taken.", "名称 'Field required' 已被占用。"),
        ("The job `page` failed: KeyError", "后台任务 `page` 失败了：KeyError"),
        ("session: Field required; text: Field required", "session：必须填写；text：必须填写"),
        ("That is not the passphrase. Free some space.", "口令不对。请腾出一些空间。"),
        ("A provider's words, in its own way. More: here.", "A provider's words, in its own way. More: here."),
    ],
)
def test_messages_inside_messages_are_translated_and_names_and_foreign_words_are_not(english, chinese):
    assert in_chinese(english) == chinese


@given(st.text("xyz{}0 ,.:;'`\n\r中", max_size=40))
def test_text_that_is_no_message_stays_as_it_is(text):
    assert in_chinese(text) == text


def test_a_chinese_terminal_gets_chinese_and_json_stays_english(cli):
    chinese = {"env": {"LC_MESSAGES": "zh_CN.UTF-8"}, "check": False}
    assert "历史记录永久保留" in cli("doctor", **chinese).stdout
    assert "这里没有 ID" in cli("read", "f-none", **chinese).stderr
    assert "Nothing here has the id" in cli("read", "f-none", "--json", **chinese).stdout
