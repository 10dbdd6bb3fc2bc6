import json
import os

import pytest

from remora import clock
from remora.errors import Invalid, Refused
from remora.settings import save_settings

SAID = "The staging password rotates every Monday"


def said_at(millis, text=SAID):
    return [{"key": text, "role": "user", "text": text, "time": clock.to_datetime(millis).isoformat()}]


def recalled(owner, session="new"):
    return owner.recall(session=session, query="When does the staging password rotate?")["text"]


@pytest.mark.parametrize("level", ["session", "project"])
def test_what_was_said_with_capture_off_never_comes_in(owner, fake_clock, level):
    before = fake_clock.now - clock.HOUR
    owner.switch(level=level, session="talk", capture=False)
    fake_clock.advance(hours=1)
    during = fake_clock.now
    fake_clock.advance(hours=1)
    owner.switch(level=level, session="talk", capture=True)
    late = said_at(before, "Backups run at noon") + said_at(during) + said_at(fake_clock.now, "Deploys are on Friday")
    assert owner.ingest(session="talk", messages=late)["added"] == 2
    assert owner.finds("staging password") == []


def test_a_message_turned_away_stays_out_whatever_time_it_is_given_later(owner):
    owner.switch(capture=False)
    assert owner.says(SAID) == {"added": 0, "capture_off": True, "waiting": 0}
    owner.switch(capture=True)
    assert owner.says(SAID)["added"] == 0


def test_a_conversations_switch_leaves_the_others_alone(owner):
    owner.switch(level="session", session="quiet", capture=False, recall=False)
    assert owner.says(SAID, session="loud")["added"] == 1
    assert recalled(owner, "quiet") == ""
    assert SAID in recalled(owner)


def test_capture_and_recall_are_separate(owner):
    owner.switch(recall=False)
    assert owner.says(SAID)["added"] == 1
    assert recalled(owner) == ""
    assert owner.finds("staging") == [SAID]


def test_opt_in_only_keeps_nothing_until_a_project_is_switched_on(owner, home, tmp_path):
    save_settings(home, opt_in_only=True)
    assert owner.says("Backups run at noon")["added"] == 0
    owner.switch(capture=True, recall=True)
    assert owner.says(SAID)["added"] == 1
    assert owner.says(SAID, workspace=str(tmp_path / "other"))["added"] == 0


def test_off_in_the_settings_beats_a_projects_switch_and_says_so(owner, home):
    save_settings(home, capture=False)
    assert "off everywhere" in owner.reply("switch", capture=True).render()
    assert owner.says(SAID)["added"] == 0


def test_an_edit_to_the_settings_counts_from_when_it_was_saved(owner, home):
    save_settings(home, capture=False)
    saved = clock.now() - 2 * clock.HOUR
    os.utime(home.config, (saved / 1000, saved / 1000))
    owner.switch()
    save_settings(home, capture=True)
    assert owner.ingest(session="talk", messages=said_at(saved + clock.HOUR))["added"] == 0


def test_a_switch_left_by_a_host_is_obeyed_from_its_own_time(owner, home, workspace):
    home.left_switches.mkdir()
    left = {"workspace": workspace, "session": "talk", "level": "session", "capture": False, "at": clock.now() - 5000}
    (home.left_switches / "1.json").write_text(json.dumps(left), encoding="utf-8")
    assert owner.says(SAID, session="talk")["added"] == 0
    assert not list(home.left_switches.iterdir())


def test_an_agents_tools_obey_the_switches(owner, agent):
    owner.switch(level="session", session="current", capture=False, recall=False)
    with pytest.raises(Refused, match="capture off"):
        agent.store(text=SAID)
    with pytest.raises(Refused, match="recall off"):
        agent.search(query="staging")


def test_a_host_cannot_switch_everything(agent):
    with pytest.raises(Invalid, match="Only a person"):
        agent.switch(level="global", capture=True)
